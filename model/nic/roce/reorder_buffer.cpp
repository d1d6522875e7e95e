#include "model/nic/roce/reorder_buffer.h"

namespace qedsim::nic {

void ReorderBuffer::add(const Arrival& packet, u32 placed_bytes) {
  std::deque<Entry>& entries = by_icid_[packet.icid];
  const transport::Psn psn{packet.headers.bth.psn};
  const auto later = std::ranges::partition_point(
      entries, [&](const Entry& one) { return one.psn().precedes(psn); });
  entries.insert(later, {packet, placed_bytes});
  used_ += size_of(packet, placed_bytes);
}

/// Only a wrong peer sends a packet whose PSN a READ before it takes.
const ReorderBuffer::Entry* ReorderBuffer::first_from(u16 icid, transport::Psn expected) {
  while (by_icid_.contains(icid)) {
    const Entry& first = by_icid_[icid].front();
    if (!first.psn().precedes(expected)) return &first;
    drop_first(icid);
  }
  return nullptr;
}

void ReorderBuffer::drop_first(u16 icid) {
  std::deque<Entry>& entries = by_icid_.at(icid);
  used_ -= size_of(entries.front().packet, entries.front().placed_bytes);
  entries.pop_front();
  if (entries.empty()) by_icid_.erase(icid);
}

void ReorderBuffer::drop_all(u16 icid) {
  while (by_icid_.contains(icid)) drop_first(icid);
}

}  // namespace qedsim::nic
