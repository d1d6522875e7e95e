// The way of a request or a Read Response to the stream, and a request's completion.
#include "hal/hsi/request_traits.h"
#include "model/nic/iwarp/rdmap.h"

namespace qedsim::nic {
namespace {

using hsi::RequesterStatus;
using hsi::RequestType;

/// What the rate limiter is charged for all below DDP, as if on IPv4 and with timestamps.
constexpr u32 kLowerLayerBytes = wire::kFramingBytes + kSizeOf<wire::EthernetHeader> +
                                 kSizeOf<wire::Ipv4Header> + kSizeOf<wire::TcpHeader> +
                                 wire::kTcpTimestampBytes + kSizeOf<wire::FpduLength> +
                                 kSizeOf<wire::FpduCrc>;

/// Empty for what iWARP lacks.
std::optional<wire::RdmapOpcode> rdmap_opcode_of(const hsi::WqeControl& control) {
  using enum wire::RdmapOpcode;
  switch (control.type) {
    case RequestType::kSend: return control.solicited ? kSendSe : kSend;
    case RequestType::kSendWithInvalidate: return control.solicited ? kSendSeInv : kSendInv;
    case RequestType::kWrite: return kWrite;
    case RequestType::kRead: return kReadRequest;
    default: return std::nullopt;
  }
}

}  // namespace

bool Rdmap::needs_fetch(const Context& qp) {
  return qp.phase == Phase::kRunning && !qp.has_request && !qp.fetching &&
         qp.cursor != qp.queues[kSend].posted && qp.fault == RequesterStatus::kOk;
}

bool Rdmap::may_respond(const Context& qp) {
  return !lists().owed_reads.empty() && (qp.is_responding || qp.sender.is_between_messages());
}

bool Rdmap::may_serve_request(const Context& qp) {
  if (!qp.has_request || qp.fetching || qp.fault != RequesterStatus::kOk) return false;
  if (!qp.sender.is_between_messages()) return !qp.is_responding;
  const Lists& open = lists();
  if (open.refusal) return false;
  // Taking a key away is always fenced, since an earlier request may still be using it.
  const hsi::WqeControl& control = qp.request.head.control;
  if (control.invalidate_fence || control.type == RequestType::kLocalInvalidate ||
      control.type == RequestType::kBind) {
    if (!open.sent.empty()) return false;
  }
  if (control.read_fence && !open.own_reads.empty()) return false;
  return control.type != RequestType::kRead || open.own_reads.size() < qp.start.terms.ord;
}

/// It keeps a little more than TCP's window under way, so that TCP need not wait for a DMA.
bool Rdmap::wants_turn(const Context& qp) {
  if (qp.phase != Phase::kRunning) return false;
  const u64 limit = qp.progress.acknowledged + qp.progress.window + 2 * qp.start.max_ulpdu;
  return needs_fetch(qp) || (qp.sent < limit && (may_respond(qp) || may_serve_request(qp)));
}

bool Rdmap::on(Context& qp, const Turn& turn) {
  if (!wants_turn(qp)) return true;
  // Between messages, requests and responses take turns.
  const bool has_request = may_serve_request(qp);
  if (!needs_fetch(qp) && may_respond(qp) && !(has_request && qp.is_responding))
    return respond(qp, turn);
  if (has_request && !serve_request(qp, turn)) return false;
  if (needs_fetch(qp)) {
    // The scheduler has kept a place in the port for one fetch or one drain per turn.
    const Queue& queue = qp.queues[kSend];
    wqe_requests[kSend].push(
        {icid(kSend), queue.ring(), queue.position, qp.cursor, queue.posted, false});
    qp.fetching = report_.started_fetch = true;
  }
  return true;
}

bool Rdmap::on(Context& qp, const FetchedWqe& wqe) {
  qp.fetching = false;
  report_.ended_fetch = true;
  if (qp.phase == Phase::kRunning && wqe.stamp == qp.queues[kSend].stamp && wqe.index == qp.cursor)
    take_request(qp, wqe.bytes ? wqe.bytes.bytes() : ByteView());
  return true;
}

void Rdmap::take_request(Context& qp, ByteView wqe) {
  qp.fault = RequesterStatus::kLocalQpOperationError;
  if (const auto request = hsi::decode_send(wqe)) {
    const hsi::WqeControl& control = request->head.control;
    const bool is_read = control.type == RequestType::kRead;
    if (!rdmap_opcode_of(control) || request->sges.count > qp.max_sges ||
        (is_read && qp.start.terms.ord == 0) ||
        (control.read_invalidate && (!is_read || request->sges.count == 0))) {
      return;
    }
    qp.request = *request;
  } else if (const auto operation = hsi::decode_key_operation(wqe)) {
    qp.key_operation = *operation;
    qp.request.head = {.control = operation->control};
  } else {
    return;
  }
  qp.has_request = qp.request.head.length <= hsi::kMaxMessageBytes;
  qp.fault = qp.has_request ? RequesterStatus::kOk : RequesterStatus::kLocalLengthError;
  log(LogLevel::kDebug, object(), "WQE {}: {} of {} bytes", qp.cursor, name_of(qp.request.type()),
      qp.request.head.length);
  reached(platform::Milestone::kFetched, static_cast<u16>(qp.cursor + 1));
}

/// Returns false to be called again.
bool Rdmap::serve_request(Context& qp, const Turn& turn) {
  const hsi::SendRequest& request = qp.request;
  const hsi::WqeControl& control = request.head.control;
  if (hsi::is_key_operation(control.type)) return operate_on_key(qp);

  const bool is_read = control.type == RequestType::kRead;
  const KeyChecker::State state = keys.check(
      request.sges, is_read ? KeyAccess::kLocalWrite : KeyAccess::kLocalRead, key_user(qp));
  if (state == KeyChecker::State::kPending) return false;
  if (state == KeyChecker::State::kFailed) {
    qp.fault = RequesterStatus::kLocalProtectionError;
    return true;
  }
  if (control.dif_on_host && (!keys.has_dif() || control.is_inline)) {
    qp.fault = RequesterStatus::kLocalQpOperationError;
    return true;
  }

  qp.is_responding = false;
  if (is_read) {
    // The peer is told of the first SGE alone. The response is spread over all by its offset.
    const hsi::Sge sink = request.sges.count != 0 ? request.sges.entries[0] : hsi::Sge{};
    send_read(
        qp,
        {{sink.key, sink.address, request.head.length, request.remote.key, request.remote.address},
         request.sges,
         qp.cursor,
         control.read_invalidate},
        true);
    pass_request(qp, kUnanswered);
    return true;
  }
  const bool is_write = control.type == RequestType::kWrite;
  send_segment(qp,
               {*rdmap_opcode_of(control),
                request.head.length,
                {is_write ? request.remote.key : request.head.immediate, request.remote.address}},
               control.is_inline ? std::optional<ByteView>(request.inline_data) : std::nullopt,
               true);
  if (qp.sender.is_between_messages()) pass_request(qp, qp.sent);
  return !turn_goes_on(qp, turn);
}

bool Rdmap::operate_on_key(Context& qp) {
  const KeyChecker::State state = keys.change(qp.key_operation, key_user(qp));
  if (state == KeyChecker::State::kPending) return false;
  if (state == KeyChecker::State::kFailed) {
    qp.fault = RequesterStatus::kMemoryManagementError;
  } else if (qp.request.type() == RequestType::kFastRegister) {
    pass_request(qp, 0);
  } else {
    // The host may use the memory for something else as soon as it sees the completion.
    WorkPtr carrier = new_work(qp, kSend);
    carrier->ends_drain = true;
    work.push(std::move(carrier));
    qp.awaits_drain = qp.fetching = report_.started_fetch = true;
  }
  return true;
}

bool Rdmap::on(Context& qp, const Drained& /*drained*/) {
  qp.fetching = false;
  report_.ended_fetch = true;
  if (std::exchange(qp.awaits_drain, false) && !has_flushed(qp)) pass_request(qp, 0);
  return true;
}

/// The key is checked on every turn, since a region can be taken away in the middle of a message.
bool Rdmap::respond(Context& qp, const Turn& turn) {
  const wire::ReadRequest read = lists().owed_reads.front();
  const KeyChecker::State state =
      keys.check(hsi::SgeList::of({read.source_address, read.length, read.source_key}),
                 KeyAccess::kRemoteRead, key_user(qp));
  if (state == KeyChecker::State::kPending) return false;
  if (state == KeyChecker::State::kFailed) {
    terminate(qp, error_for(keys.verdict(), false), Cause::kRemoteProtection);
    return true;
  }
  qp.is_responding = true;
  send_segment(qp,
               {wire::RdmapOpcode::kReadResponse, read.length, {read.sink_key, read.sink_address}},
               std::nullopt, true);
  if (qp.sender.is_between_messages()) lists().owed_reads.pop_front();
  return !turn_goes_on(qp, turn);
}

bool Rdmap::turn_goes_on(const Context& qp, const Turn& turn) {
  if (qp.sender.is_between_messages() ||
      report_.window_bytes + qp.start.max_ulpdu > turn.window_bytes || !wants_turn(qp)) {
    return false;
  }
  wake_next();
  return true;
}

void Rdmap::send_read(Context& qp, const OwnRead& read, bool in_turn) {
  lists().own_reads.push_back(read);
  send_segment(qp, {wire::RdmapOpcode::kReadRequest, kSizeOf<wire::ReadRequest>},
               encode(read.request), in_turn);
  ++read_requests_;
}

/// Its keys mean nothing, but some devices refuse an STag of 0.
void Rdmap::send_rtr(Context& qp) {
  constexpr u32 kAnyKey = 1;
  const wire::Rtr type = qp.start.terms.rtr;
  if (type == wire::Rtr::kRead) {
    send_read(qp, {{.sink_key = kAnyKey, .source_key = kAnyKey}}, false);
  } else if (type != wire::Rtr::kNone) {
    const auto opcode =
        type == wire::Rtr::kSend ? wire::RdmapOpcode::kSend : wire::RdmapOpcode::kWrite;
    send_segment(qp, {opcode, 0, {kAnyKey}}, ByteView(), false);
  }
}

void Rdmap::send_segment(Context& qp, const transport::RdmapMessage& message,
                         std::optional<ByteView> at_hand, bool in_turn) {
  const auto [header, offset, length] =
      qp.sender.cut(message, qp.start.max_ulpdu, Scheduler::kTurnBytes);
  WorkPtr segment = new_work(qp, kSend);
  segment->stream = qp.stream;
  if (message.opcode != wire::RdmapOpcode::kReadResponse) segment->request = qp.cursor;
  segment->outgoing = Buffer(header.size() + length);
  segment->payload_offset = header.size();
  const ByteSpan payload = encode_ddp(segment->outgoing.bytes(), header);
  if (at_hand) {
    copy_bytes(at_hand->subspan(offset, length), payload.begin());
  } else {
    keys.slice(offset, length, segment->segments);
  }
  if (in_turn) {
    segment->window_bytes = std::max(length, Scheduler::kBlockBytes);
    report_.window_bytes += segment->window_bytes;
    report_.wire_bytes += segment->outgoing.size() + kLowerLayerBytes;
  }
  qp.sent += segment->outgoing.size();
  if (may_log(LogLevel::kTrace))
    log(LogLevel::kTrace, object(), "sends {}", *wire::describe_ddp({header, payload}));
  work.push(std::move(segment));

  hsi::Statistics& traffic = traffic_[qp.statistics_queue];
  ++traffic.sent_packets;
  if (!in_turn || message.opcode == wire::RdmapOpcode::kReadRequest) return;
  traffic.sent_bytes += length;
  ++data_packets_;
}

void Rdmap::pass_request(Context& qp, u64 end) {
  const hsi::WqeControl& control = qp.request.head.control;
  lists().sent.push_back({end, control.signalled || qp.signal_all});
  qp.queues[kSend].position += control.elements;
  qp.has_request = false;
  ++qp.cursor;
}

/// What any event may have made due: completions, in order, and then a fault that has waited.
void Rdmap::retire(Context& qp) {
  if (qp.phase != Phase::kRunning && qp.phase != Phase::kClosing) return;
  std::deque<Sent>& sent = lists().sent;
  u16& completed = qp.queues[kSend].completed;
  const u16 before = completed;
  bool signalled = false;
  for (; !sent.empty() && sent.front().end <= qp.progress.acknowledged; sent.pop_front()) {
    signalled = signalled || sent.front().signalled;
    ++completed;
  }
  if (completed != before) reached(platform::Milestone::kAcknowledged, completed);
  if (signalled) complete_requests(qp, RequesterStatus::kOk);
  if (qp.fault == RequesterStatus::kOk || !sent.empty()) return;

  const bool is_about_keys = qp.fault == RequesterStatus::kLocalProtectionError ||
                             qp.fault == RequesterStatus::kMemoryManagementError;
  fail_oldest_request(qp, qp.fault);
  terminate(qp, Error::kLocalCatastrophic,
            is_about_keys ? Cause::kLocalAccess : Cause::kCatastrophic);
}

/// Those before it are flushed, and the rest must be next. It does nothing if that WQE has
/// completed.
void Rdmap::fail_request(Context& qp, u16 wqe, RequesterStatus status) {
  Queue& queue = qp.queues[kSend];
  if (static_cast<u16>(wqe - queue.completed) >= static_cast<u16>(queue.posted - queue.completed))
    return;
  if (std::exchange(queue.completed, wqe) != wqe) complete_requests(qp, RequesterStatus::kFlushed);
  log(LogLevel::kWarning, object(), "WQE {} failed: {}", wqe, name_of(status));
  ++queue.completed;
  complete_requests(qp, status);
}

void Rdmap::fail_oldest_request(Context& qp, RequesterStatus status) {
  fail_request(qp, qp.queues[kSend].completed, status);
}

void Rdmap::complete_requests(const Context& qp, RequesterStatus status) {
  const Queue& queue = qp.queues[kSend];
  log(LogLevel::kDebug, object(), "{} WQEs complete: {}", queue.completed, name_of(status));
  WorkPtr carrier = new_work(qp, kSend);
  carrier->completion =
      Completion{.cq = queue.cq,
                 .icid = icid(kSend),
                 .cqe = hsi::RequesterCqe{
                     .sq_consumer = queue.completed, .qp_handle = queue.handle, .status = status}};
  work.push(std::move(carrier));
}

void Rdmap::reached(platform::Milestone milestone, u16 wqes_passed) {
  if (observer_ != nullptr) observer_->passed(icid(kSend), milestone, wqes_passed, local_time());
}

}  // namespace qedsim::nic
