// How requests and Read Responses become DDP segments, and how TCP's ACKs complete requests.
#include "hal/hsi/request_traits.h"
#include "hal/wire/net/traffic.h"
#include "model/nic/iwarp/rdmap.h"

namespace qedsim::nic {
namespace {

using hsi::RequesterStatus;
using hsi::RequestType;

/// The bytes that the rate limiter is charged for the layers below DDP, assuming IPv4 and
/// timestamps.
constexpr u32 kLowerLayerBytes = wire::kFramingBytes + kSizeOf<wire::EthernetHeader> +
                                 kSizeOf<wire::Ipv4Header> + kSizeOf<wire::TcpHeader> +
                                 wire::kTcpTimestampBytes + kSizeOf<wire::FpduLength> +
                                 kSizeOf<wire::FpduCrc>;

/// Empty for a request that iWARP does not have.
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

transport::Priorities Rdmap::priority() const {
  return transport::bit_of(wire::priority_of(qp_->start.traffic_class));
}

bool Rdmap::may_respond() const {
  return !on_chip_->owed_reads.empty() && (qp_->is_responding || qp_->sender.is_between_messages());
}

bool Rdmap::may_serve_request() const {
  if (!qp_->sender.is_between_messages()) return !qp_->is_responding && !sq.has_fault();
  return !on_chip_->refusal &&
         sq.may_serve(static_cast<u32>(on_chip_->own_reads.size()), qp_->start.terms.ord);
}

/// A QP keeps a little more than TCP's window in flight, so that TCP need not wait for a DMA.
bool Rdmap::wants_turn() {
  if (!is_sending()) return false;
  const u64 limit = qp_->progress.acknowledged + qp_->progress.window + 2 * qp_->start.max_ulpdu;
  return sq.needs_fetch() || (qp_->sent < limit && (may_respond() || may_serve_request()));
}

Progress Rdmap::on(const Turn& turn) {
  if (!wants_turn()) return Progress::kDone;
  // Between messages, requests and responses take turns.
  const bool is_for_requests = sq.needs_fetch() || (qp_->is_responding && may_serve_request());
  return may_respond() && !is_for_requests ? respond(turn) : sq.take_turn(turn);
}

bool Rdmap::accept_request() {
  const hsi::WqeControl& control = sq.request().head.control;
  if (control.type == RequestType::kRead) return qp_->start.terms.ord != 0;
  return hsi::is_key_operation(control.type) || rdmap_opcode_of(control);
}

Progress Rdmap::send_request(const Turn& turn) {
  const hsi::SendRequest& request = sq.request();
  const hsi::WqeControl& control = request.head.control;
  qp_->is_responding = false;
  if (control.type == RequestType::kRead) {
    // The Read Request names only the first SGE. The response is scattered over all by its offset.
    const hsi::Sge first = request.sges.count != 0 ? request.sges.entries[0] : hsi::Sge{};
    send_read({{first.key, first.address, request.head.length, request.remote.key,
                request.remote.address},
               sq.sink()});
    put_in_flight(kUnanswered);
    return Progress::kDone;
  }
  const u32 key = control.type == RequestType::kWrite ? request.remote.key : request.head.immediate;
  send_segment({*rdmap_opcode_of(control), request.head.length, {key, request.remote.address}},
               control.is_inline ? std::optional<ByteView>(request.inline_data) : std::nullopt,
               true);
  if (qp_->sender.is_between_messages()) put_in_flight(qp_->sent);
  return continue_message(turn);
}

/// The key is checked on every turn, since a region can be taken away in the middle of a message.
Progress Rdmap::respond(const Turn& turn) {
  const wire::ReadRequest read = on_chip_->owed_reads.front();
  const KeyChecker::State state =
      keys.check(hsi::SgeList::of({read.source_address, read.length, read.source_key}),
                 KeyAccess::kRemoteRead, rq.key_user());
  if (state == KeyChecker::State::kPending) return Progress::kBlocked;
  if (state == KeyChecker::State::kFailed) {
    terminate(error_for(keys.verdict(), false), Cause::kRemoteProtection);
    return Progress::kDone;
  }
  qp_->is_responding = true;
  send_segment({wire::RdmapOpcode::kReadResponse, read.length, {read.sink_key, read.sink_address}},
               std::nullopt, true);
  if (qp_->sender.is_between_messages()) on_chip_->owed_reads.pop_front();
  return continue_message(turn);
}

Progress Rdmap::continue_message(const Turn& turn) {
  const bool goes_on =
      !qp_->sender.is_between_messages() && has_room(turn, qp_->start.max_ulpdu) && wants_turn();
  return goes_on ? continue_next_cycle() : Progress::kDone;
}

void Rdmap::send_read(const OwnRead& read) {
  on_chip_->own_reads.push_back(read);
  send_segment({wire::RdmapOpcode::kReadRequest, kSizeOf<wire::ReadRequest>}, encode(read.request),
               read.sink.has_value());
  ++read_requests_;
}

/// The keys of a ready-to-receive message mean nothing, but some devices refuse an STag of 0.
void Rdmap::send_rtr() {
  constexpr u32 kAnyKey = 1;
  const wire::Rtr type = qp_->start.terms.rtr;
  if (type == wire::Rtr::kRead) {
    send_read({{.sink_key = kAnyKey, .source_key = kAnyKey}});
  } else if (type != wire::Rtr::kNone) {
    const auto opcode =
        type == wire::Rtr::kSend ? wire::RdmapOpcode::kSend : wire::RdmapOpcode::kWrite;
    send_segment({opcode, 0, {kAnyKey}}, ByteView(), false);
  }
}

void Rdmap::send_segment(const transport::RdmapMessage& message,
                         std::optional<ByteView> inline_data, bool in_turn) {
  const auto [header, offset, length] =
      qp_->sender.cut(message, qp_->start.max_ulpdu, Scheduler::kTurnBytes);
  auto segment = std::make_unique_for_overwrite<Packet>();
  segment->destination = Packet::ToStream{qp_->stream, false};
  segment->bytes = Buffer(header.size() + length);
  segment->payload_offset = header.size();
  const ByteSpan payload = encode_ddp(segment->bytes.bytes(), header);
  if (inline_data) {
    copy_bytes(inline_data->subspan(offset, length), payload.begin());
  } else {
    keys.slice(offset, length, segment->segments);
  }
  if (in_turn)
    segment->window_bytes = charge_turn(length, segment->bytes.size() + kLowerLayerBytes);
  qp_->sent += segment->bytes.size();
  if (may_log(LogLevel::kTrace))
    log(LogLevel::kTrace, object(), "sends {}", *wire::describe_ddp({header, payload}));
  if (message.opcode == wire::RdmapOpcode::kTerminate) {
    // It must carry TCP's ACK of all that was accepted, or the peer would blame an earlier request.
    send(sq.origin(no_request()), std::move(segment), Barrier::kWritesLanded);
  } else if (message.opcode != wire::RdmapOpcode::kReadResponse) {
    sq.send(sq.state().cursor(), std::move(segment));
  } else {
    // A Read must see what the Writes before it have placed.
    send(sq.origin(no_request()), std::move(segment),
         offset == 0 ? std::optional(Barrier::kWritesIssued) : std::nullopt);
  }

  ++traffic().sent_packets;
  if (!in_turn || message.opcode == wire::RdmapOpcode::kReadRequest) return;
  traffic().sent_bytes += length;
  ++data_packets_;
}

/// TCP does the resending, so a request is put in flight only once its last segment has been built.
void Rdmap::put_in_flight(u64 end) {
  on_chip_->complete_at.push_back(end);
  sq.state().begin(sq.shape());
  sq.state().advance(sq.shape());
  sq.forget_request();
}

/// Completes requests in order, and then reports a fault that has waited for them.
void Rdmap::complete_acknowledged() {
  if (qp_->phase != Phase::kRunning && qp_->phase != Phase::kClosing) return;
  std::deque<u64>& ends = on_chip_->complete_at;
  for (; !ends.empty() && ends.front() <= qp_->progress.acknowledged; ends.pop_front())
    sq.state().complete_oldest();
  sq.report_completions();

  const RequesterStatus fault = sq.due_fault();
  if (fault == RequesterStatus::kOk) return;
  const bool is_about_keys = fault == RequesterStatus::kLocalProtectionError ||
                             fault == RequesterStatus::kMemoryManagementError;
  sq.fail_oldest(fault);
  terminate(Error::kLocalCatastrophic, is_about_keys ? Cause::kLocalAccess : Cause::kCatastrophic);
}

}  // namespace qedsim::nic
