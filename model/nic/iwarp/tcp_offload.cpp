#include "model/nic/iwarp/tcp_offload.h"

namespace qedsim::nic {
namespace {

using transport::TcpFailure;
using transport::TcpState;

/// The receive window and the initial window are the vendor's, and the times suit a data centre.
/// Keep-alive is on because nothing else ends a Read whose peer dies after acknowledging the
/// request.
constexpr transport::TcpSettings kOffloadDefaults{.receive_window = 200_KiB,
                                                  .initial_window = 4,
                                                  .keeps_records = true,
                                                  .awaits_confirmation = true,
                                                  .ack_delay = 0s,
                                                  .initial_rto = 3ms,
                                                  .min_rto = 1ms,
                                                  .max_rto = 1s,
                                                  .syn_retries = 10,
                                                  .keep_alive = 10s,
                                                  .keep_alive_interval = 1s,
                                                  .keep_alive_probes = 5,
                                                  .time_wait = 1s};

/// For a driver that asks for delayed ACKs, where the scenario names no delay.
constexpr Time kDefaultAckDelay = 200us;

platform::StreamCause cause_of(TcpFailure failure) {
  switch (failure) {
    case TcpFailure::kNone: return platform::StreamCause::kNone;
    case TcpFailure::kTimedOut: return platform::StreamCause::kTimedOut;
    case TcpFailure::kAborted: return platform::StreamCause::kAborted;
    default: return platform::StreamCause::kReset;
  }
}

/// A connection takes no payload from a SYN, and its headers alone fit any buffer for SYNs.
wire::Frame headers_of(const wire::TcpPath& path, wire::TcpSegment syn) {
  syn.payload = {};
  return wire::build_tcp(path, syn);
}

}  // namespace

TcpOffload::Params::Params(ParamGroup* parent, std::string_view name)
    : TcpParams(parent, name, kOffloadDefaults) {}

TcpOffload::TcpOffload(const sc_core::sc_module_name& name, ClockDomain& domain,
                       const Params& params)
    : Block(name, domain), params_(params) {}

bool TcpOffload::Connection::has_ended() const {
  return tcp.state() == TcpState::kClosed ||
         (tcp.state() == TcpState::kTimeWait && tcp.unconfirmed() == 0);
}

bool TcpOffload::Connection::has_report() const {
  if (reported_ended) return false;
  return has_ended() || tcp.readable() != 0 || resent.size != 0 ||
         tcp.peer_has_closed() != reported_peer_closed ||
         (tcp.has_connected() && progress != StreamProgress{tcp.acknowledged(), tcp.send_window()});
}

TcpOffload::Tuple TcpOffload::tuple_of(const wire::TcpPath& outward) {
  return {outward.destination, outward.source, outward.destination_port, outward.source_port,
          outward.vlan};
}

template <class Change>
void TcpOffload::update(StreamId stream, const Change& change) {
  const auto found = connections_.find(stream);
  if (found == connections_.end()) return;
  change(found->second);
  settle(stream, found->second);
}

void TcpOffload::step(Cycle now) {
  if (!controls.empty() && replies.has_credit()) handle_order(controls.pop());
  // None is left waiting, because a Terminate that follows them must acknowledge them all.
  for (Input<Confirmation>& source : placed) {
    while (!source.empty()) {
      const Confirmation done = source.pop();
      update(done.stream, [&](Connection& connection) {
        connection.tcp.confirm(done.bytes);
        connection.confirmed += done.bytes;
        connection.resent = {};
      });
    }
  }
  // Received data is reported before more is taken, so a slow host backpressures the parser.
  if (!in.empty() && reporting_.empty() && to_ll2.has_credit()) receive(in.pop());
  if (timers_.next() <= now) {
    const StreamId stream = timers_.next_key();
    update(stream, [&](Connection& connection) {
      timers_.set(stream, connection.timer, kNever);
      connection.tcp.expire(local_time());
    });
  }
  if (!reporting_.empty() && reports.has_credit()) send_report();
  send();

  if (!reporting_.empty() && reports.has_credit()) wake_next();
  wake_at(timers_.take_alarm(now));
}

void TcpOffload::settle(StreamId stream, Connection& connection) {
  const transport::TcpConnection& tcp = connection.tcp;
  if (tcp.has_output() && !std::exchange(connection.is_sending, true)) sending_.push(stream);
  if (connection.has_report() && !std::exchange(connection.is_reporting, true))
    reporting_.push(stream);
  // If the deadline has only moved later, the timer is left to expire early and is set again then.
  if (const Time due = tcp.next_deadline(); due != kForever) {
    const Cycle cycle = std::max(clock().cycle_at(due), now() + 1);
    if (cycle < connection.timer) timers_.set(stream, connection.timer, cycle);
  }
  if (tcp.state() != TcpState::kClosed) return;

  const auto entry = streams_.find(tuple_of(tcp.path()));
  if (entry != streams_.end() && entry->second == stream) streams_.erase(entry);
  if (connection.is_sending || connection.is_reporting) return;
  timers_.set(stream, connection.timer, kNever);
  connections_.erase(stream);
}

void TcpOffload::handle_order(const platform::control::Stream& order) {
  using Verb = platform::control::Stream::Verb;
  if (order.verb == Verb::kOpen) return open(order);
  if (order.verb == Verb::kNegotiate) {
    return update(order.stream, [&](Connection& connection) {
      connection.tcp.set_traffic_class(order.mpa.traffic_class);
      connection.tcp.widen_window(order.mpa.receive_window);
      if (order.frame) connection.tcp.write(transport::Slice::of(order.frame), local_time());
      if (order.mpa.then == platform::MpaStep::Then::kClose) connection.tcp.shutdown(local_time());
    });
  }
  if (order.verb == Verb::kAbort)
    return update(order.stream, [](Connection& connection) { connection.tcp.abort(); });

  hsi::Statistics totals = order.statistics;
  totals.fast_retransmits = *counters_.fast_retransmits - statistics_before_.fast_retransmits;
  totals.slow_starts = *counters_.timeouts - statistics_before_.slow_starts;
  totals.retransmit_events = static_cast<u32>(totals.fast_retransmits + totals.slow_starts);
  if (order.verb == Verb::kReset) {
    statistics_before_ += totals;
    connections_.clear();
    streams_.clear();
    sending_ = reporting_ = {};
    timers_ = {};
  }
  replies.push({.output = {.statistics = totals}});
}

void TcpOffload::open(const platform::control::Stream& order) {
  const platform::TcpOpening& data = order.tcp;
  transport::TcpSettings settings = params_.settings();
  settings.mss = data.mss;
  settings.receive_window = data.receive_window;
  if (data.out_of_order_buffers != 0) settings.out_of_order_buffers = data.out_of_order_buffers;
  settings.timestamps = data.timestamps;
  if (!data.delayed_ack || settings.ack_delay == Time{})
    settings.ack_delay = data.delayed_ack ? kDefaultAckDelay : Time{};

  // The firmware has checked that the segment, if there is one, is a SYN.
  const auto syn = order.frame ? wire::parse_tcp(order.frame.bytes()) : std::nullopt;
  const u32 sequence = params_.initial_sequence_for(data.path, local_time());
  const auto [entry, is_new] =
      syn ? connections_.try_emplace(order.stream, settings, data.path, sequence,
                                     std::ref(counters_), *syn, local_time())
          : connections_.try_emplace(order.stream, settings, data.path, sequence,
                                     std::ref(counters_));
  if (!is_new) return;
  ++opened_;
  // The host has given the addresses to a new connection, so an old one cannot keep them.
  if (const auto old = streams_.find(tuple_of(data.path)); old != streams_.end())
    update(old->second, [](Connection& connection) { connection.tcp.abort(); });
  streams_[tuple_of(data.path)] = order.stream;
  settle(order.stream, entry->second);
}

void TcpOffload::receive(TcpArrival arrival) {
  if (!wire::transport_checksum_ok(arrival.network)) return ++dropped_checksum_;
  const auto segment = wire::parse_tcp(arrival.network.payload);
  if (!segment) return ++dropped_malformed_;

  const bool is_syn = segment->type() == wire::TcpType::kTcpSyn;
  const wire::TcpPath path = wire::tcp_path_of(arrival.link, arrival.network, segment->header);
  const auto stream = streams_.find(tuple_of(path.reversed()));
  if (stream == streams_.end() || (is_syn && connections_.at(stream->second).has_ended())) {
    if (is_syn && arrival.frame.size() > hsi::kMaxSynBytes)
      arrival.frame = headers_of(path, *segment);
    return to_ll2.push({.frame = std::move(arrival.frame), .is_syn = is_syn});
  }
  update(stream->second, [&](Connection& connection) {
    if (connection.tcp.repeats_unconfirmed(*segment))
      connection.resent = transport::Slice::of(arrival.frame, segment->payload);
    connection.tcp.receive(*segment, arrival.frame, local_time());
  });
}

void TcpOffload::send_report() {
  const StreamId stream = reporting_.pop();
  update(stream, [&](Connection& connection) {
    transport::TcpConnection& tcp = connection.tcp;
    connection.is_reporting = false;
    TcpReport report{stream};
    if (tcp.has_connected()) {
      // The peer's window never has to cut an FPDU that is at most half its size.
      if (!std::exchange(connection.reported_connected, true))
        report.connected_mss = std::min(tcp.mss(), tcp.largest_peer_window() / 2);
      const StreamProgress progress{tcp.acknowledged(), tcp.send_window()};
      if (std::exchange(connection.progress, progress) != progress) report.progress = progress;
      window_ = static_cast<u32>(progress.window);
    }
    report.resent = std::exchange(connection.resent, {});
    report.resent_at = connection.confirmed;
    if (tcp.readable() != 0) report.data = tcp.read();
    if (tcp.readable() == 0) {
      report.peer_closed =
          tcp.peer_has_closed() && !std::exchange(connection.reported_peer_closed, true);
      connection.reported_ended = connection.has_ended();
      if (connection.reported_ended) report.ended = cause_of(tcp.failure());
    }
    reports.push(std::move(report));
  });
}

void TcpOffload::send() {
  if (sending_.empty() && writes.empty() && from_ll2.empty()) return;
  if (now() < sending_until_) return wake_at(sending_until_);
  if (!out.has_credit() || !loopback.has_credit()) return;
  if (!from_ll2.empty()) return send_raw();

  // An FPDU is taken only when the wire has room, so that the wire holds the scheduler back.
  if (!writes.empty() && controls.empty()) {
    TcpWrite write = writes.pop();
    update(write.stream, [&](Connection& connection) {
      if (write.bytes) connection.tcp.write(transport::Slice::of(write.bytes), local_time());
      if (write.wants_again) connection.tcp.ask_again(*write.wants_again);
      if (write.closes) connection.tcp.shutdown(local_time());
    });
  }
  if (sending_.empty()) return;
  update(sending_.pop(), [&](Connection& connection) {
    connection.is_sending = false;
    const wire::TcpPath& path = connection.tcp.path();
    if (connection.tcp.has_output())
      transmit(connection.tcp.take_output(local_time()), path.destination_mac == path.source_mac);
  });
  if (!sending_.empty()) wake_at(std::max(sending_until_, now() + 1));
}

void TcpOffload::send_raw() {
  if (!from_ll2.front().is_declined_syn) {
    RawFrame raw = from_ll2.pop();
    transmit(std::move(raw.frame), raw.loops_back);
  } else if (to_ll2.has_credit()) {
    to_ll2.push({from_ll2.pop().frame});
  } else {
    return;
  }
  wake_next();
}

void TcpOffload::transmit(wire::Frame frame, bool loops_back) {
  sending_until_ = now() + clock().beats(frame.size());
  (loops_back ? loopback : out).push(std::move(frame), sending_until_);
}

void TcpOffload::list_waits(std::vector<Wait>& waits) const {
  for (const auto& [stream, connection] : connections_) {
    const transport::TcpConnection& tcp = connection.tcp;
    const u64 unacknowledged = tcp.written() - tcp.acknowledged();
    if (connection.has_ended() || (tcp.has_connected() && unacknowledged == 0)) continue;
    waits.push_back(
        {fmt::format("has a connection to {} port {} in {}, with {} bytes unacknowledged",
                     wire::to_string(tcp.path().destination), tcp.path().destination_port,
                     name_of(tcp.state()), unacknowledged)});
  }
}

std::optional<StreamId> TcpOffload::stream_on(const wire::TcpPath& path) const {
  auto found = streams_.find(tuple_of(path));
  if (found == streams_.end()) found = streams_.find(tuple_of(path.reversed()));
  return found != streams_.end() ? std::optional(found->second) : std::nullopt;
}

/// Shows the connection that is next to send.
void TcpOffload::show_state(Fields& field) const {
  show_wait(field, sending_.empty() ? WaitsFor::kNothing : WaitsFor::kWire);
  field("stream", sending_.empty() ? StreamId::kNone : sending_.front());
  field("count", sending_.size());
}

}  // namespace qedsim::nic
