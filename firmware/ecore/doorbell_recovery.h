#pragma once

#include <map>

#include "firmware/ecore/slow_path_queue.h"

namespace qedsim::ecore {

/// Knows where the last value of each doorbell is kept, and rings them all again when the device
/// has lost some. Their counts are absolute, so ringing one that was not lost does no harm.
///
/// Ringing again can itself overflow the device's queue. So a round goes in batches, and waits
/// after each until the device has taken it. A round that loses doorbells is repeated in smaller
/// batches, down to single doorbells, for which every queue has room.
class DoorbellRecovery {
 public:
  DoorbellRecovery(platform::PciFunction& function, SlowPathQueue& slow_path)
      : function_(function), slow_path_(slow_path) {}
  DoorbellRecovery(const DoorbellRecovery&) = delete;
  DoorbellRecovery& operator=(const DoorbellRecovery&) = delete;

  /// Both are false if there is already, or is not, such a record.
  bool add(u64 address, ByteView value);
  bool remove(u64 address, const void* value);
  void clear();
  /// Does not block.
  void recover();

 private:
  static constexpr u32 kLargestBatch = 64;

  struct Record {
    u64 address;
    ByteView value;
  };

  void ring_batch();

  platform::PciFunction& function_;
  SlowPathQueue& slow_path_;
  std::map<u64, Record> records_;  ///< By number, in the order of their making.
  std::map<std::pair<u64, const void*>, u64> numbers_;
  u64 last_number_ = 0;
  u32 batch_ = kLargestBatch;
  /// During a round, the number of the last record that it has rung; 0 before the first.
  std::optional<u64> last_rung_;
  /// Doorbells have been lost since the round began.
  bool is_due_ = false;
};

}  // namespace qedsim::ecore
