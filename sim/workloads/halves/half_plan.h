#pragma once

#include <map>
#include <vector>

#include "hal/base/types.h"

namespace qedsim::sim {

/// How a workload is divided into halves, and which connections end at each. A half is the part of
/// a workload that runs on one host, with a thread of its own. Both ends of a connection read the
/// plan, so neither has to ask the other for what is known before the run.
class HalfPlan {
 public:
  enum class Role : u8 { kSource, kTarget, kBoth };

  struct Entry {
    u32 host;  ///< The node of its NIC.
    Role role;
    std::vector<u32> connections;
  };

  /// Where one end of a connection is.
  struct Place {
    u32 half;
    u32 position;  ///< Among the half's connections.
  };

  /// Adds a half, and returns its index.
  u32 add(u32 host, Role role) {
    halves_.push_back({host, role});
    return size() - 1;
  }
  /// The one half that all callers share for this host and role. The first call adds it.
  u32 shared(u32 host, Role role) {
    const auto [half, is_new] = shared_.try_emplace({host, role});
    if (is_new) half->second = add(host, role);
    return half->second;
  }
  Place attach(u32 half, u32 connection) {
    std::vector<u32>& connections = halves_[half].connections;
    connections.push_back(connection);
    return {half, static_cast<u32>(connections.size() - 1)};
  }

  [[nodiscard]] u32 size() const { return static_cast<u32>(halves_.size()); }
  const Entry& operator[](u32 half) const { return halves_[half]; }

 private:
  std::vector<Entry> halves_;
  std::map<std::pair<u32, Role>, u32> shared_;
};

}  // namespace qedsim::sim
