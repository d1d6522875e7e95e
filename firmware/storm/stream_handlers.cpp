// The ramrods of iWARP connections. stream_incidents.cpp handles what the data path reports.
#include "firmware/storm/storm.h"

namespace qedsim::storm {

using hsi::IwarpCode;
using ConnectionState = Connection::State;
using StreamVerb = control::Stream::Verb;

Handler Storm::dispatch_to_stream(const hsi::Ramrod& ramrod) {
  using enum hsi::RamrodId;
  if (!function_ || !function_->is_iwarp) return refuse(kBadState);
  const bool is_qp = iwarp_qp(ramrod.cid) != nullptr;
  const auto stream = streams_by_cid_.find(ramrod.cid);
  const bool has_stream = stream != streams_by_cid_.end();
  const bool is_free = !is_qp && !has_stream;
  switch (ramrod.id()) {
    case kCreateQp: return is_free ? create_iwarp_qp(ramrod) : refuse(kBadState);
    case kModifyQp: return is_qp ? modify_iwarp_qp(ramrod) : refuse(kBadState);
    case kQueryQp: return is_qp ? query_iwarp_qp(ramrod) : refuse(kBadState);
    case kDestroyQp: return is_qp ? destroy_iwarp_qp(ramrod) : refuse(kBadState);
    case kTcpOffload: return is_free ? offload_tcp(ramrod) : refuse(kBadState);
    case kMpaOffload: return offload_mpa(ramrod);
    // A connection can end at any time, and the host may not have had that event yet.
    case kMpaSendRtr: return has_stream ? send_rtr(stream->second) : refuse(kOk);
    case kAbortTcpOffload: return has_stream ? abort_tcp(stream->second) : refuse(kOk);
    default: return refuse(kUnknownRamrod);
  }
}

Handler Storm::offload_tcp(hsi::Ramrod ramrod) {
  using Data = hsi::TcpOffloadData;
  constexpr u16 kMaxTcpHeaderBytes = 60;
  const auto tcp = data<Data>(co_await read<Data>(ramrod));
  if (!tcp) co_return kBadData;
  const StreamId stream{++last_stream_};
  Connection& connection = connections_.try_emplace(stream, ramrod.cid, *tcp).first->second;
  streams_by_cid_[ramrod.cid] = stream;

  bool is_usable = tcp->is_sound();
  control::Stream order{StreamVerb::kOpen, stream};
  if (is_usable && !connection.is_active) {
    co_await chip_.read(tcp->syn_address, std::min(tcp->syn_bytes, kMaxTcpHeaderBytes));
    const auto syn = wire::parse_tcp(chip_.outcome.bytes);
    is_usable = syn && syn->type() == wire::TcpType::kTcpSyn;
    if (is_usable) order.frame = Buffer::copy_of(chip_.outcome.bytes);
  }
  if (!is_usable) {
    // Linux's driver does not look at this ramrod's result, and waits for the event.
    connection.fail(IwarpCode::kTcpInvalidPacket);
    co_await report_end(stream);
    co_return kBadData;
  }
  order.tcp = {tcp->tcp.path(),     tcp->mss,
               tcp->first_window(), tcp->x_out_of_order_buffers,
               tcp->tcp.timestamps, tcp->tcp.delayed_ack};
  co_await chip_.order(order);
  co_return kOk;
}

Handler Storm::offload_mpa(hsi::Ramrod ramrod) {
  using Data = hsi::MpaOffloadData;
  const auto mpa = data<Data>(co_await read<Data>(ramrod));
  if (!mpa || !mpa->is_sound()) co_return kBadData;
  const auto found = streams_by_cid_.find(mpa->tcp_cid);
  // A host that has asked for every end may not have had that event yet.
  if (found == streams_by_cid_.end()) co_return kOk;
  const StreamId stream = found->second;
  Connection& connection = connections_.at(stream);
  const bool qp_is_free = iwarp_qp(ramrod.cid) != nullptr && !streams_by_cid_.contains(ramrod.cid);
  if (connection.state != ConnectionState::kAwaitingOffload || (!mpa->rejects && !qp_is_free))
    co_return kBadState;
  if (!connection.suits(*mpa)) co_return kBadData;

  std::vector<u8> outgoing;
  if (mpa->outgoing.length != 0) {
    co_await chip_.read(mpa->outgoing.address, mpa->outgoing.length);
    if (!chip_.outcome.reply.ok) co_return kBadData;
    outgoing = chip_.outcome.bytes;
  }
  const bool has_failed = connection.failure.has_value();
  const wire::MpaFrame frame = connection.offload(*mpa, outgoing);
  if (!mpa->rejects) {
    connection.cid = ramrod.cid;
    connection.is_joined = true;
    streams_by_cid_[ramrod.cid] = stream;
    streams_by_cid_.erase(mpa->tcp_cid);
  }

  if (connection.has_ended) {
    co_await report_end(stream);
  } else if (has_failed || (connection.is_joined && iwarp_qp(ramrod.cid)->has_failed)) {
    co_await abort_tcp(stream);
  } else {
    const Buffer bytes = Buffer::copy_of(wire::build_mpa_frame(frame));
    co_await order_mpa_step(stream, bytes);
  }
  if (!mpa->rejects) co_await announce_iwarp(hsi::IwarpEvent::kCidCleaned, mpa->tcp_cid);
  co_return kOk;
}

Handler Storm::send_rtr(StreamId stream) {
  Connection& connection = connections_.at(stream);
  if (connection.state != ConnectionState::kAwaitingRtrRamrod) co_return kBadState;
  connection.state = ConnectionState::kConcluding;
  co_await order_mpa_step(stream);
  co_return kOk;
}

Handler Storm::abort_tcp(StreamId stream) {
  Connection& connection = connections_.at(stream);
  connection.fail(IwarpCode::kMpaLocalError);
  if (connection.state == ConnectionState::kAwaitingOffload) connection.reports_every_end = true;
  if (connection.has_ended) {
    co_await report_end(stream);
  } else {
    co_await order_abort(stream);
  }
  co_return kOk;
}

Chip::Awaited Storm::order_abort(StreamId stream) {
  return chip_.order(control::Stream{StreamVerb::kAbort, stream});
}

Chip::Awaited Storm::order_mpa_step(StreamId stream, const Buffer& frame) {
  const Connection& connection = connections_.at(stream);
  control::Stream order{
      .verb = StreamVerb::kNegotiate, .stream = stream, .mpa = connection.step, .frame = frame};
  if (connection.is_joined) {
    order.mpa.icid = hsi::icid_of_iwarp_qp(connection.cid);
    order.qp = halves_.at(order.mpa.icid).qp;
  }
  return chip_.order(order);
}

}  // namespace qedsim::storm
