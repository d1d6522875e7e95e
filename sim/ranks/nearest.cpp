#include "sim/ranks/nearest.h"

#include "hal/base/text.h"
#include "sim/ranks/gather.h"

namespace qedsim::sim {

std::string nearest_anywhere(Ranks& ranks, std::string_view word,
                             const std::vector<std::string>& own) {
  std::vector<std::string> best = share(ranks, nearest(word, own));
  std::erase(best, "");
  return nearest(word, best);
}

}  // namespace qedsim::sim
