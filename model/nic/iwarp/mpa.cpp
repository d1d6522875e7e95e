#include "model/nic/iwarp/mpa.h"

namespace qedsim::nic {

using platform::Incident;
using platform::StreamCause;
using platform::StreamEvent;

Mpa::Mpa(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params)
    : Block(name, domain), params_(params) {}

void Mpa::step(Cycle now) {
  send();
  const bool has_expiry = std::min(timers_.next(), resend_timers_.next()) <= now;
  if (!has_expiry) {
    wake_at(timers_.take_alarm(now));
    wake_at(resend_timers_.take_alarm(now));
  }
  if (!current_report_ && !has_expiry && controls.empty() && reports.empty()) return;
  if (now < receiving_until_) return wake_at(receiving_until_);
  if (!outputs_ready()) return;

  if (!current_report_ && !controls.empty()) {
    handle_order(controls.pop());
  } else if (!current_report_ && resend_timers_.next() <= now) {
    give_up_resend(resend_timers_.next_key());
  } else if (!current_report_ && has_expiry) {
    abort(timers_.next_key(), StreamCause::kTimedOut);
  } else {
    receive();
  }
  wake_at(std::max(receiving_until_, now + 1));
}

bool Mpa::outputs_ready() {
  return updates.has_credit(2) && incidents.has_credit(3) && tcp_controls.has_credit() &&
         consumed.has_credit();
}

void Mpa::set_timer(StreamId number, Stream& stream, bool runs) {
  timers_.set(number, stream.timer, runs ? now() + clock().cycle_at(*params_.timeout) : kNever);
}

void Mpa::handle_order(platform::control::Stream order) {
  using Verb = platform::control::Stream::Verb;
  const auto stream = streams_.find(order.stream);
  switch (order.verb) {
    case Verb::kOpen: {
      const wire::TcpPath& path = order.tcp.path;
      streams_.try_emplace(order.stream,
                           Stream{!order.frame, path.destination_mac == path.source_mac});
      break;
    }
    case Verb::kNegotiate:
      if (stream != streams_.end()) negotiate(order, stream->second);
      return;
    case Verb::kAbort:
      if (stream != streams_.end()) abort(order.stream, StreamCause::kAborted);
      return;
    case Verb::kReadStatistics:
      order.statistics.unaligned_fpdus = *unaligned_ - unaligned_before_;
      break;
    case Verb::kReset:
      unaligned_before_ = *unaligned_;
      streams_.clear();
      timers_ = resend_timers_ = {};
      break;
  }
  tcp_controls.push(std::move(order));
}

/// An order that does not fit the stream's state is dropped. The stream is then ending, and the
/// firmware will be told.
void Mpa::negotiate(const platform::control::Stream& order, Stream& stream) {
  using Then = platform::MpaStep::Then;
  const Then then = order.mpa.then;
  if (stream.state >= State::kRunning) return;
  if (then == Then::kStart && stream.state != State::kAwaitingFirmware) return;
  if (order.frame) stream.written.in_stream += order.frame.size();
  tcp_controls.push(order);
  if (then == Then::kStart) return start(order, stream);
  if (then == Then::kAwaitReply) return;
  stream.state = State::kDiscarding;
  set_timer(order.stream, stream, true);
}

void Mpa::start(const platform::control::Stream& order, Stream& stream) {
  const wire::MpaTerms& terms = order.mpa.terms;
  const transport::MpaFraming outward{terms.crc, terms.sends_markers};
  stream.state = State::kRunning;
  stream.icid = order.mpa.icid;
  stream.framer = transport::MpaFramer(outward);
  stream.deframer = transport::MpaDeframer({terms.crc, terms.expects_markers});
  stream.awaits_rtr = terms.peer_to_peer && !terms.is_initiator;
  set_timer(order.stream, stream, stream.awaits_rtr);
  updates.push({order.mpa.icid, order.stream,
                StreamUpdate::Start{order.qp, terms, outward.max_ulpdu(stream.mss),
                                    order.mpa.traffic_class, stream.loops_back,
                                    order.mpa.shared_queue_address, order.mpa.statistics_queue},
                StreamProgress{0, stream.window}});
  if (stream.early.empty()) return;
  current_report_ = {
      .stream = order.stream,
      .data = transport::Slice::of(Buffer::copy_of(std::exchange(stream.early, {})))};
  has_early_bytes_ = true;
}

void Mpa::receive() {
  if (!current_report_) {
    current_report_ = reports.pop();
    has_early_bytes_ = false;
  }
  TcpReport& report = *current_report_;
  const auto found = streams_.find(report.stream);
  if (found == streams_.end() || !found->second.icid) {
    if (found != streams_.end()) receive_setup(report, found->second);
    return current_report_.reset();
  }

  Stream& stream = found->second;
  StreamUpdate update{*stream.icid, report.stream};
  if (const auto progress = std::exchange(report.progress, std::nullopt)) {
    follow_progress(stream, *progress);
    update.progress = {stream.acknowledged, stream.window};
  }
  receive_data(stream, update);
  const bool has_more = report.data.size != 0;
  updates.push(std::move(update), receiving_until_);
  if (has_more) return;
  if (report.ended) end(report.stream, *report.ended);
  current_report_.reset();
}

void Mpa::follow_progress(Stream& stream, const StreamProgress& progress) {
  stream.window = progress.window;
  Ring<End>& ends = stream.unacknowledged;
  while (!ends.empty() && ends.front().in_stream <= progress.acknowledged)
    stream.acknowledged = ends.pop().in_ulpdus;
}

void Mpa::receive_setup(const TcpReport& report, Stream& stream) {
  using Reading = transport::MpaFrameReader::State;
  const StreamId number = report.stream;
  if (report.data.size != 0) consumed.push({number, report.data.size});
  stream.consumed += report.data.size;
  if (report.progress) follow_progress(stream, *report.progress);
  if (report.connected_mss) {
    stream.mss = *report.connected_mss;
    set_timer(number, stream, true);
    if (stream.is_active) incidents.push(Incident::of_stream(number, StreamEvent::kConnected));
  }

  ByteView bytes = report.data.size != 0 ? report.data.bytes() : ByteView();
  if (stream.state == State::kAwaitingFrame) {
    const Reading reading = stream.reader.take(bytes);
    if (reading == Reading::kInvalid) return abort(number, StreamCause::kBadMpaFrame);
    if (reading == Reading::kWhole) {
      Incident arrival = Incident::of_stream(number, StreamEvent::kMpaFrameArrived);
      arrival.frame = Buffer::copy_of(stream.reader.frame());
      incidents.push(std::move(arrival));
      stream.state = State::kAwaitingFirmware;
      set_timer(number, stream, false);
    }
  }
  if (stream.state == State::kAwaitingFirmware) {
    stream.early.insert(stream.early.end(), bytes.begin(), bytes.end());
    if (stream.early.size() > kMaxEarlyBytes) return abort(number, StreamCause::kBadMpaFrame);
  }

  if (report.ended) return end(number, *report.ended);
  if (report.peer_closed) {
    negotiate({.verb = platform::control::Stream::Verb::kNegotiate,
               .stream = number,
               .mpa = {platform::MpaStep::Then::kClose}},
              stream);
  }
}

void Mpa::send() {
  if (!resend_requests_.empty() && writes.has_credit()) {
    writes.push(resend_requests_.pop(), sending_until_);
    return wake_next();
  }
  if (ulpdus.empty()) return;
  if (now() < sending_until_) return wake_at(sending_until_);
  if (!writes.has_credit()) return;
  const Ulpdu ulpdu = ulpdus.pop();
  const auto found = streams_.find(ulpdu.stream);
  if (found == streams_.end()) return;

  Stream& stream = found->second;
  TcpWrite write{ulpdu.stream, {}, ulpdu.closes};
  if (ulpdu.bytes) {
    write.bytes = stream.framer.frame(ulpdu.bytes.bytes());
    stream.written.in_stream += write.bytes.size();
    stream.written.in_ulpdus += ulpdu.bytes.size();
    stream.unacknowledged.push(stream.written);
    sending_until_ = now() + clock().beats(write.bytes.size());
    ++fpdus_sent_;
  }
  if (write.closes) {
    stream.awaits_rtr = false;
    set_timer(ulpdu.stream, stream, true);
  }
  writes.push(std::move(write), sending_until_);
}

void Mpa::abort(StreamId number, StreamCause cause) {
  tcp_controls.push({platform::control::Stream::Verb::kAbort, number});
  end(number, cause);
}

void Mpa::end(StreamId number, StreamCause cause) {
  Stream& stream = streams_.at(number);
  if (stream.icid) {
    updates.push({.icid = *stream.icid, .stream = number, .ended = cause});
  } else {
    incidents.push(Incident::of_stream(number, StreamEvent::kEnded, cause));
  }
  set_timer(number, stream, false);
  resend_timers_.set(number, stream.resend_timer, kNever);
  streams_.erase(number);
}

std::optional<u16> Mpa::icid_of(StreamId stream) const {
  const auto found = streams_.find(stream);
  return found != streams_.end() ? found->second.icid : std::nullopt;
}

}  // namespace qedsim::nic
