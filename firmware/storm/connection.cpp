#include "firmware/storm/connection.h"

namespace qedsim::storm {

using hsi::IwarpCode;
using Then = platform::MpaStep::Then;

Connection::Connection(u32 tcp_cid, const hsi::TcpOffloadData& data)
    : cid(tcp_cid),
      is_active(data.side == hsi::TcpSide::kActive),
      reports(data.reports),
      reports_every_end(data.x_reports_every_end),
      window_scale(data.window_scale),
      newest_revision(static_cast<u8>(data.mode)) {
  step.traffic_class = data.tcp.traffic_class;
}

bool Connection::suits(const hsi::MpaOffloadData& data) const {
  if (is_active != (data.side == hsi::TcpSide::kActive)) return false;
  return is_active || data.mode == hsi::MpaMode::kBasic || request.depths.has_value();
}

/// The IRD, ORD and RTR types in the outgoing buffer are the host's, and are sent as they are.
wire::MpaFrame Connection::offload(const hsi::MpaOffloadData& data, ByteView outgoing) {
  reports = data.reports;
  if (data.x_sets_traffic_class) step.traffic_class = data.x_traffic_class;
  step.receive_window = std::min(u32{data.receive_window} << window_scale, hsi::kMaxTcpWindow);
  step.shared_queue_address = data.shared_queue_address;
  step.statistics_queue = data.statistics_queue;

  std::optional<wire::MpaDepths> depths;
  if (data.mode == hsi::MpaMode::kEnhanced) take(outgoing, depths.emplace());
  wire::MpaOffer own{.revision = static_cast<u8>(data.mode),
                     .crc = data.crc,
                     .markers = data.x_markers,
                     .peer_to_peer = depths && depths->peer_to_peer,
                     .rtr_types = data.rtr_types,
                     .ird = static_cast<u8>(data.ird),
                     .ord = static_cast<u8>(data.ord)};
  wire::MpaFrame frame;
  if (is_active) {
    offer = own;
    frame = wire::mpa_request_for(own);
    step.terms = {.ird = own.ird, .ord = own.ord};
    step.then = Then::kAwaitReply;
  } else {
    // A request of revision 2 that is not enhanced gets a reply of the same kind.
    if (!request.depths) own.revision = newest_revision;
    const wire::MpaAnswer answer = wire::answer_mpa_request(own, request);
    frame = answer.reply;
    frame.rejected = data.rejects;
    step.terms = answer.terms;
    step.terms.peer_to_peer = own.peer_to_peer;
    step.terms.accepted_rtr_types = depths ? wire::rtr_types_in(*depths) : 0;
    step.then = data.rejects ? Then::kClose : Then::kStart;
  }
  // Linux's driver can handle no other code for a connection that it has rejected.
  if (data.rejects) failure = IwarpCode::kMpaRejected;
  state = is_active ? State::kAwaitingReply : State::kConcluding;
  frame.depths = depths;
  frame.private_data.assign(outgoing.begin(), outgoing.end());
  return frame;
}

std::optional<std::vector<u8>> Connection::take_frame(ByteView bytes) {
  const std::optional<wire::MpaFrame> frame = wire::parse_mpa_frame(bytes);
  const State due = is_active ? State::kAwaitingReply : State::kConnecting;
  if (!frame || frame->is_reply != is_active || state != due) {
    fail(IwarpCode::kMpaInvalidPacket);
    return std::nullopt;
  }
  // An end that runs revision 1 must close on an enhanced frame (RFC 6581, 10).
  const u8 newest = is_active ? offer.revision : frame->depths ? newest_revision : u8{2};
  if (frame->revision == 0 || frame->revision > newest) {
    fail(IwarpCode::kMpaUnsupportedRevision);
    return std::nullopt;
  }
  std::vector<u8> incoming = incoming_bytes_of(*frame);
  if (incoming.size() > reports.incoming.length) {
    fail(IwarpCode::kMpaInvalidPacket);
    return std::nullopt;
  }

  output.incoming_bytes = static_cast<u16>(incoming.size());
  if (is_active) {
    conclude(*frame);
  } else {
    request = *frame;
    output.mode_or_rtr =
        static_cast<u8>(frame->depths ? hsi::MpaMode::kEnhanced : hsi::MpaMode::kBasic);
    state = State::kAwaitingOffload;
  }
  return incoming;
}

std::vector<u8> Connection::incoming_bytes_of(const wire::MpaFrame& frame) const {
  std::vector<u8> bytes;
  if (frame.depths || offer.revision == 2) {
    const auto depths =
        encode(frame.depths.value_or(wire::MpaDepths{.ird = offer.ord, .ord = offer.ird}));
    bytes.assign(depths.begin(), depths.end());
  }
  std::ranges::copy(frame.private_data, std::back_inserter(bytes));
  return bytes;
}

void Connection::conclude(const wire::MpaFrame& reply) {
  state = State::kConcluding;
  if (reply.rejected) {
    step.then = Then::kClose;
    return fail(IwarpCode::kMpaRejected);
  }
  step.then = Then::kStart;
  step.terms = wire::conclude_mpa(offer, reply, hsi::kMaxIwarpReads);
  output.mode_or_rtr = static_cast<u8>(step.terms.rtr);
  // With a failure the QP is started all the same, because it is the QP that sends the Terminate.
  if (step.terms.failure == wire::StreamError::kInsufficientIrd) {
    fail(IwarpCode::kMpaInsufficientIrd);
  } else if (step.terms.failure != wire::StreamError::kNone) {
    fail(IwarpCode::kMpaRtrMismatch);
  } else if (reply.revision == 2) {
    state = State::kAwaitingRtrRamrod;
  }
}

void Connection::fail(platform::StreamCause cause) {
  using enum platform::StreamCause;
  const bool in_tcp = state == State::kConnecting;
  switch (cause) {
    case kNone:
    case kPeerClosed: return fail(in_tcp ? IwarpCode::kTcpReset : IwarpCode::kMpaFin);
    case kReset: return fail(in_tcp ? IwarpCode::kTcpReset : IwarpCode::kMpaReset);
    case kTimedOut: return fail(in_tcp ? IwarpCode::kTcpTimeout : IwarpCode::kMpaTimeout);
    case kAborted: return fail(IwarpCode::kMpaLocalError);
    case kTerminateReceived: return fail(IwarpCode::kMpaTerminate);
    default: return fail(IwarpCode::kMpaInvalidPacket);
  }
}

}  // namespace qedsim::storm
