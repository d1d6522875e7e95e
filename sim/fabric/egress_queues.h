#pragma once

#include "hal/base/ring.h"
#include "model/transport/pause.h"

namespace qedsim::sim {

/// The frames that wait for one port of a switch, by priority.
class EgressQueues {
 public:
  static constexpr unsigned kPortBits = 31;

  /// A congested fabric holds hundreds of thousands of these.
  struct Entry {
    wire::Frame frame;
    /// The frame's size. A frame that has waited is no longer in the CPU's cache.
    u32 bytes = 0;
    u32 ingress : kPortBits = 0;
    bool ecn_capable : 1 = false;
    Time arrival{};
  };

  [[nodiscard]] transport::Priorities occupied() const { return occupied_; }
  [[nodiscard]] u32 bytes() const { return bytes_; }
  [[nodiscard]] u32 bytes(unsigned priority) const { return lanes_[priority].bytes; }
  [[nodiscard]] const Ring<Entry>& entries(unsigned priority) const {
    return lanes_[priority].entries;
  }
  /// The time of the queue's last departure, or of its first arrival if it has been empty since.
  [[nodiscard]] Time stalled_since(unsigned priority) const {
    return lanes_[priority].stalled_since;
  }
  /// The integral of `bytes()` over time.
  [[nodiscard]] u128 byte_picoseconds(Time now) const {
    return area_ + u128{bytes_} * static_cast<u64>((now - changed_).count());
  }

  void push(unsigned priority, Entry&& entry, Time now) {
    Lane& lane = lanes_[priority];
    if (lane.entries.empty()) lane.stalled_since = now;
    lane.bytes += entry.bytes;
    set_bytes(bytes_ + entry.bytes, now);
    occupied_ |= transport::bit_of(priority);
    lane.entries.push(std::move(entry));
  }

  Entry pop(unsigned priority, Time now) {
    Lane& lane = lanes_[priority];
    Entry entry = lane.entries.pop();
    lane.stalled_since = now;
    lane.bytes -= entry.bytes;
    set_bytes(bytes_ - entry.bytes, now);
    if (lane.entries.empty()) occupied_ ^= transport::bit_of(priority);
    return entry;
  }

  /// Removes and returns the entry at `index`, and appends `entry` to the queue.
  Entry displace(unsigned priority, u32 index, Entry entry, Time now) {
    Lane& lane = lanes_[priority];
    const u32 added = entry.bytes;
    for (u32 i = lane.entries.size(); i-- > index;) std::swap(entry, lane.entries[i]);
    lane.bytes = lane.bytes + added - entry.bytes;
    set_bytes(bytes_ + added - entry.bytes, now);
    return entry;
  }

 private:
  struct Lane {
    Ring<Entry> entries;
    u32 bytes = 0;
    Time stalled_since{};
  };

  void set_bytes(u32 bytes, Time now) {
    area_ = byte_picoseconds(now);
    changed_ = now;
    bytes_ = bytes;
  }

  transport::Priorities occupied_ = 0;
  u32 bytes_ = 0;
  Time changed_{};
  u128 area_ = 0;
  std::array<Lane, wire::kPriorities> lanes_;
};

}  // namespace qedsim::sim
