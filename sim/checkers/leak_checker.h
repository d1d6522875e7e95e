#pragma once

#include <unordered_set>

#include "firmware/ecore/ecore_rdma_api.h"
#include "sim/checkers/nic_checker.h"

namespace qedsim::sim {

/// Checks that after the last workload no NIC object, ecore id or host buffer is still allocated,
/// and that a driver which unloads has destroyed all its objects.
class LeakChecker final : public NicChecker {
 public:
  /// If the firmware refused a destroy or answered late, a driver may be unable to clean up. A
  /// user's driver is then not checked at all. qedsim's driver may keep only the objects that it
  /// tried to destroy, and their ids.
  LeakChecker(Component* parent, const HostMemory& memory, bool is_users_driver = true)
      : NicChecker(parent, "leaks", memory), is_users_driver_(is_users_driver) {}

  [[nodiscard]] bool watches_dma() const override { return false; }
  void ramrod_posted(const hsi::Ramrod& ramrod, ByteView data) override;
  void ramrod_answered(const hsi::Ramrod& ramrod, ByteView data, bool ok) override;
  void driver_unloaded() override;
  void function_restarted() override;

  /// Call this after the host's driver has cleaned up. `residents` gives, for each kind, how many
  /// objects the host keeps on purpose.
  void audit(ecore_hwfn* function, std::map<std::string_view, u32> residents = {});

 private:
  using Ids = std::unordered_set<u32>;

  bool is_users_driver_;
  std::map<std::string_view, Ids> objects_;  ///< Live ids, by kind of object.
  /// By kind, the ids whose latest ramrod was a destroy, even if the create is still pending.
  std::map<std::string_view, Ids> destroy_requested_;
  std::map<u16, Time> posted_at_;  ///< When each unanswered ramrod was posted, by its `echo` tag.
  /// True if the firmware refused a destroy, or answered so late that the driver may have timed
  /// out.
  bool cleanup_was_blocked_ = false;
};

}  // namespace qedsim::sim
