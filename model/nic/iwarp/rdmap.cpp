#include "model/nic/iwarp/rdmap.h"

#include "hal/wire/net/traffic.h"

namespace qedsim::nic {

using hsi::StreamEvent;
using platform::Incident;

Rdmap::Rdmap(const sc_core::sc_module_name& name, ClockDomain& domain, ContextMemory& contexts)
    : Block(name, domain), contexts_(contexts) {}

void Rdmap::step(Cycle /*now*/) {
  serve();
  if (has_waiting(~0U)) admit();
}

bool Rdmap::needs_no_context(const Event& event) {
  const auto* control = std::get_if<platform::control::Half>(&event);
  return control != nullptr && control->verb >= Verb::kFence;
}

void Rdmap::admit() {
  if (events_.size() == kPipelineDepth || !acquires.has_credit()) return;
  const auto from = [&](auto& port) {
    if (port.empty()) return false;
    events_.extend() = port.pop();
    return true;
  };
  // The stream comes last: only it can go on without pause.
  if (!(from(controls[kReceive]) || from(controls[kSend]) || from(wqes[kSend]) || from(drains) ||
        from(turns) || from(doorbells[kReceive]) || from(doorbells[kSend]) || from(news))) {
    return;
  }
  if (needs_no_context(events_.back())) return wake_next();
  acquires.push(hsi::responder_of(std::visit([](auto& e) { return e.icid; }, events_.back())));
}

void Rdmap::serve() {
  if (events_.empty()) return;
  Event& event = events_.front();
  const bool alone = needs_no_context(event);
  if (!slot_ && !alone) {
    if (grants.empty()) return;
    slot_ = grants.pop();
    icid_ = hsi::responder_of(std::visit([](auto& token) { return token.icid; }, event));
    report_ = {.icid = icid(), .ends_turn = std::holds_alternative<Turn>(event)};
  }
  if (!work.has_credit(kMaxWorkPerCycle) || !incidents.has_credit(kMaxIncidentsPerCycle) ||
      !reports.has_credit() || !releases.has_credit()) {
    return;
  }

  if (alone) {
    serve_without_context(std::get<platform::control::Half>(event));
  } else {
    auto& qp = contexts_.body<Context>(*slot_);
    if (!std::visit([&](auto& token) { return on(qp, token); }, event)) return;
    retire(qp);
    conclude_refusal_if_due(qp);
    finish(qp, report_.ends_turn);
  }
  events_.pop();
  if (!events_.empty() && needs_no_context(events_.front())) wake_next();
}

void Rdmap::finish(Context& qp, bool ends_turn) {
  if (ends_turn) qp.scheduled = false;
  report_.wants_turn = !qp.scheduled && wants_turn(qp);
  qp.scheduled = qp.scheduled || report_.wants_turn;
  report_.priority = transport::bit_of(wire::priority_of(qp.start.traffic_class));
  if (ends_turn || report_.wants_turn || report_.ended_fetch) reports.push(report_);
  if (qp.phase == Phase::kAbsent) {
    lists_.erase(icid());
  } else {
    Lists& kept = lists();
    kept.phase = qp.phase;
    kept.requests_outstanding =
        static_cast<u16>(qp.queues[kSend].posted - qp.queues[kSend].completed);
  }

  // Only a stray doorbell leaves an absent context as it found it.
  const bool stray =
      qp.phase == Phase::kAbsent && std::holds_alternative<QueueDoorbell>(events_.front());
  releases.push({*slot_, !stray});
  slot_.reset();
  keys.reset();
  has_asked_ = false;
}

/// The firmware asks each of RoCE's two engines, and adds their statistics up.
void Rdmap::serve_without_context(const platform::control::Half& control) {
  auto carrier = std::make_unique_for_overwrite<Work>();
  carrier->icid = control.icid;
  carrier->reply = std::make_unique<platform::ControlReply>();
  if (control.verb == Verb::kClearStatistics) traffic_ = {};
  if (control.verb == Verb::kReadStatistics && hsi::is_requester(control.icid))
    carrier->reply->output.statistics = traffic_[control.data.statistics_queue];
  work.push(std::move(carrier));
}

bool Rdmap::on(Context& qp, const platform::control::Half& control) {
  switch (control.verb) {
    case Verb::kCreate: create(qp, control); break;
    case Verb::kDestroy:
      if (qp.stream != 0) tell(qp, StreamEvent::kQpInErrorState, Cause::kAborted);
      qp = {qp.scheduled, qp.fetching};
      break;
    case Verb::kModify:
      qp.allow_read = control.data.attributes.allow_read;
      qp.allow_write = control.data.attributes.allow_write;
      if (control.data.attributes.phase < hsi::QpPhase::kDraining) break;
      conclude_refusal(qp);
      if (is_live(qp)) close(qp);
      break;
    case Verb::kFailAlone:
      if (is_live(qp)) terminate(qp, Error::kLocalCatastrophic, Cause::kAborted);
      break;
    case Verb::kAbort: abort(qp, control); break;
    case Verb::kFail: end(qp, Cause::kAborted); break;
    default: break;
  }
  WorkPtr carrier = new_work(qp, kSend);
  carrier->reply = std::make_unique<platform::ControlReply>();
  carrier->reply->output.in_error = qp.phase == Phase::kError;
  work.push(std::move(carrier));
  return true;
}

void Rdmap::abort(Context& qp, const platform::control::Half& control) {
  using enum hsi::RequesterStatus;
  if (control.cause.kind == Incident::Kind::kCqFailed) {
    if (is_live(qp)) terminate(qp, Error::kLocalCatastrophic, Cause::kCqOverflow);
    if (qp.phase == Phase::kIdle) end(qp, Cause::kCqOverflow);
    return;
  }
  if (!hsi::is_requester(control.icid) && qp.stream != 0) {
    qp.has_lost_payload = true;
    if (is_live(qp)) terminate(qp, Error::kLocalCatastrophic, Cause::kCatastrophic);
    return confirm(qp, 0);
  }
  // A payload is missing from the stream, so not even a Terminate can follow.
  if (is_live(qp)) {
    const bool is_dif = control.cause.kind == Incident::Kind::kDifFailed;
    fail_request(qp, control.cause.request, is_dif ? kSignatureError : kLocalQpOperationError);
    except(qp, Cause::kCatastrophic);
  }
  end(qp, Cause::kCatastrophic);
}

void Rdmap::create(Context& qp, const platform::control::Half& control) {
  const hsi::CreateQpData& data = control.data;
  if (qp.phase == Phase::kAbsent) qp.phase = Phase::kIdle;
  qp.queues[control.icid % 2] = {data.handle,   data.pbl_address, 0,
                                 control.stamp, data.pages,       data.cq};
  qp.pd = data.pd;
  qp.dpi = data.dpi;
  if (data.uses_srq && !hsi::is_requester(control.icid)) qp.srq = data.srq;
  qp.max_sges = data.max_sges;
  qp.statistics_queue = data.statistics_queue;
  qp.privileged = data.privileged;
  qp.signal_all = data.signal_all;
  qp.allow_read = data.attributes.allow_read;
  qp.allow_write = data.attributes.allow_write;
}

bool Rdmap::on(Context& qp, const QueueDoorbell& doorbell) {
  const auto side = static_cast<Side>(doorbell.icid % 2);
  if (side == kReceive && !wqe_requests[kReceive].has_credit()) return false;
  Queue& queue = qp.queues[side];
  const auto queued = static_cast<u16>(doorbell.posted - queue.completed);
  if (queue.stamp == 0 || doorbell.dpi != qp.dpi || (side == kReceive && qp.srq) ||
      queued > hsi::kMaxWqes || queued < static_cast<u16>(queue.posted - queue.completed)) {
    ++ignored_doorbells_;
    return true;
  }
  queue.posted = doorbell.posted;
  log(LogLevel::kDebug, object(), "doorbell: {} {} posted", doorbell.posted,
      side == kSend ? "WQEs" : "receives");
  if (side == kSend) reached(platform::Milestone::kRung, doorbell.posted);
  if (has_flushed(qp)) {
    flush(qp);
  } else if (side == kReceive) {
    if (qp.claimed_elements == 0) request_receive(qp, true);
  } else if (doorbell.pushed && static_cast<u16>(doorbell.posted - qp.cursor) == 1 &&
             needs_fetch(qp)) {
    ++pushed_wqes_;
    take_request(qp, doorbell.pushed.bytes());
  }
  return true;
}

/// Each part is cleared once it is done, since a ULPDU may have to wait.
bool Rdmap::on(Context& qp, StreamNews& item) {
  if (item.start) start(qp, item.stream, *std::exchange(item.start, std::nullopt));
  if (qp.stream != item.stream) {
    if (item.ulpdu) ++dropped_qp_state_;
    return true;
  }
  if (const auto progress = std::exchange(item.progress, std::nullopt)) {
    qp.progress = *progress;
    retire(qp);
  }
  if (!drops_segments(qp)) {
    if (item.ulpdu && !receive(qp, item.ulpdu)) return false;
    if (item.error != Error::kNone) refuse(qp, item.error, {});
  } else if (item.ulpdu) {
    drop(qp, item.ulpdu);
  }

  confirm(qp, item.consumed);
  if (item.peer_closed) on_peer_closed(qp);
  if (item.ended) on_stream_ended(qp, *item.ended);
  return true;
}

void Rdmap::on_peer_closed(Context& qp) {
  if (drops_segments(qp)) return;
  tell(qp, StreamEvent::kException, Cause::kPeerClosed);
  // The host has yet to hear of a connection, so it would never close its side.
  if (qp.phase == Phase::kListening && qp.start.terms.peer_to_peer) close(qp);
}

void Rdmap::on_stream_ended(Context& qp, Cause cause) {
  conclude_refusal(qp);
  if (cause == Cause::kTimedOut) fail_oldest_request(qp, hsi::RequesterStatus::kRetryExceeded);
  if (cause != Cause::kNone && !has_flushed(qp)) except(qp, cause);
  // Two FINs are not a clean close if they have cut work short.
  const Queue& requests = qp.queues[kSend];
  const bool is_busy = requests.completed != requests.posted || !lists().owed_reads.empty() ||
                       qp.claimed_elements != 0;
  end(qp, cause == Cause::kNone && is_busy ? Cause::kAborted : cause);
}

void Rdmap::start(Context& qp, u32 stream, const StreamNews::Start& terms) {
  if (qp.phase != Phase::kIdle || qp.queues[kReceive].stamp != terms.stamp ||
      qp.queues[kSend].stamp == 0) {
    return incidents.push(
        Incident::of_stream(stream, StreamEvent::kQpInErrorState, Cause::kAborted));
  }
  qp.stream = stream;
  qp.start = terms;
  const wire::MpaTerms& agreed = terms.terms;
  qp.phase = agreed.is_initiator ? Phase::kRunning : Phase::kListening;
  log(LogLevel::kDebug, object(), "starts with{}", describe(agreed));
  if (agreed.failure != Error::kNone) return terminate(qp, agreed.failure, Cause::kBadMpaFrame);
  if (agreed.is_initiator) send_rtr(qp);
  if (agreed.is_initiator || !agreed.peer_to_peer) tell(qp, StreamEvent::kHandshakeComplete);
}

/// The FIN follows what has been cut so far. The rest is flushed when the peer has closed too.
void Rdmap::close(Context& qp, Buffer last_words) {
  if (qp.phase == Phase::kClosing) return;
  qp.phase = Phase::kClosing;
  WorkPtr carrier = new_work(qp, kSend);
  carrier->stream = qp.stream;
  carrier->outgoing = std::move(last_words);
  carrier->ends_stream = true;
  work.push(std::move(carrier));
}

void Rdmap::end(Context& qp, Cause cause) {
  if (qp.phase == Phase::kAbsent || qp.phase == Phase::kError) return;
  qp.phase = Phase::kError;
  flush(qp);
  if (qp.stream != 0)
    tell(qp, StreamEvent::kQpInErrorState, qp.cause != Cause::kNone ? qp.cause : cause);
  qp.stream = 0;
}

void Rdmap::flush(Context& qp) {
  lists() = {};
  qp.has_request = false;
  qp.fault = hsi::RequesterStatus::kOk;
  if (Queue& queue = qp.queues[kSend]; queue.completed != queue.posted) {
    qp.cursor = queue.completed = queue.posted;
    complete_requests(qp, hsi::RequesterStatus::kFlushed);
  }
  Queue& queue = qp.queues[kReceive];
  if (qp.srq ? qp.claimed_elements == 0 : queue.completed == queue.posted) return;
  queue.completed = static_cast<u16>(queue.posted - 1);
  complete_receive_with(qp, hsi::ResponderStatus::kFlushed);
}

WorkPtr Rdmap::new_work(const Context& qp, Side side) {
  auto fresh = std::make_unique_for_overwrite<Work>();
  fresh->icid = icid(side);
  // No outstanding request is to blame for it, unless the caller names one.
  fresh->request = static_cast<u16>(qp.queues[kSend].completed - 1);
  fresh->stamp = qp.queues[side].stamp;
  return fresh;
}

void Rdmap::tell(const Context& qp, StreamEvent event, Cause cause) {
  incidents.push(Incident::of_stream(qp.stream, event, cause));
}

KeyUser Rdmap::key_user(const Context& qp) {
  return {qp.pd, qp.privileged, qp.queues[kReceive].stamp / 2};
}

void Rdmap::list_waits(std::vector<Wait>& waits) const {
  for (const auto& [number, qp] : lists_) {
    if (qp.requests_outstanding == 0 && qp.phase <= Phase::kRunning) continue;
    waits.push_back({fmt::format("is in the {} phase, with {} WQEs outstanding, {} of them sent, "
                                 "and {} Reads to answer",
                                 name_of(qp.phase), qp.requests_outstanding, qp.sent.size(),
                                 qp.owed_reads.size()),
                     {},
                     ObjectId{ObjectKind::kQp, hsi::qp_index_of(number)}});
  }
}

}  // namespace qedsim::nic
