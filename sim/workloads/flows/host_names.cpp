#include "sim/workloads/flows/host_names.h"

#include "hal/base/text.h"

namespace qedsim::sim {

u32 HostNames::parse(std::string_view word) const {
  if (word.empty() || std::isalpha(static_cast<u8>(word.front())) == 0) {
    if (const auto host = plan_.fabric->host_numbered(parse_count(word))) return *host;
    throw InputError(
        fmt::format("{} is not the number of any of the {} hosts", word, plan_.hosts.size()));
  }
  if (const auto host = by_name_.find(word); host != by_name_.end()) return host->second;
  std::vector<std::string> names;
  for (const auto& [name, node] : by_name_) names.push_back(name);
  throw InputError(
      fmt::format("unknown host '{}'; the nearest is '{}'", word, nearest(word, names)));
}

HostPair HostNames::pair(u32 from, u32 to) const {
  if (from == to) throw InputError("the flow goes from a host to itself");
  if (const auto cause = mismatch_of({from, to}, plan_)) throw InputError(*cause);
  return {from, to};
}

}  // namespace qedsim::sim
