#include "firmware/storm/storm.h"

namespace qedsim::storm {

platform::StormStep Storm::start(const platform::StormJob& job) {
  if (const auto* ramrod = std::get_if<hsi::Ramrod>(&job)) {
    event_ = hsi::Event{.protocol = ramrod->protocol,
                        .opcode = static_cast<u8>(ramrod->id),
                        .echo = ramrod->echo,
                        .data = ramrod->cid};
    handler_ = dispatch(*ramrod);
  } else {
    event_.reset();
    handler_ = follow_up(std::get<platform::Incident>(job));
  }
  return resume({});
}

platform::StormStep Storm::resume(platform::StormOutcome outcome) {
  chip_.outcome = std::move(outcome);
  if (const auto result = handler_.resume()) {
    if (event_) event_->result = *result;
    chip_.step.action = platform::Finish{event_};
  }
  chip_.step.cycles = kCyclesPerAction;
  return std::move(chip_.step);
}

Handler Storm::dispatch(const hsi::Ramrod& ramrod) {
  using enum hsi::RamrodId;
  if (!is_named(ramrod.id) || ramrod.protocol != hsi::protocol_of(ramrod.id))
    return refuse(kUnknownRamrod);
  if (ramrod.id == kUpdateLimiters) return update_limiters(ramrod);
  if (ramrod.protocol == hsi::Protocol::kIwarp) return dispatch_to_stream(ramrod);
  if (ramrod.cid > 0xffff) return refuse(kBadData);
  if (function_.has_value() == (ramrod.id == kFunctionInit)) return refuse(kBadState);

  const bool is_idle = halves_.empty() && cqs_.empty() && srq_generations_.empty() &&
                       datagram_qps_.empty() && ll2_queues_.empty();
  switch (ramrod.id) {
    case kFunctionInit: return init_function(ramrod);
    case kFunctionClose: return is_idle ? close_function() : refuse(kBusy);
    case kFence: return fence();
    case kResizeCnq: return resize_cnq(ramrod);
    case kSetMtu: return set_mtu(ramrod);
    case kQueryStatistics: return query_statistics(ramrod);
    case kStartLl2: return ll2_queues_.contains(ramrod.cid) ? refuse(kBadState) : start_ll2(ramrod);
    case kStopLl2: return ll2_queues_.contains(ramrod.cid) ? stop_ll2(ramrod) : refuse(kBadState);
    case kRegisterMr: return register_region(ramrod);
    case kDeregisterMr: return deregister_region(ramrod);
    default: return dispatch_to_queue(ramrod);
  }
}

Handler Storm::dispatch_to_queue(const hsi::Ramrod& ramrod) {
  using enum hsi::RamrodId;
  const bool cq = cqs_.contains(ramrod.cid);
  const bool srq = srq_generations_.contains(ramrod.cid);
  const bool half = halves_.contains(ramrod.cid);
  const bool datagram_qp = datagram_qps_.contains(ramrod.cid);
  const auto only_if = [&](bool state_suits, Handler (Storm::*handler)(hsi::Ramrod)) {
    return state_suits ? (this->*handler)(ramrod) : refuse(kBadState);
  };
  switch (ramrod.id) {
    case kCreateCq: return only_if(!cq, &Storm::create_cq);
    case kResizeCq: return only_if(cq, &Storm::resize_cq);
    case kDestroyCq: return only_if(cq, &Storm::destroy_cq);
    case kCreateSrq: return only_if(!srq, &Storm::set_srq);
    case kModifySrq: return only_if(srq, &Storm::set_srq);
    case kDestroySrq: return only_if(srq, &Storm::destroy_srq);
    case kCreateQp: return only_if(!half, &Storm::create_half);
    case kModifyQp: return only_if(half, &Storm::modify_half);
    case kQueryQp: return only_if(half, &Storm::query_half);
    case kDestroyQp: return only_if(half, &Storm::destroy_half);
    case kCreateUdQp: return only_if(!datagram_qp, &Storm::set_datagram_qp);
    case kDestroyUdQp: return only_if(datagram_qp, &Storm::set_datagram_qp);
    default: return refuse(kUnknownRamrod);
  }
}

Handler Storm::refuse(hsi::FirmwareResult result) { co_return result; }

Chip::Awaited Storm::write_output(const hsi::Ramrod& ramrod, const hsi::RamrodOutput& output) {
  const auto bytes = encode(output);
  const u32 left_out = function_->is_iwarp ? 0 : hsi::RamrodOutput::kIwarpOnlyBytes;
  return chip_.write(ramrod.data_address, ByteView(bytes).first(bytes.size() - left_out));
}

Chip::Awaited Storm::order_half(Verb verb, u32 icid, const hsi::CreateQpData& data,
                                const platform::Incident& cause) {
  const Half half = verb >= Verb::kFence ? Half{} : halves_.at(icid);
  return chip_.order(
      control::Half{verb, static_cast<u16>(icid), half.generation, half.qp, data, cause});
}

}  // namespace qedsim::storm
