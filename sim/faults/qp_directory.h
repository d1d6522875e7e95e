#pragma once

#include "sim/host/bus_watch.h"

namespace qedsim::sim {

/// The QPs of one NIC, learned from its ramrods. This lets a rule name a QP by its order of
/// creation, and a PSN by its offset from the first PSN. A frame shows neither.
class QpDirectory {
 public:
  struct Entry {
    u32 ordinal = 0;
    u32 remote_qp = 0;
    std::optional<u32> first_psn;  ///< The PSN of the QP's first request.
    bool destroyed = false;
  };

  /// One effect of a ramrod that has succeeded.
  struct Change {
    enum class Kind : u8 { kUdQpCreated, kHalfCreated, kDestroyed };

    Kind kind;
    u16 icid;
    u32 remote_qp = 0;
    u32 first_psn = 0;
  };

  static std::vector<Change> changes_by(const hsi::Ramrod& ramrod, ByteView data);

  void apply(const Change& change);
  /// Returns null if no such QP has ever existed.
  [[nodiscard]] const Entry* find(u32 qp_number) const;

 private:
  Entry& entry_for_new(u16 icid);

  std::vector<Entry> entries_;  ///< By QP index.
  u32 created_ = 0;
};

}  // namespace qedsim::sim
