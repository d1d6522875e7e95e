#include "sim/faults/qp_directory.h"

#include "hal/hsi/ramrod_data.h"

namespace qedsim::sim {

const QpDirectory::Entry* QpDirectory::find(u32 qp_number) const {
  const u16 index = hsi::qp_index_of(static_cast<u16>(qp_number));
  const bool known = (qp_number & ~0xffffU) == hsi::kQpNumberPrefix && index < entries_.size();
  return known ? &entries_[index] : nullptr;
}

void QpDirectory::ramrod_answered(const hsi::Ramrod& ramrod, ByteView data, bool ok) {
  if (!ok) return;
  const auto icid = static_cast<u16>(ramrod.cid);
  using enum hsi::RamrodId;
  if (ramrod.id() == kCreateUdQp) entry_for_new(icid);
  std::vector<u32> destroyed = hsi::halves_destroyed_by(ramrod);
  if (ramrod.id() == kDestroyUdQp) destroyed.push_back(icid);
  for (const u32 half : destroyed) {
    const u16 index = hsi::qp_index_of(static_cast<u16>(half));
    if (index < entries_.size()) entries_[index].destroyed = true;
  }
  for (const hsi::CreatedHalf& half : hsi::halves_created_by(ramrod, data)) {
    Entry& entry = entry_for_new(static_cast<u16>(half.icid));
    entry.remote_qp = half.data.remote_qp;
    if (hsi::is_requester(static_cast<u16>(half.icid))) entry.first_psn = half.data.first_psn;
  }
}

/// The NIC learns of a QP only when the QP is connected. But ecore allocates the lowest free index,
/// so every QP with a lower index must have been created earlier.
QpDirectory::Entry& QpDirectory::entry_for_new(u16 icid) {
  const u16 index = hsi::qp_index_of(icid);
  while (entries_.size() <= index) entries_.push_back({.ordinal = created_++});
  if (entries_[index].destroyed) entries_[index] = {.ordinal = created_++};
  return entries_[index];
}

}  // namespace qedsim::sim
