#include "model/nic/completion/cq_writer.h"

namespace qedsim::nic {

using EventKind = Cnq::CqEvent::Kind;

void CqWriter::step(Cycle /*now*/) {
  if (!incidents.has_credit(2)) return;
  // These three share the port to `cnq`. A CQ is opened or closed only between writes.
  if (cq_events.has_credit()) {
    if (!dma.done.empty()) {
      finish_write(dma.done.pop());
    } else if (!controls.empty() && writing_.empty() && replies.has_credit()) {
      handle_order(controls.pop());
    } else if (!doorbells.empty()) {
      ring(doorbells.pop());
    }
  }
  if (controls.empty() && !completions.empty() && dma.start.has_credit()) write(completions.pop());
}

void CqWriter::finish_write(const TransferDone& done) {
  const Completion completion = writing_.pop();
  if (!done.ok) return fail(completion.cq, hsi::AsyncEvent::kCqError);
  cq_events.push({EventKind::kCompleted, completion.cq, completion.solicited});
  const auto* requester = std::get_if<hsi::RequesterCqe>(&completion.cqe);
  if (observer_ != nullptr && requester != nullptr) {
    observer_->passed(completion.icid, platform::Milestone::kReported, requester->sq_consumer,
                      clock().time_of(done.visible_at));
  }
}

void CqWriter::handle_order(const platform::Control& control) {
  // This is a fence. No write is in flight, and the reply is OK if no CQE is queued either.
  if (std::holds_alternative<platform::control::Half>(control))
    return replies.push({.ok = completions.empty()});
  if (const auto* close = std::get_if<platform::control::CloseCq>(&control)) {
    if (close->icid < cqs_.size()) cqs_[close->icid] = {};
    return cq_events.push({EventKind::kClose, close->icid});
  }
  if (const auto* order = std::get_if<platform::control::ResizeCq>(&control)) return resize(*order);
  const auto& [icid, generation, data, narrow_doorbells] =
      std::get<platform::control::OpenCq>(control);
  if (icid >= cqs_.size()) cqs_.resize(icid + 1U);
  cqs_[icid] = {.state = Cq::State::kOpen,
                .toggle = true,
                .dpi = data.dpi,
                .capacity = data.max_cqes,
                .ring = Mapping::of_ring(data.pbl_address, data.pages, generation),
                .generation = generation,
                .narrow_doorbells = narrow_doorbells};
  cq_events.push({.kind = EventKind::kOpen,
                  .cq = icid,
                  .cnq = data.cnq,
                  .timeout_us = data.interrupt_timeout_us,
                  .handle = data.handle});
}

/// The producer and consumer counts continue. The new ring starts like a new CQ's: at slot 0, with
/// the toggle set.
void CqWriter::resize(const platform::control::ResizeCq& order) {
  Cq* cq = open_cq(order.icid);
  if (cq == nullptr) return replies.push({.ok = false});
  cq->ring = Mapping::of_ring(order.data.pbl_address, order.data.pages, order.ring_generation);
  cq->capacity = order.data.max_cqes;
  cq->slot = 0;
  cq->written = 0;
  cq->toggle = true;
  log(LogLevel::kDebug, {ObjectKind::kCq, order.icid}, "resized to {} after {} CQEs", cq->capacity,
      cq->produced);
  replies.push({.output = {.produced = cq->produced, .consumed = cq->consumed}});
}

void CqWriter::ring(const Doorbell& doorbell) {
  const hsi::CqDoorbell& payload = doorbell.payload;
  Cq* cq = open_cq(payload.icid);
  if (cq == nullptr || cq->dpi != doorbell.dpi) return ++ignored_doorbells_;
  const bool is_narrow = doorbell.form == Doorbell::Form::kNarrow;
  if (doorbell.form != Doorbell::Form::kArm && is_narrow != cq->narrow_doorbells) {
    log(LogLevel::kWarning, {ObjectKind::kCq, payload.icid},
        "a doorbell of the other CQ mode is ignored");
    return ++ignored_doorbells_;
  }

  u32 step = payload.cqes_consumed - cq->consumed;
  if (is_narrow) step = static_cast<u32>(static_cast<std::int16_t>(step));
  if (payload.aggregation == hsi::Aggregation::kAdd) step = payload.cqes_consumed;
  // The consumer never moves back, so "set" and "max" are the same, also across the wrap.
  if (payload.aggregation == hsi::Aggregation::kNone || static_cast<i32>(step) < 0) step = 0;
  if (step > cq->produced - cq->consumed) return ++ignored_doorbells_;
  cq->consumed += step;

  if (payload.arm_any || payload.arm_solicited) {
    log(LogLevel::kDebug, {ObjectKind::kCq, payload.icid}, "armed for {} with {} CQEs consumed",
        payload.arm_any ? "any" : "solicited", cq->consumed);
    cq_events.push({EventKind::kArm, payload.icid, !payload.arm_any, cq->consumed});
  }
}

void CqWriter::write(Completion completion) {
  Cq* cq = open_cq(completion.cq);
  if (cq != nullptr && cq->is_full()) {
    ++overflows_;
    fail(completion.cq, hsi::AsyncEvent::kCqOverflow);
    cq = nullptr;
  }
  if (cq == nullptr) return ++discarded_;

  std::visit(
      [&](auto& cqe) {
        cqe.flags.toggle = cq->toggle;
        // An error fires a CQ that is armed for solicited completions (IBTA vol. 1, 11.4.2.2).
        completion.solicited = completion.solicited || cqe.status != decltype(cqe.status)::kOk;
        dma.start.push(Transfer::write(cq->ring, u64{cq->slot} * hsi::kCqeBytes, encode(cqe)));
        log(LogLevel::kDebug, {ObjectKind::kCq, completion.cq}, "CQE {} for qp#{}: {} {}",
            cq->produced, hsi::qp_index_of(completion.icid), name_of(cqe.flags.type),
            name_of(cqe.status));
      },
      completion.cqe);
  ++cq->produced;
  ++cq->written;
  if (++cq->slot == cq->ring.ring_bytes() / hsi::kCqeBytes) {
    cq->slot = 0;
    cq->toggle = !cq->toggle;
  }
  ++cqes_;
  cq_ = completion.cq;
  writing_.push(completion);
}

void CqWriter::fail(u16 index, hsi::AsyncEvent event) {
  Cq* cq = open_cq(index);
  if (cq == nullptr) return;
  cq->state = Cq::State::kFailed;
  log(LogLevel::kWarning, {ObjectKind::kCq, index}, "failed: {}{}", name_of(event),
      event == hsi::AsyncEvent::kCqOverflow
          ? fmt::format(": it has room for {} CQEs, and that many wait to be polled", cq->capacity)
          : "");
  incidents.push({platform::Incident::Kind::kCqFailed, index, cq->generation, event});
}

CqWriter::Cq* CqWriter::open_cq(u16 index) {
  return index < cqs_.size() && cqs_[index].state == Cq::State::kOpen ? &cqs_[index] : nullptr;
}

}  // namespace qedsim::nic
