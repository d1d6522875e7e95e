#include "model/nic/completion/cnq.h"

namespace qedsim::nic {
namespace {

constexpr u32 kUpdatesMask = low_bits(24);

}  // namespace

Cnq::Cnq(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params)
    : Block(name, domain), coalescing_(clock().cycle_at(*params.coalescing)) {}

Cycle Cnq::Queue::due() const {
  const bool interrupt_due = vector_enabled && updates != updates_seen;
  return wanted_size != 0 || interrupt_due || (!owed.empty() && !is_full()) ? 0 : status_due;
}

void Cnq::step(Cycle now) {
  const auto due = std::ranges::find_if(queues_, [&](const Queue& q) { return q.due() <= now; });
  const bool stalled = due != queues_.end() && !notices.has_credit();
  if (due != queues_.end() && !stalled) {
    send_notice(now, static_cast<u8>(due - queues_.begin()));
  } else if (!setups.empty()) {
    take(setups.pop());
  } else if (!host_writes.empty()) {
    take(host_writes.pop());
  } else if (!cq_events.empty() && closed.has_credit()) {
    take(cq_events.pop());
  }

  if (stalled) return;
  Cycle next = kNever;
  for (const Queue& queue : queues_) next = std::min(next, queue.due());
  wake_at(std::max(next, now + 1));
}

void Cnq::send_notice(Cycle now, u8 index) {
  Queue& queue = queues_[index];
  if (const u16 size = std::exchange(queue.wanted_size, 0); size != 0) {
    const bool empty = queue.producer == queue.consumer;
    if (empty) {
      queue.size = size;
      queue.slot = 0;
    }
    notices.push({Notice::Kind::kResized, index, empty});
  } else if (queue.vector_enabled && queue.updates != queue.updates_seen) {
    queue.vector_enabled = false;
    notices.push({Notice::Kind::kInterrupt, index});
    ++interrupts_;
    log(LogLevel::kDebug, "CNQ {} interrupts", index);
  } else if (queue.status_due <= now) {
    queue.status_due = kNever;
    queue.updates = (queue.updates + 1) & kUpdatesMask;
    notices.push({Notice::Kind::kStatusBlock, index, queue.producer, queue.updates});
    ++status_blocks_;
  } else {
    const u16 cq_index = queue.owed.front();
    queue.owed.pop_front();
    Cq& cq = cqs_[cq_index];
    if (--cq.held != 0) queue.owed.push_back(cq_index);
    ++cq.entries;

    notices.push({Notice::Kind::kEntry, index, queue.slot, cq.handle});
    queue.slot = static_cast<u16>((queue.slot + 1) % queue.size);
    ++queue.producer;
    const Cycle delay = cq.timeout_us != 0 ? clock().cycle_at(cq.timeout_us * 1us) : coalescing_;
    queue.status_due = std::min(queue.status_due, now + delay);
    ++entries_;
    log(LogLevel::kDebug, {ObjectKind::kCq, cq_index}, "put on CNQ {}", index);
  }
}

void Cnq::take(const Setup& setup) {
  if (setup.cnq >= hsi::kMaxCnqs) return;
  if (setup.cnq >= queues_.size()) queues_.resize(setup.cnq + 1U);
  Queue& queue = queues_[setup.cnq];
  if (setup.is_resize) {
    queue.wanted_size = setup.entries;
  } else {
    queue = {.size = setup.entries, .owed = std::move(queue.owed)};
  }
}

void Cnq::take(const HostWrite& write) {
  if (write.cnq >= queues_.size()) return;
  Queue& queue = queues_[write.cnq];
  if (write.kind == HostWrite::Kind::kConsumer) {
    // The host cannot have consumed what was never produced.
    const auto step = static_cast<u16>(write.consumer - queue.consumer);
    if (step <= static_cast<u16>(queue.producer - queue.consumer)) queue.consumer = write.consumer;
    return;
  }
  if (write.ack.record_seen) queue.updates_seen = write.ack.updates_seen;
  if (write.ack.control == hsi::VectorControl::kEnable) queue.vector_enabled = true;
  if (write.ack.control == hsi::VectorControl::kDisable) queue.vector_enabled = false;
}

void Cnq::take(const CqEvent& event) {
  if (event.cq >= cqs_.size()) cqs_.resize(event.cq + 1U);
  Cq& cq = cqs_[event.cq];
  // Entries that are still held back are discarded, and do not count in the closed CQ's total.
  const bool ends_life = event.kind == CqEvent::Kind::kOpen || event.kind == CqEvent::Kind::kClose;
  if (ends_life && cq.held != 0) std::erase(queues_[cq.cnq].owed, event.cq);
  switch (event.kind) {
    case CqEvent::Kind::kOpen:
      cq = {.open = event.cnq < queues_.size(),
            .cnq = event.cnq,
            .timeout_us = event.timeout_us,
            .handle = event.handle};
      break;
    case CqEvent::Kind::kClose: closed.push(std::exchange(cq, {}).entries); break;
    case CqEvent::Kind::kCompleted:
      ++cq.produced;
      if (event.solicited) cq.last_solicited = cq.produced;
      if (cq.armed == Armed::kAny || (cq.armed == Armed::kSolicited && event.solicited)) {
        fire(event.cq);
      }
      break;
    case CqEvent::Kind::kArm:
      if (cq.open) arm(cq, event);
      break;
  }
}

void Cnq::arm(Cq& cq, const CqEvent& event) {
  ++arms_;
  cq.armed = std::max(cq.armed, event.solicited ? Armed::kSolicited : Armed::kAny);
  // A CQE may have been on its way to the host while the arm was on its way here. The host will
  // not look again, so a CQE that it has not consumed fires the CQ at once.
  const u32 unseen = cq.produced - event.consumed;
  const u32 newest = cq.armed == Armed::kAny ? cq.produced : cq.last_solicited;
  if (static_cast<i32>(unseen) > 0 && cq.produced - newest < unseen) fire(event.cq);
}

void Cnq::fire(u16 index) {
  Cq& cq = cqs_[index];
  Queue& queue = queues_[cq.cnq];
  cq.armed = Armed::kNo;
  if (queue.is_full()) ++held_back_;
  if (cq.held++ == 0) queue.owed.push_back(index);
}

/// Shows the lowest CNQ whose entries or interrupt are held back.
void Cnq::show_state(Fields& field) const {
  const auto reason_of = [](const Queue& queue) {
    if (queue.status_due != kNever) return WaitsFor::kCoalescing;
    const bool is_masked = !queue.vector_enabled && queue.updates != queue.updates_seen;
    const bool lacks_room = !queue.owed.empty() && queue.is_full();
    return is_masked || lacks_room ? WaitsFor::kHost : WaitsFor::kNothing;
  };
  const auto held = std::ranges::find_if(
      queues_, [&](const Queue& queue) { return reason_of(queue) != WaitsFor::kNothing; });
  show_wait(field, held != queues_.end() ? reason_of(*held) : WaitsFor::kNothing);
  field("cnq", 8, held != queues_.end() ? held - queues_.begin() : 0);
}

}  // namespace qedsim::nic
