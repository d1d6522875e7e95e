// Ramrods and incidents of iWARP's streams. ecore builds and reads the MPA frames, and the firmware
// carries them between ecore and the data path.
#include "firmware/storm/storm.h"

namespace qedsim::storm {

using StreamVerb = control::Stream::Verb;

Handler Storm::dispatch_to_stream(const hsi::Ramrod& ramrod) {
  if (!function_ || !function_->is_iwarp || ramrod.cid == 0) return refuse(kBadState);
  if (ramrod.id() == hsi::RamrodId::kTcpOffload)
    return streams_.contains(StreamId{ramrod.cid}) ? refuse(kBadState) : offload_tcp(ramrod);
  // A stream can end at any time, and the host may not have had that event yet.
  if (!streams_.contains(StreamId{ramrod.cid})) return refuse(kOk);
  return ramrod.id() == hsi::RamrodId::kAbortTcpOffload ? abort_tcp(ramrod) : offload_mpa(ramrod);
}

Handler Storm::offload_tcp(hsi::Ramrod ramrod) {
  using Data = hsi::TcpOffloadData;
  const auto tcp = data<Data>(co_await read<Data>(ramrod));
  if (!tcp || !tcp->is_sound()) co_return kBadData;
  control::Stream order{StreamVerb::kOpen, StreamId{ramrod.cid}, *tcp};
  if (tcp->syn_bytes != 0) {
    co_await chip_.read(ramrod.data_address + kSizeOf<Data>, tcp->syn_bytes);
    if (!hsi::parse_syn(chip_.outcome.bytes)) co_return kBadData;
    order.frame = Buffer::copy_of(chip_.outcome.bytes);
  }
  streams_[StreamId{ramrod.cid}] = tcp->frame_address;
  co_await chip_.order(order);
  co_return kOk;
}

Handler Storm::offload_mpa(hsi::Ramrod ramrod) {
  using Data = hsi::MpaOffloadData;
  const auto mpa = data<Data>(co_await read<Data>(ramrod));
  if (!mpa || !mpa->is_sound()) co_return kBadData;
  control::Stream order{
      .verb = StreamVerb::kNegotiate, .stream = StreamId{ramrod.cid}, .mpa = *mpa};
  if (mpa->then == Data::Then::kStart) {
    if (hsi::is_requester(mpa->icid) || !halves_.contains(mpa->icid)) co_return kBadState;
    order.qp = halves_.at(mpa->icid).qp;
  }
  if (mpa->frame_bytes != 0) {
    co_await chip_.read(ramrod.data_address + kSizeOf<Data>, mpa->frame_bytes);
    if (!chip_.outcome.reply.ok) co_return kBadData;
    order.frame = Buffer::copy_of(chip_.outcome.bytes);
  }
  co_await chip_.order(order);
  co_return kOk;
}

Handler Storm::abort_tcp(hsi::Ramrod ramrod) {
  const control::Stream order{StreamVerb::kAbort, StreamId{ramrod.cid}};
  co_await chip_.order(order);
  co_return kOk;
}

Handler Storm::on_stream_incident(platform::Incident incident) {
  using hsi::StreamEvent;
  const StreamId stream = incident.stream;
  const StreamEvent event = incident.stream_event;
  if (event == StreamEvent::kMpaFrameArrived)
    co_await chip_.write(streams_.at(stream), incident.frame.bytes());
  if (event == StreamEvent::kQpInErrorState) {
    const control::Stream order{StreamVerb::kAbort, stream};
    co_await chip_.order(order);
  }
  // The QP's flushed CQEs come before the event.
  if (event == StreamEvent::kQpInErrorState || event == StreamEvent::kException)
    co_await order_half(Verb::kFence, hsi::responder_of(0));
  if (event >= StreamEvent::kCidCleaned) streams_.erase(stream);
  event_ = {.protocol = hsi::Protocol::kIwarp,
            .opcode = static_cast<u8>(event),
            .is_async = true,
            .data = hsi::stream_event_data(static_cast<u32>(stream), incident.cause)};
  co_return kOk;
}

}  // namespace qedsim::storm
