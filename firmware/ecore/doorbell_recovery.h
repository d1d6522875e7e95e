#pragma once

#include <map>

#include "firmware/ecore/slow_path_queue.h"

namespace qedsim::ecore {

/// Records where the driver keeps the last value of each doorbell, and rings all doorbells again
/// when the device has lost some. Doorbell counts are absolute, so it is harmless to repeat a
/// doorbell that was not lost.
///
/// Recovery can itself overflow the device's doorbell queue. So a round, which is one pass over all
/// records, is split into batches, and waits after each batch until the device has processed it. A
/// round that loses doorbells is repeated in smaller batches, down to single doorbells, which fit
/// in a queue of any size.
class DoorbellRecovery {
 public:
  DoorbellRecovery(platform::PciFunction& function, SlowPathQueue& slow_path)
      : function_(function), slow_path_(slow_path) {}
  DoorbellRecovery(const DoorbellRecovery&) = delete;
  DoorbellRecovery& operator=(const DoorbellRecovery&) = delete;

  /// `add` returns false if the record already exists, and `remove` if it does not.
  bool add(u64 address, ByteView value);
  bool remove(u64 address, const void* value);
  void clear();
  /// Starts a round, or schedules another if one is in progress. Does not block.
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
  std::map<u64, Record> records_;  ///< Keyed by a number that rises with each `add`.
  std::map<std::pair<u64, const void*>, u64> numbers_;
  u64 last_number_ = 0;
  u32 batch_ = kLargestBatch;
  /// The number of the last record rung in this round, or 0 before the first. Empty between rounds.
  std::optional<u64> last_rung_;
  /// Doorbells have been lost since the round began.
  bool needs_another_round_ = false;
};

}  // namespace qedsim::ecore
