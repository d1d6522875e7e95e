#pragma once

#include <set>

#include "firmware/ecore/ecore_rdma_api.h"
#include "sim/checkers/checker.h"

namespace qedsim::sim {

/// When all workloads have ended, the NIC holds no object, ecore no id, and the host no buffer.
class LeakChecker final : public Checker {
 public:
  /// A user's driver that the firmware has hindered may have to keep anything. Ours may keep only
  /// the objects that it has tried to destroy, and their numbers.
  LeakChecker(Component* parent, const HostMemory& memory, bool is_users_driver = true)
      : Checker(parent, "leaks", memory), is_users_driver_(is_users_driver) {}

  void ramrod_posted(const hsi::Ramrod& ramrod, ByteView data) override;
  void ramrod_answered(const hsi::Ramrod& ramrod, ByteView data, bool ok) override;

  /// For a host whose driver has had its chance to clean up. `residents` may stay.
  void audit(ecore_hwfn* function, std::map<std::string_view, u32> residents = {});

 private:
  bool is_users_driver_;
  std::map<std::string_view, std::set<u32>> objects_;  ///< By kind.
  /// Of those, and of any still to be made, the ones whose last ramrod was to destroy them.
  std::map<std::string_view, std::set<u32>> given_up_;
  std::map<u16, Time> posted_at_;  ///< By echo.
  /// The firmware refused to destroy something, or answered after the driver had given up.
  bool driver_was_hindered_ = false;
};

}  // namespace qedsim::sim
