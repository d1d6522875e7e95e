// What the requester and the responder hand on. It passes through `scatter` and then `gather`.
#pragma once

#include <memory>
#include <unordered_map>

#include "hal/base/pooled.h"
#include "model/nic/completion/cq_writer.h"
#include "model/nic/iwarp/stream_tokens.h"
#include "model/nic/port/departure.h"
#include "model/nic/state/mapping.h"

namespace qedsim::nic {

struct Atomic {
  wire::Operation operation;
  wire::AtomicEth operands;
};

// When the requester has taken a key away, it waits until the responder's earlier DMA has ended.
// Both carry the requester's icid.
struct DrainRequest {
  u16 icid;
};
struct Drained {
  u16 icid;
};

/// Its parts are all optional, and take effect in the order in which they stand here.
struct Work final : Pooled<Work> {
  u16 icid = 0;
  u16 request = 0;  ///< The WQE that it is for; for a responder, the low bits of the PSN.
  Generation generation{};

  /// Where the payload lies in host memory: that of `received` if there is one, else of `outgoing`.
  Segments segments;
  u32 payload_offset = 0;
  wire::Frame received;
  /// In place of payload, for the one segment.
  std::unique_ptr<Atomic> atomic;

  std::optional<Completion> completion;

  wire::Frame outgoing;
  /// What `outgoing` holds of the transmit window. 0 for an ACK that did not wait for a turn.
  u32 window_bytes = 0;
  /// A transfer has failed, so `outgoing` is dropped instead of sent.
  bool withheld = false;
  bool loops_back = false;
  /// What the requester is to be told when `outgoing` has left the port.
  std::optional<Departure> departure;

  /// On iWARP `outgoing` is a ULPDU of this stream, or else empty. A FIN may follow it.
  StreamId stream{};
  bool ends_stream = false;
  u32 placed_bytes = 0;

  bool ends_drain = false;
  std::unique_ptr<platform::ControlReply> reply;
};

using WorkPtr = std::unique_ptr<Work>;

/// The halves of QPs for which a transfer has failed. Nothing of theirs may look good afterwards.
class FailedHalves {
 public:
  [[nodiscard]] bool contains(const Work& work) const {
    if (generations_.empty()) return false;
    const auto found = generations_.find(work.icid);
    return found != generations_.end() && found->second == work.generation;
  }

  /// Returns what to tell the firmware.
  platform::Incident add(const Work& work, platform::Incident::Kind kind) {
    generations_[work.icid] = work.generation;
    return {kind, work.icid, work.generation, hsi::AsyncEvent::kQpCatastrophic, work.request};
  }

 private:
  std::unordered_map<u16, Generation> generations_;
};

}  // namespace qedsim::nic
