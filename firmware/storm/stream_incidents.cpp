// What the data path reports about iWARP connections, and the events that the host gets for it.
#include "firmware/storm/storm.h"

namespace qedsim::storm {
namespace {

using hsi::IwarpCode;
using hsi::IwarpEvent;
using platform::StreamCause;

/// Returns nothing for a cause that the host has asked for itself.
std::optional<IwarpCode> exception_code_of(StreamCause cause) {
  switch (cause) {
    case StreamCause::kPeerClosed: return IwarpCode::kLlpClosed;
    case StreamCause::kReset: return IwarpCode::kLlpReset;
    case StreamCause::kTimedOut: return IwarpCode::kLlpTimeout;
    case StreamCause::kIrqFull: return IwarpCode::kIrqFull;
    case StreamCause::kRqEmpty: return IwarpCode::kRqEmpty;
    case StreamCause::kRemoteProtection: return IwarpCode::kRemoteProtectionError;
    case StreamCause::kRemoteOperation: return IwarpCode::kRemoteOperationError;
    case StreamCause::kLocalAccess: return IwarpCode::kLocalAccessError;
    case StreamCause::kCatastrophic: return IwarpCode::kLocalCatastrophic;
    case StreamCause::kCqOverflow: return IwarpCode::kCqOverflow;
    case StreamCause::kTerminateReceived: return IwarpCode::kTerminateReceived;
    default: return std::nullopt;
  }
}

}  // namespace

Handler Storm::on_stream_incident(const platform::Incident& incident) {
  using enum platform::StreamEvent;
  const Connection& connection = connections_.at(incident.stream);
  switch (incident.stream_event) {
    case kEnded:
    case kQpFailed: return on_stream_end(incident);
    case kException:
      if (connection.state != Connection::State::kEstablished) break;
      return on_exception(incident);
    default:
      // The host hears nothing more of a failing handshake, until its stream has ended.
      if (connection.failure) break;
      return incident.stream_event == kMpaFrameArrived ? on_mpa_frame(incident)
                                                       : on_handshake_progress(incident);
  }
  return refuse(kOk);
}

Handler Storm::on_handshake_progress(platform::Incident incident) {
  Connection& connection = connections_.at(incident.stream);
  if (incident.stream_event == platform::StreamEvent::kConnected) {
    connection.state = Connection::State::kAwaitingOffload;
    co_await announce_iwarp(IwarpEvent::kConnectComplete, connection.reports.handle);
  } else {
    connection.state = Connection::State::kEstablished;
    co_await write_connection_output(connection);
    co_await announce_iwarp(IwarpEvent::kMpaHandshakeComplete, connection.reports.handle);
  }
  co_return kOk;
}

Handler Storm::on_mpa_frame(platform::Incident incident) {
  Connection& connection = connections_.at(incident.stream);
  const std::optional<std::vector<u8>> incoming = connection.take_frame(incident.frame.bytes());
  if (!incoming) {
    co_await order_abort(incident.stream);
    co_return kOk;
  }
  if (!incoming->empty()) co_await chip_.write(connection.reports.incoming.address, *incoming);
  if (connection.state == Connection::State::kConcluding) {
    co_await order_mpa_step(incident.stream);
  } else {
    const IwarpEvent event =
        connection.is_active ? IwarpEvent::kEnhancedMpaReplyArrived : IwarpEvent::kConnectComplete;
    co_await write_connection_output(connection);
    co_await announce_iwarp(event, connection.reports.handle);
  }
  co_return kOk;
}

Handler Storm::on_exception(platform::Incident incident) {
  const std::optional<IwarpCode> code = exception_code_of(incident.cause);
  if (!code) co_return kOk;
  co_await order_half(Verb::kFence, 0);  // The QP's flushed CQEs come before the event.
  const u64 handle = connections_.at(incident.stream).reports.handle;
  co_await announce_iwarp(IwarpEvent::kExceptionDetected, handle, *code);
  co_return kOk;
}

Handler Storm::on_stream_end(platform::Incident incident) {
  Connection& connection = connections_.at(incident.stream);
  if (incident.stream_event == platform::StreamEvent::kQpFailed) {
    iwarp_qp(connection.cid)->has_failed = connection.output.x_qp_has_failed = true;
    co_await order_abort(incident.stream);
    co_await order_half(Verb::kFence, 0);  // The QP's flushed CQEs come before the event.
  }
  connection.fail(incident.cause);
  connection.has_ended = true;
  connection.has_closed_cleanly = incident.cause == StreamCause::kNone;
  // While Linux's driver owes MPA_OFFLOAD, it has no user to give an event to, and it will use the
  // connection's cid once more.
  if (connection.state != Connection::State::kAwaitingOffload || connection.reports_every_end)
    co_await report_end(incident.stream);
  co_return kOk;
}

/// Gives the host the connection's last event, and forgets the connection.
Handler Storm::report_end(StreamId stream) {
  Connection& connection = connections_.at(stream);
  IwarpEvent event = IwarpEvent::kMpaHandshakeComplete;
  IwarpCode code = *connection.failure;
  if (connection.state == Connection::State::kEstablished) {
    event = IwarpEvent::kQpInErrorState;
    code = connection.has_closed_cleanly ? IwarpCode::kGoodClose : IwarpCode::kBadClose;
  } else if (connection.state == Connection::State::kConnecting) {
    event = IwarpEvent::kConnectComplete;
  } else {
    // Linux's driver reads the reply's IRD and ORD even if no reply has come.
    const std::vector<u8> depths = connection.incoming_bytes_of({});
    if (connection.output.incoming_bytes < depths.size() &&
        depths.size() <= connection.reports.incoming.length) {
      connection.output.incoming_bytes = static_cast<u16>(depths.size());
      co_await chip_.write(connection.reports.incoming.address, depths);
    }
    co_await write_connection_output(connection);
  }
  co_await announce_iwarp(event, connection.reports.handle, code);
  if (!connection.is_joined) co_await announce_iwarp(IwarpEvent::kCidCleaned, connection.cid);
  streams_by_cid_.erase(connection.cid);
  connections_.erase(stream);
  co_return kOk;
}

Chip::Awaited Storm::write_connection_output(const Connection& connection) {
  hsi::ConnectionOutput output = connection.output;
  output.x_ird = connection.step.terms.ird;
  output.x_ord = connection.step.terms.ord;
  return chip_.write(connection.reports.output_address, output);
}

Chip::Awaited Storm::announce_iwarp(IwarpEvent event, u64 data, IwarpCode code) {
  return chip_.announce(hsi::event_of(event, data, code));
}

}  // namespace qedsim::storm
