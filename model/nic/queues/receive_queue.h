#pragma once

#include <unordered_map>

#include "model/nic/queues/srq.h"
#include "model/nic/queues/work_queue.h"

namespace qedsim::nic {

/// The receive queue of both transports. It takes doorbells, claims a WQE for an incoming message
/// from the QP's own ring or from its SRQ, completes that WQE, and flushes. An XRC target has
/// neither. Each request names an XRC SRQ, which lends the queue its WQEs, its PD and its CQ.
class ReceiveQueue : public WorkQueue {
 public:
  struct Claim {
    hsi::SgeList sges;
    u64 srq_request_id;
    u16 pd;
  };

  struct Context {
    WorkQueue::Context queue;
    std::optional<u16> srq;  ///< On XRC, the one that the last request has named.
    bool is_xrc;
    u64 position;  ///< Of the next WQE in the ring, in elements.
    u16 posted;
    u16 completed;
    std::optional<Claim> claim;  ///< The WQE that the open message has claimed.
    bool has_looked_ahead;
  };

  enum class Outcome { kPending, kClaimed, kEmpty, kMalformed };

  ReceiveQueue(QpEngine& engine, std::string_view doorbell_port, std::string_view wqe_port);

  Output<Srq::Request> srq_requests;
  Input<Srq::Claim> srq_claims;

  /// Makes it work on the QP whose context the engine has just been granted.
  void open(Context& context);
  void create(const platform::control::Half& order);

  [[nodiscard]] bool is_shared() const { return context_->srq || context_->is_xrc; }
  [[nodiscard]] std::optional<u16> srq() const { return context_->srq; }
  /// The WQEs in the QP's own ring that are posted and not complete.
  [[nodiscard]] u16 outstanding() const {
    return static_cast<u16>(context_->posted - context_->completed);
  }
  /// Whether `claim` may be called. Only that can tell whether an SRQ is empty.
  [[nodiscard]] bool may_have_wqe() const { return is_shared() || outstanding() != 0; }
  [[nodiscard]] bool has_claim() const { return context_->claim.has_value(); }
  [[nodiscard]] const Claim& claimed() const { return *context_->claim; }
  /// How many WQEs of the QP's own ring are complete, modulo 2^16.
  [[nodiscard]] u16 completed() const { return context_->completed; }
  [[nodiscard]] bool awaits_wqe() const { return has_asked_ && !has_claim(); }
  [[nodiscard]] bool awaits_look_up() const { return is_looking_up_; }
  /// The length of the claimed WQE's buffers.
  [[nodiscard]] u64 capacity() const { return context_->claim->sges.total_length(); }

  // For the log. `received` counts the bytes of the message so far.
  [[nodiscard]] std::string describe_emptiness() const;
  [[nodiscard]] std::string describe_overflow(u64 received, bool is_whole) const;

  Progress on(const QueueDoorbell& doorbell);
  /// Has the next WQE read ahead, if there is one and the ring can be read.
  void prefetch();
  /// Looks for the XRC SRQ with that number. Call it again while it returns nothing.
  std::optional<Srq::Claim> look_up(u32 srq);
  /// Works for the XRC SRQ that `look_up` has found, until another is adopted.
  void adopt(u16 srq, const Srq::Claim& found);
  /// If that XRC SRQ is the adopted one, drops it and its claimed WQE, with no CQE.
  void forget_srq(u16 srq);
  /// Call it again while it is pending.
  Outcome claim();
  /// Lets `look_ahead` keep so many WQEs on chip, for all QPs together.
  void allow_look_ahead(u32 wqes) { room_ahead_ = wqes; }
  /// Reads the QP's own ring up to the WQE with that number, as far as there is room, for a message
  /// that has come early. Call it again while it returns false.
  bool look_ahead(u16 number);
  /// Null unless that WQE has been read ahead, and may be filled before the earlier ones.
  [[nodiscard]] const Claim* looked_ahead(u16 number) const;
  void forget_look_ahead();
  /// Checks a WQE's keys, and leaves its buffers in the engine's `keys`.
  KeyChecker::State check_keys(const Claim& wqe);
  /// Completes the claimed WQE. The queue fills in the CQE's type, handle and index.
  void complete(hsi::ResponderCqe cqe, bool solicited);
  /// Completes the claimed WQE with an error.
  void fail(hsi::ResponderStatus status) { complete({.status = status}, false); }
  void flush();

 private:
  /// The WQEs that follow the claimed one, or else the last one that is complete.
  struct LookAhead {
    struct Wqe {
      Claim claim;
      bool shares_buffer;  ///< With an earlier WQE, whose late packets would overwrite its data.
    };
    Ring<Wqe> wqes;
    u64 position;  ///< Of the next, in elements.
  };

  /// Each WQE that is read ahead is compared with those before it.
  static constexpr u32 kMostAheadPerQp = 256;

  [[nodiscard]] u16 first_unclaimed() const {
    return static_cast<u16>(context_->completed + (has_claim() ? 1 : 0));
  }
  void keep_ahead(const hsi::SgeList& sges, u64 position);
  void claim_looked_ahead();
  Outcome claim_from_ring();
  Outcome claim_from_srq();
  void request_wqe(bool is_hint);

  Context* context_ = nullptr;
  std::unordered_map<u16, LookAhead> ahead_;  ///< By icid. None is empty.
  u32 room_ahead_ = 0;
  bool has_asked_ = false;  ///< For the WQE that is being claimed.
  bool is_looking_up_ = false;
};

}  // namespace qedsim::nic
