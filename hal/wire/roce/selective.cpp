#include "hal/wire/roce/selective.h"

namespace qedsim::wire {

std::vector<SackRun> runs_in_sack(ByteView sack) {
  std::vector<SackRun> runs;
  for (u32 bit = 0; bit < 8 * sack.size(); ++bit) {
    if ((sack[bit / 8] >> bit % 8 & 1) == 0) continue;
    if (runs.empty() || runs.back().last != bit) runs.push_back({.first = bit + 1});
    runs.back().last = bit + 1;
  }
  return runs;
}

}  // namespace qedsim::wire
