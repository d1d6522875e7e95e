// The processes that one simulation is spread over.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "hal/base/types.h"

namespace qedsim::sim {

inline constexpr u32 kMaxRanks = 4096;

/// A collective call is one that every rank must make, in the same order. All of them are built on
/// `exchange`, so a rank that has failed can take part in whichever one the others have reached.
///
/// The base class is a run in one process. A derived class moves parcels between several.
class Ranks {
 public:
  using Parcel = std::string;

  static Ranks& alone();

  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks() = default;

  [[nodiscard]] u32 own() const { return own_; }
  [[nodiscard]] u32 count() const { return count_; }
  /// The first rank writes what all ranks contribute to, such as the results.
  [[nodiscard]] bool is_first() const { return own_ == 0; }
  [[nodiscard]] u64 exchanges() const { return exchanges_; }
  /// Real time, most of which goes on waiting for the slowest rank.
  [[nodiscard]] std::chrono::nanoseconds time_in_exchanges() const { return time_in_exchanges_; }
  [[nodiscard]] u64 sent_bytes() const { return sent_bytes_; }

  /// Collective. Takes a parcel for each rank, and returns the one from each.
  std::vector<Parcel> exchange(std::vector<Parcel> outgoing);
  /// Collective. Returns whether `value` is true on some rank.
  bool any(bool value);
  /// Collective. Returns when every rank has called it.
  void meet() { any(false); }

  /// Collective. If `work` throws on any rank, this throws that error on all of them.
  void work_together(const std::function<void()>& work);

 protected:
  Ranks() = default;

  void take_place(u32 own, u32 count) {
    own_ = own;
    count_ = count;
  }

 private:
  /// The last byte of each parcel.
  enum class Seal : char { kData, kBadInput, kFault };

  virtual std::vector<Parcel> all_to_all(std::vector<Parcel> outgoing) { return outgoing; }
  std::vector<Parcel> exchange(std::vector<Parcel> outgoing, Seal seal);

  u32 own_ = 0;
  u32 count_ = 1;
  u64 exchanges_ = 0;
  std::chrono::nanoseconds time_in_exchanges_{};
  u64 sent_bytes_ = 0;
  bool has_failed_ = false;  ///< Every rank knows of a failure, and so none listens any more.
};

}  // namespace qedsim::sim
