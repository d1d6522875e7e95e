#pragma once

#include <deque>

#include "sim/faults/calendar.h"
#include "sim/faults/qp_directory.h"
#include "sim/host/adapter.h"
#include "sim/ranks/border.h"

namespace qedsim::sim {

/// The QP directories of all NICs, by their GIDs. The strand that leaves a NIC knows of that NIC's
/// QPs at once. Every other strand may be another rank's, and so learns of them after the delay of
/// the shortest cable. No frame can tell it sooner either.
class QpDirectories {
 public:
  /// What is known at one strand.
  struct View {
    /// Returns null if no such QP has ever existed.
    [[nodiscard]] const QpDirectory::Entry* find(const wire::Gid& nic, u32 qp_number) const;

    const QpDirectories* all = nullptr;
    std::optional<wire::Gid> sender;
  };

  QpDirectories(FaultCalendar& calendar, Border& border, Time delay);

  void watch(Adapter& adapter);

 private:
  struct Report {
    static constexpr Topic kTopic = Topic::kQpChange;
    Time due;
    wire::Gid nic;
    QpDirectory::Change change;
  };

  struct Watch final : BusListener {
    Watch(QpDirectories& directories, const wire::Gid& address)
        : owner(directories), nic(address) {}

    void ramrod_answered(const hsi::Ramrod& ramrod, ByteView data, bool ok) override;

    QpDirectories& owner;
    wire::Gid nic;
  };

  Border& border_;
  Time delay_;
  std::deque<Watch> watches_;
  std::map<wire::Gid, QpDirectory> current_;  ///< Of this rank's NICs.
  std::map<wire::Gid, QpDirectory> reported_;
};

}  // namespace qedsim::sim
