#pragma once

#include <optional>
#include <vector>

#include "hal/base/ring.h"
#include "hal/wire/roce/operation.h"
#include "model/transport/psn.h"

namespace qedsim::transport {

/// The requests that a responder has accepted and still owes responses for, in PSN order. An ATOMIC
/// WRITE or a FLUSH is answered like a READ of nothing.
class ReadQueue {
 public:
  struct Read {
    Psn psn;
    wire::Reth source;
    u32 packets;
    u32 msn;
    bool is_replay = false;
    std::optional<u64> original;  ///< For an atomic: what it found.
    u32 packets_sent = 0;

    [[nodiscard]] Psn end() const { return psn + packets; }
  };

  struct Response {
    Psn psn;
    wire::Operation operation;
    u32 offset;
    u32 length;
    u32 msn;
    bool last;
  };

  [[nodiscard]] bool empty() const { return reads_.empty(); }
  [[nodiscard]] const Read& front() const { return reads_.front(); }
  /// Those that count against the IRD: a replay may linger after its requester has moved on.
  [[nodiscard]] u32 originals() const;

  /// A replay takes the place of what is left of the same READ. False if there is no room.
  bool add(const Read& read);
  Response take_response(u32 mtu);
  void drop_front() { reads_.erase(reads_.begin()); }

  /// What the atomic at `psn` found, if it is among the last that a requester can still repeat.
  [[nodiscard]] std::optional<u64> original_at(Psn psn) const;

 private:
  std::vector<Read> reads_;
  Ring<std::pair<Psn, u64>> atomics_;
};

}  // namespace qedsim::transport
