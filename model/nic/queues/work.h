// What the requester and the responder hand on. It passes through `scatter` and then `gather`.
#pragma once

#include <memory>
#include <unordered_map>
#include <variant>

#include "hal/base/pooled.h"
#include "hal/hsi/cqe.h"
#include "hal/platform/storm.h"
#include "model/nic/port/departure.h"
#include "model/nic/state/mapping.h"

namespace qedsim::nic {

struct Segments {
  std::array<Segment, hsi::kMaxSges> entries;  ///< Those beyond `count` hold anything.
  u32 count = 0;

  [[nodiscard]] std::span<const Segment> view() const { return {entries.data(), count}; }
};

struct Completion {
  u16 cq;
  u16 icid;
  bool solicited;
  std::variant<hsi::RequesterCqe, hsi::ResponderCqe> cqe;
};

struct Atomic {
  wire::Operation operation;
  wire::AtomicEth operands;
};

/// A frame that belongs to no QP.
struct RawFrame {
  wire::Frame frame;
  bool loops_back;
  bool is_declined_syn;  ///< No iWARP listener wants it, so it is for the host's own stack.
};

/// Bytes of an iWARP stream whose payload, if they had any, is in host memory.
struct Placed {
  u32 stream;
  u32 bytes;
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
  u32 stamp = 0;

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
  u32 stream = 0;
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
    if (stamps_.empty()) return false;
    const auto found = stamps_.find(work.icid);
    return found != stamps_.end() && found->second == work.stamp;
  }

  /// Returns what to tell the firmware.
  platform::Incident add(const Work& work, platform::Incident::Kind kind) {
    stamps_[work.icid] = work.stamp;
    return {kind, work.icid, work.stamp, hsi::AsyncEvent::kQpCatastrophic, work.request};
  }

 private:
  std::unordered_map<u16, u32> stamps_;
};

}  // namespace qedsim::nic
