// The FPDUs in what TCP delivers, and the bytes that are held back from being acknowledged.
#include "model/nic/iwarp/mpa.h"

namespace qedsim::nic {

/// Takes the report's data up to the end of one FPDU, and its FIN if no data is left before that.
void Mpa::receive_data(Stream& stream, StreamUpdate& update) {
  TcpReport& report = *current_report_;
  stream.holds_fin |= std::exchange(report.peer_closed, false);
  const transport::Slice resent = std::exchange(report.resent, {});
  if (resent.size != 0 && !stream.held.empty() && report.resent_at == stream.consumed)
    take_resent(stream, resent.bytes(), update);

  if (report.data.size != 0 && stream.state == State::kRunning) {
    receive_fpdu(stream, update);
  } else if (report.data.size != 0) {
    const transport::Slice data = std::exchange(report.data, {});
    if (stream.state == State::kDiscarding) {
      release(stream, data.size, update);
    } else {
      stream.held.insert(stream.held.end(), data.bytes().begin(), data.bytes().end());
    }
  }

  if (!stream.holds_fin || report.data.size != 0) return;
  if (stream.held.empty()) {
    update.peer_closed = std::exchange(stream.holds_fin, false);
  } else if (stream.state == State::kRunning) {
    await_resend(update.stream, stream, wire::StreamError::kBadCrc);
  }
}

void Mpa::receive_fpdu(Stream& stream, StreamUpdate& update) {
  transport::Slice& data = current_report_->data;
  ByteView rest = data.bytes();
  std::optional<transport::MpaDeframer::Fpdu> fpdu = stream.deframer.take(rest);
  const ByteView taken = data.bytes().first(data.size - rest.size());
  const auto size = static_cast<u32>(taken.size());
  data.drop_front(size);
  receiving_until_ = now() + clock().beats(size);
  const auto hold = [&] { stream.held.insert(stream.held.end(), taken.begin(), taken.end()); };

  if (!fpdu) {
    stream.peer_cuts_fpdus |= has_early_bytes_;
    return stream.peer_cuts_fpdus ? release(stream, size, update) : hold();
  }
  if (fpdu->error != wire::StreamError::kNone) {
    ++bad_fpdus_;
    // What has been acknowledged cannot be asked for again.
    if (has_early_bytes_ || (fpdu->was_cut && stream.held.empty())) {
      release(stream, size, update);
      return refuse(stream, fpdu->error, update);
    }
    hold();
    return await_resend(update.stream, stream, fpdu->error);
  }

  if (fpdu->was_cut) ++unaligned_;
  stream.peer_cuts_fpdus |= fpdu->was_cut;
  if (std::exchange(stream.awaits_rtr, false)) set_timer(update.stream, stream, false);
  update.ulpdu = std::move(fpdu->ulpdu);
  release(stream, size, update);
  ++fpdus_received_;
}

void Mpa::await_resend(StreamId number, Stream& stream, wire::StreamError error) {
  stream.state = State::kAwaitingResend;
  stream.held_error = error;
  resend_timers_.set(number, stream.resend_timer, now() + clock().cycle_at(kResendTimeout));
  resend_requests_.push({.stream = number, .wants_again = stream.consumed});
  wake_next();
}

/// The second copy takes the place of the first, and all that was held is read again.
void Mpa::take_resent(Stream& stream, ByteView resent, StreamUpdate& update) {
  resent = resent.first(std::min(resent.size(), stream.held.size()));
  if (std::ranges::equal(resent, ByteView(stream.held).first(resent.size()))) {
    if (stream.state == State::kAwaitingResend) return refuse(stream, stream.held_error, update);
    stream.peer_cuts_fpdus = true;
  }
  std::vector<u8> bytes = std::exchange(stream.held, {});
  std::ranges::copy(resent, bytes.begin());
  transport::Slice& data = current_report_->data;
  if (data.size != 0) bytes.insert(bytes.end(), data.bytes().begin(), data.bytes().end());
  data = transport::Slice::of(Buffer::copy_of(bytes));
  stream.deframer.rewind();
  stream.state = State::kRunning;
  resend_timers_.set(update.stream, stream.resend_timer, kNever);
}

void Mpa::give_up_resend(StreamId number) {
  Stream& stream = streams_.at(number);
  StreamUpdate update{*stream.icid, number};
  refuse(stream, stream.held_error, update);
  update.peer_closed = std::exchange(stream.holds_fin, false);
  updates.push(std::move(update));
}

void Mpa::refuse(Stream& stream, wire::StreamError error, StreamUpdate& update) {
  update.error = error;
  stream.state = State::kDiscarding;
  resend_timers_.set(update.stream, stream.resend_timer, kNever);
  release(stream, 0, update);
}

/// Lets the held bytes, and `bytes` more, be acknowledged once `rdmap` has accepted them.
void Mpa::release(Stream& stream, u32 bytes, StreamUpdate& update) const {
  const u32 count = static_cast<u32>(stream.held.size()) + (has_early_bytes_ ? 0 : bytes);
  stream.held.clear();
  update.consumed += count;
  stream.consumed += count;
}

}  // namespace qedsim::nic
