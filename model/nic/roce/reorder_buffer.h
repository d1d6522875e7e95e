#pragma once

#include <deque>
#include <unordered_map>

#include "model/nic/port/parser.h"
#include "model/transport/psn.h"

namespace qedsim::nic {

/// The on-chip memory in which early packets wait for their turn, less the payload that has been
/// placed. All QPs of a responder share it.
class ReorderBuffer {
 public:
  struct Entry {
    Arrival packet;
    u32 placed_bytes;

    [[nodiscard]] transport::Psn psn() const { return {packet.headers.bth.psn}; }
  };

  void set_capacity(u64 bytes) { capacity_ = bytes; }
  [[nodiscard]] u64 used() const { return used_; }
  [[nodiscard]] bool has_room(const Arrival& packet, u32 placed_bytes) const {
    return used_ + size_of(packet, placed_bytes) <= capacity_;
  }

  void add(const Arrival& packet, u32 placed_bytes);
  /// Drops the QP's packets that are before `expected`, and returns the first of the rest, or null.
  const Entry* first_from(u16 icid, transport::Psn expected);
  void drop_first(u16 icid);
  void drop_all(u16 icid);

 private:
  /// What the headers take. The rest is handed out in blocks of the same size.
  static constexpr u32 kBlockBytes = 64;

  static u32 size_of(const Arrival& packet, u32 placed_bytes) {
    return kBlockBytes + round_up(packet.payload_bytes - placed_bytes, kBlockBytes);
  }

  std::unordered_map<u16, std::deque<Entry>> by_icid_;  ///< In PSN order, and none is empty.
  u64 capacity_ = 0;
  u64 used_ = 0;
};

}  // namespace qedsim::nic
