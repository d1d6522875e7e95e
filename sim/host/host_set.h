#pragma once

#include <algorithm>

#include "sim/host/host.h"

namespace qedsim::sim {

/// A run's hosts in the order of their construction, which it destroys in linear time.
///
/// SystemC looks for a dying module from the front of its list of all, and moves the last one into
/// the gap. Once the first host has gone, the last host's modules are therefore always at the
/// front.
struct HostSet : std::vector<std::unique_ptr<Host>> {
  explicit HostSet(std::size_t count) : vector(count) {}
  HostSet(const HostSet&) = delete;
  HostSet& operator=(const HostSet&) = delete;
  ~HostSet() {
    const auto first =
        std::ranges::find_if(*this, [](const auto& host) { return host != nullptr; });
    if (first != end()) first->reset();
    while (!empty()) pop_back();
  }
};

}  // namespace qedsim::sim
