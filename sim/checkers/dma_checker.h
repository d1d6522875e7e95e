#pragma once

#include <set>
#include <unordered_map>

#include "sim/checkers/nic_checker.h"

namespace qedsim::sim {

/// Checks that DMA goes only to memory that exists. Within an application buffer that has ever been
/// registered, the NIC may access only the bytes of a live memory region, and may write only those
/// of a writable region.
class DmaChecker final : public NicChecker {
 public:
  /// Set `ll2_reaches_all` for a user's driver, which may post any memory to LL2. qedsim's drivers
  /// post only driver memory.
  DmaChecker(Component* parent, const HostMemory& memory, bool ll2_reaches_all = false)
      : NicChecker(parent, "dma", memory), ll2_reaches_all_(ll2_reaches_all) {}

  void dma(const HostMemory::Place& place, u64 address, ByteView bytes, bool is_write) override;
  void ramrod_posted(const hsi::Ramrod& ramrod, ByteView data) override;
  void ramrod_answered(const hsi::Ramrod& ramrod, ByteView data, bool ok) override;
  void function_restarted() override;

 private:
  /// A range of bytes in one buffer that a registration lets the NIC access.
  struct Grant {
    u64 begin;
    u64 end;
    bool writable;
    u64 registration;
  };

  struct Registration {
    u64 number;
    std::set<u64> buffers;
    bool is_unrestricted = false;
  };

  struct Recent {
    u64 buffer = 0;
    Grant grant{};
  };

  [[gnu::cold]] void report_access(bool is_write, u64 bytes, const char* space, u64 address,
                                   const char* fault);
  Registration register_region(const hsi::RegionData& region);
  [[nodiscard]] std::optional<u64> page_of(const hsi::RegionData& region, u64 index) const;
  void grant(Registration& registration, u64 address, u64 length, bool writable);
  void revoke(const Registration& registration);

  bool ll2_reaches_all_;
  /// The grants of each buffer, by its virtual address, which is never reused.
  std::unordered_map<u64, std::vector<Grant>> grants_;
  /// Registrations whose ramrod is unanswered, by the ramrod's `echo` tag.
  std::map<u16, Registration> pending_;
  /// Live registrations, by the id of the ramrod that revokes them and by their TID or cid.
  std::map<std::pair<hsi::RamrodId, u32>, Registration> live_;
  u64 registrations_ = 0;
  /// The grants that allowed the last read and the last write, unless one was revoked since.
  std::array<Recent, 2> recent_;
  /// Counts the live objects through which a WQE or an LL2 descriptor can name any memory. The
  /// checker reads neither, so it skips the region check while any such object exists.
  u32 unrestricted_objects_ = 0;
};

}  // namespace qedsim::sim
