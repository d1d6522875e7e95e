#include "sim/faults/qp_directory.h"

#include "hal/hsi/ramrod_data.h"

namespace qedsim::sim {

const QpDirectory::Entry* QpDirectory::find(u32 qp_number) const {
  const u16 index = hsi::qp_index_of(static_cast<u16>(qp_number));
  const bool known = (qp_number & ~0xffffU) == hsi::kQpNumberPrefix && index < entries_.size();
  return known ? &entries_[index] : nullptr;
}

std::vector<QpDirectory::Change> QpDirectory::changes_by(const hsi::Ramrod& ramrod, ByteView data) {
  using enum Change::Kind;
  std::vector<Change> changes;
  const auto icid = static_cast<u16>(ramrod.cid);
  if (ramrod.id() == hsi::RamrodId::kCreateUdQp) changes.push_back({kUdQpCreated, icid});
  if (ramrod.id() == hsi::RamrodId::kDestroyUdQp) changes.push_back({kDestroyed, icid});
  for (const u32 half : hsi::halves_destroyed_by(ramrod)) {
    changes.push_back({kDestroyed, static_cast<u16>(half)});
  }
  for (const hsi::CreatedHalf& half : hsi::halves_created_by(ramrod, data)) {
    changes.push_back(
        {kHalfCreated, static_cast<u16>(half.icid), half.data.remote_qp, half.data.first_psn});
  }
  return changes;
}

void QpDirectory::apply(const Change& change) {
  if (change.kind == Change::Kind::kDestroyed) {
    const u16 index = hsi::qp_index_of(change.icid);
    if (index < entries_.size()) entries_[index].destroyed = true;
    return;
  }
  Entry& entry = entry_for_new(change.icid);
  if (change.kind != Change::Kind::kHalfCreated) return;
  entry.remote_qp = change.remote_qp;
  if (hsi::is_requester(change.icid)) entry.first_psn = change.first_psn;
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
