// Ramrods for CQs, SRQs and QPs.
#include <bit>

#include "firmware/storm/storm.h"
#include "hal/hsi/cqe.h"

namespace qedsim::storm {
namespace {

bool is_sound_for(u32 icid, const hsi::QpAttributes& attributes) {
  const bool requester = hsi::is_requester(static_cast<u16>(icid));
  return is_named(attributes.path.mode) && is_named(attributes.phase) &&
         attributes.max_reads <= (requester ? hsi::kMaxOutboundReads : hsi::kMaxInboundReads);
}

bool is_sound_for(u32 icid, const hsi::CreateQpData& qp) {
  const bool has_ring =
      qp.pages >= 1 || (qp.uses_srq && !hsi::is_requester(static_cast<u16>(icid)));
  return has_ring && std::has_single_bit(qp.mtu) && qp.mtu >= hsi::kMinPathMtu &&
         qp.mtu <= hsi::kMaxPathMtu && qp.statistics_queue < hsi::kStatisticsQueues &&
         is_sound_for(icid, qp.attributes);
}

}  // namespace

bool Storm::is_sound(const hsi::CreateCqData& cq) const {
  const u32 entries = cq.pages * (hsi::kRingPageBytes / hsi::kCqeBytes);
  const u32 limit = function_->narrow_cq_doorbells ? hsi::kMaxCqes16Bit : hsi::kMaxCqes;
  return !cq.two_level && cq.max_cqes >= 1 && cq.max_cqes <= std::min(entries, limit);
}

Handler Storm::create_cq(hsi::Ramrod ramrod) {
  const auto ring = data<hsi::CreateCqData>(co_await read<hsi::CreateCqData>(ramrod));
  if (!ring || !is_sound(*ring) || ring->cnq >= function_->cnqs) co_return kBadData;
  const control::OpenCq cq{static_cast<u16>(ramrod.cid), next_generation(), *ring,
                           function_->narrow_cq_doorbells};
  cqs_[cq.icid] = {cq.generation, ring->handle};
  co_await chip_.order(cq);
  co_return kOk;
}

Handler Storm::resize_cq(hsi::Ramrod ramrod) {
  const auto ring = data<hsi::CreateCqData>(co_await read<hsi::CreateCqData>(ramrod));
  if (!ring || !is_sound(*ring)) co_return kBadData;
  const control::ResizeCq cq{static_cast<u16>(ramrod.cid), next_generation(), *ring};
  co_await chip_.order(cq);
  if (!chip_.outcome.reply.ok) co_return kResizeCqError;
  co_await write_output(ramrod, chip_.outcome.reply.output);
  co_return kOk;
}

Handler Storm::destroy_cq(hsi::Ramrod ramrod) {
  cqs_.erase(ramrod.cid);
  const control::CloseCq cq{static_cast<u16>(ramrod.cid)};
  co_await chip_.order(cq);
  co_await write_output(ramrod, chip_.outcome.reply.output);
  co_return kOk;
}

Handler Storm::set_srq(hsi::Ramrod ramrod) {
  const bool is_new = ramrod.id == hsi::RamrodId::kCreateSrq;
  const auto ring = data<hsi::SrqData>(co_await read<hsi::SrqData>(ramrod));
  if (!ring || (is_new && ring->pages == 0) || ring->limit > hsi::kMaxWqes) co_return kBadData;
  if (is_new) srq_generations_[ramrod.cid] = next_generation();
  const control::Srq srq{is_new ? control::Srq::Verb::kCreate : control::Srq::Verb::kSetLimit,
                         static_cast<u16>(ramrod.cid), srq_generations_[ramrod.cid], *ring};
  co_await chip_.order(srq);
  co_return kOk;
}

Handler Storm::destroy_srq(hsi::Ramrod ramrod) {
  for (const auto& [icid, half] : halves_) {
    if (half.srq == ramrod.cid) co_return kBusy;
  }
  srq_generations_.erase(ramrod.cid);
  const control::Srq srq{control::Srq::Verb::kDestroy, static_cast<u16>(ramrod.cid)};
  co_await chip_.order(srq);
  co_return kOk;
}

Handler Storm::create_half(hsi::Ramrod ramrod) {
  const auto qp = data<hsi::CreateQpData>(co_await read<hsi::CreateQpData>(ramrod));
  if (!qp || !is_sound_for(ramrod.cid, *qp) || !cqs_.contains(qp->cq) || cqs_[qp->cq].has_failed ||
      (qp->uses_srq && !srq_generations_.contains(qp->srq))) {
    co_return kBadData;
  }
  // The first half of a QP sets a pair of generations aside, one for each ring.
  const auto other = halves_.find(ramrod.cid ^ 1U);
  const bool is_first = other == halves_.end();
  if (is_first) last_generation_ = (last_generation_ + 2) | 1;
  const QpInstance instance = is_first ? QpInstance{last_generation_} : other->second.qp;
  halves_[ramrod.cid] = {is_first ? Generation{last_generation_}
                                  : Generation{static_cast<u32>(other->second.generation) ^ 1U},
                         instance, qp->async_handle, qp->cq,
                         qp->uses_srq ? std::optional(qp->srq) : std::nullopt};
  co_await order_half(Verb::kCreate, ramrod.cid, *qp);
  co_return kOk;
}

Handler Storm::modify_half(hsi::Ramrod ramrod) {
  using Action = hsi::ModifyQpData::Action;
  const auto change = data<hsi::ModifyQpData>(co_await read<hsi::ModifyQpData>(ramrod));
  if (!change || !is_named(change->action) || !is_sound_for(ramrod.cid, change->attributes))
    co_return kBadData;
  const hsi::CreateQpData changes{.attributes = change->attributes};
  const Verb failure = change->action == Action::kFailQp ? Verb::kFail : Verb::kFailAlone;
  co_await order_half(change->action == Action::kUpdate ? Verb::kModify : failure, ramrod.cid,
                      changes);
  co_return kOk;
}

Handler Storm::query_half(hsi::Ramrod ramrod) {
  co_await order_half(Verb::kQuery, ramrod.cid);
  co_await write_output(ramrod, chip_.outcome.reply.output);
  co_return kOk;
}

Handler Storm::destroy_half(hsi::Ramrod ramrod) {
  co_await order_half(Verb::kDestroy, ramrod.cid);
  halves_.erase(ramrod.cid);
  co_return kOk;
}

Handler Storm::set_datagram_qp(hsi::Ramrod ramrod) {
  const control::DatagramQp qp{static_cast<u16>(ramrod.cid),
                               ramrod.id == hsi::RamrodId::kCreateUdQp};
  if (qp.exists) {
    datagram_qps_.insert(qp.icid);
  } else {
    datagram_qps_.erase(qp.icid);
  }
  co_await chip_.order(qp);
  co_return kOk;
}

}  // namespace qedsim::storm
