#include "sim/faults/qp_directories.h"

namespace qedsim::sim {

const QpDirectory::Entry* QpDirectories::View::find(const wire::Gid& nic, u32 qp_number) const {
  const auto& directories = nic == sender ? all->current_ : all->reported_;
  const auto directory = directories.find(nic);
  return directory != directories.end() ? directory->second.find(qp_number) : nullptr;
}

QpDirectories::QpDirectories(FaultCalendar& calendar, Border& border, Time delay)
    : border_(border), delay_(delay) {
  border.on<Report>([this, &calendar](const Report& report, ByteView /*payload*/) {
    calendar.post(report.due, FaultCalendar::Order::kQpChange, 0,
                  [this, report] { reported_[report.nic].apply(report.change); });
  });
}

void QpDirectories::watch(Adapter& adapter) {
  adapter.root_complex.bus().add(watches_.emplace_back(*this, adapter.address.gid));
}

void QpDirectories::Watch::ramrod_answered(const hsi::Ramrod& ramrod, ByteView data, bool ok) {
  if (!ok) return;
  for (const QpDirectory::Change& change : QpDirectory::changes_by(ramrod, data)) {
    owner.current_[nic].apply(change);
    owner.border_.broadcast(Report{agenda::now() + owner.delay_, nic, change});
  }
}

}  // namespace qedsim::sim
