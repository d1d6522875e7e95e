#include "model/nic/queues/receive_queue.h"

namespace qedsim::nic {

ReceiveQueue::ReceiveQueue(QpEngine& engine, std::string_view doorbell_port,
                           std::string_view wqe_port)
    : WorkQueue(engine, doorbell_port, wqe_port),
      srq_requests(&engine),
      srq_claims(&engine, "in_srq_claim") {}

void ReceiveQueue::open(Context& context) {
  context_ = &context;
  queue_ = &context.queue;
  has_asked_ = false;
}

void ReceiveQueue::create(const platform::control::Half& order) {
  *context_ = {WorkQueue::Context::created_by(order)};
  if (order.data.uses_srq) context_->srq = order.data.srq;
  context_->is_xrc = order.data.is_xrc;
}

std::string ReceiveQueue::describe_emptiness() const {
  return srq() ? fmt::format("srq#{} is empty", *srq()) : "the receive queue is empty";
}

std::string ReceiveQueue::describe_overflow(u64 received, bool is_whole) const {
  return fmt::format("the message has {}{} bytes, but the receive buffer only {}",
                     is_whole ? "" : "more than ", received, capacity());
}

Progress ReceiveQueue::on(const QueueDoorbell& doorbell) {
  if (!wqe_requests.has_credit()) return Progress::kBlocked;
  if (is_shared()) {
    ++engine_.engine_counters_.ignored_doorbells;
  } else if (accepts(doorbell, context_->posted, context_->completed)) {
    context_->posted = doorbell.posted;
    engine_.log(LogLevel::kDebug, engine_.object(), "doorbell: {} receives posted",
                doorbell.posted);
    queue_->is_flushing ? flush() : prefetch();
  }
  return Progress::kDone;
}

void ReceiveQueue::prefetch() {
  if (!is_shared() && !has_claim() && !context_->has_looked_ahead &&
      queue_->ring.pbl_address != 0 && wqe_requests.has_credit())
    request_wqe(true);
}

void ReceiveQueue::request_wqe(bool is_hint) {
  wqe_requests.push({queue_->icid, queue_->ring, context_->position, context_->completed,
                     context_->posted, is_hint});
}

std::optional<Srq::Claim> ReceiveQueue::look_up(u32 srq) {
  if (!is_looking_up_ && srq_requests.has_credit()) {
    srq_requests.push({srq, Srq::Request::Kind::kLookUp});
    is_looking_up_ = true;
  }
  if (srq_claims.empty()) return std::nullopt;
  is_looking_up_ = false;
  return srq_claims.pop();
}

void ReceiveQueue::adopt(u16 srq, const Srq::Claim& found) {
  context_->srq = srq;
  queue_->cq = found.xrc->cq;
  queue_->user.pd = found.pd;
  queue_->user.privileged = found.xrc->privileged;
}

void ReceiveQueue::forget_srq(u16 srq) {
  if (context_->srq != srq) return;
  context_->srq.reset();
  context_->claim.reset();
}

ReceiveQueue::Outcome ReceiveQueue::claim() {
  return is_shared() ? claim_from_srq() : claim_from_ring();
}

ReceiveQueue::Outcome ReceiveQueue::claim_from_ring() {
  if (context_->has_looked_ahead) {
    claim_looked_ahead();
    return Outcome::kClaimed;
  }
  if (!has_asked_ && wqe_requests.has_credit()) {
    request_wqe(false);
    has_asked_ = true;
  }
  if (wqes.empty()) return Outcome::kPending;
  const Buffer wqe = wqes.pop().bytes;
  const auto sges = wqe ? hsi::decode_receive(wqe.bytes()) : std::nullopt;
  // A malformed WQE is claimed too, so that it is the one that reports the error.
  context_->claim = {.sges = sges.value_or(hsi::SgeList{}), .pd = queue_->user.pd};
  return sges ? Outcome::kClaimed : Outcome::kMalformed;
}

ReceiveQueue::Outcome ReceiveQueue::claim_from_srq() {
  if (!has_asked_ && srq_requests.has_credit()) {
    srq_requests.push({*context_->srq});
    has_asked_ = true;
  }
  if (srq_claims.empty()) return Outcome::kPending;
  const Srq::Claim wqe = srq_claims.pop();
  if (wqe.outcome == Srq::Claim::Outcome::kEmpty) return Outcome::kEmpty;
  if (wqe.outcome == Srq::Claim::Outcome::kMalformed) return Outcome::kMalformed;
  context_->claim = {wqe.sges, wqe.request_id, wqe.pd};
  return Outcome::kClaimed;
}

KeyChecker::State ReceiveQueue::check_keys(const Claim& wqe) {
  KeyUser user = key_user();
  user.pd = wqe.pd;  // An SRQ has a protection domain of its own.
  return engine_.keys.check(wqe.sges, KeyAccess::kLocalWrite, user);
}

void ReceiveQueue::complete(hsi::ResponderCqe cqe, bool solicited) {
  if (is_shared()) {
    cqe.flags.type =
        context_->is_xrc ? hsi::CqeType::kResponderXrcSrq : hsi::CqeType::kResponderSrq;
    if (context_->is_xrc) cqe.rq_consumer = *context_->srq;
    cqe.srq_request_id = context_->claim->srq_request_id;
  } else {
    if (has_claim()) context_->position += context_->claim->sges.count;
    cqe.rq_consumer = ++context_->completed;
  }
  context_->claim.reset();
  cqe.qp_handle = queue_->handle;
  engine_.to_scatter.push({origin(), Completion{queue_->cq, queue_->icid, solicited, cqe}});
}

/// One CQE flushes a whole ring. Of an SRQ, only the WQE that this QP holds is given back.
void ReceiveQueue::flush() {
  queue_->is_flushing = true;
  forget_look_ahead();
  if (is_shared() ? !has_claim() : outstanding() == 0) return;
  if (!is_shared()) context_->completed = static_cast<u16>(context_->posted - 1);
  fail(hsi::ResponderStatus::kFlushed);
}

}  // namespace qedsim::nic
