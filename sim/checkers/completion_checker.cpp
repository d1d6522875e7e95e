#include "sim/checkers/completion_checker.h"

#include "hal/hsi/doorbell.h"

namespace qedsim::sim {
namespace {

/// Removes one entry with that key and value.
template <class Multimap>
void erase_pair(Multimap& map, const typename Multimap::value_type& pair) {
  const auto [first, last] = map.equal_range(pair.first);
  map.erase(std::find(first, last, pair));
}

}  // namespace

void CompletionChecker::dpi_written(u64 offset, ByteView bytes) {
  // A DPM burst starts at offset 0 of the window, and begins with the same fields as a doorbell.
  const u64 in_window = offset % hsi::kDpiWindowBytes;
  const bool is_send = in_window == hsi::kSqDoorbell || in_window == 0;
  if (!is_send && in_window != hsi::kRoceRqDoorbell && in_window != hsi::kIwarpRqDoorbell) return;
  const auto doorbell = decode<hsi::ProducerDoorbell>(bytes);
  const auto icid = doorbell ? doorbell->queue(is_send, is_iwarp_) : std::nullopt;
  const auto queue = icid ? queues_.find(*icid) : queues_.end();
  if (queue == queues_.end()) return;
  Queue& posted_to = queue->second;
  posted_to.outstanding = std::max(posted_to.outstanding,
                                   static_cast<u16>(doorbell->wqes_posted - posted_to.completed));
}

void CompletionChecker::dma(const HostMemory::Place& place, u64 address, ByteView bytes,
                            bool is_write) {
  if (!is_write || bytes.size() != hsi::kCqeBytes || place.memory == nullptr) return;
  const u64 page = address & ~low_bits(hsi::kRingPageShift);
  const auto [first, end] = cq_of_page_.equal_range(page);
  if (first != end && std::next(first) == end) check_cqe(first->second, bytes);
}

void CompletionChecker::ramrod_posted(const hsi::Ramrod& ramrod, ByteView data) {
  if (ramrod.id() == hsi::RamrodId::kFunctionInit)
    is_iwarp_ = ramrod.protocol == hsi::Protocol::kIwarp;
  for (const hsi::CreatedHalf& half : hsi::halves_created_by(ramrod, data)) add_queue(ramrod, half);
  if (ramrod.id() == hsi::RamrodId::kCreateCq) {
    if (const auto cq = decode<hsi::CreateCqData>(data))
      add_ring(ramrod, cq->pbl_address, cq->pages);
  } else if (ramrod.id() == hsi::RamrodId::kResizeCq) {
    if (const auto cq = decode<hsi::ResizeCqData>(data))
      add_ring(ramrod, cq->pbl_address, cq->pages);
  } else if (ramrod.id() == hsi::RamrodId::kCreateSrq) {
    if (const auto srq = decode<hsi::CreateSrqData>(data); srq && srq->is_xrc)
      xrc_srqs_.try_emplace(srq->srq, XrcSrq{ramrod.echo, *srq->xrc()});
  }
}

void CompletionChecker::function_restarted() {
  rings_.clear();
  cq_of_page_.clear();
  queues_.clear();
  icid_of_label_.clear();
  xrc_srqs_.clear();
}

void CompletionChecker::ramrod_answered(const hsi::Ramrod& ramrod, ByteView data, bool ok) {
  using enum hsi::RamrodId;
  if (ramrod.id() == kCreateCq || ramrod.id() == kResizeCq) {
    drop_rings(ramrod.cid,
               [&](const CqRing& ring) { return (ring.created_by == ramrod.echo) != ok; });
  } else if (ramrod.id() == kDestroyCq && ok) {
    drop_rings(ramrod.cid, [](const CqRing& /*ring*/) { return true; });
  } else if (ramrod.id() == kCreateSrq || ramrod.id() == kDestroySrq) {
    follow_xrc_srq(ramrod, data, ok);
  }
  for (const hsi::CreatedHalf& half : hsi::halves_created_by(ramrod, data)) {
    const auto queue = queues_.find(half.icid);
    // Add the queue again: when this create was posted, the destroy of the icid's previous queue
    // may still have been pending.
    if (ok) add_queue(ramrod, half);
    if (!ok && queue != queues_.end() && queue->second.created_by == ramrod.echo)
      drop_queue(half.icid);
  }
  for (const u32 icid : hsi::halves_destroyed_by(ramrod)) {
    if (ok && queues_.contains(icid)) drop_queue(icid);
  }
}

void CompletionChecker::add_ring(const hsi::Ramrod& ramrod, u64 pbl_address, u16 pages) {
  CqRing& ring = rings_.emplace(ramrod.cid, CqRing{ramrod.echo})->second;
  for (u32 index = 0; index < pages; ++index) {
    const std::optional<u64> page = pbl_entry(pbl_address, index);
    if (!page) return;
    ring.pages.push_back(*page);
    cq_of_page_.emplace(*page, ramrod.cid);
  }
}

template <class Condition>
void CompletionChecker::drop_rings(u32 cq, Condition condition) {
  for (auto [ring, end] = rings_.equal_range(cq); ring != end;) {
    if (!condition(ring->second)) {
      ++ring;
      continue;
    }
    for (const u64 page : ring->second.pages) erase_pair(cq_of_page_, {page, cq});
    ring = rings_.erase(ring);
  }
}

void CompletionChecker::follow_xrc_srq(const hsi::Ramrod& ramrod, ByteView data, bool ok) {
  const u32 id = hsi::object_number_in(ramrod.id(), ramrod.cid, data);
  const auto known = xrc_srqs_.find(id);
  if (known != xrc_srqs_.end() && (ok || known->second.created_by == ramrod.echo))
    xrc_srqs_.erase(known);
  if (!ok || ramrod.id() != hsi::RamrodId::kCreateSrq) return;
  if (const auto srq = decode<hsi::CreateSrqData>(data); srq && srq->is_xrc)
    xrc_srqs_.emplace(id, XrcSrq{ramrod.echo, *srq->xrc()});
}

void CompletionChecker::add_queue(const hsi::Ramrod& ramrod, const hsi::CreatedHalf& half) {
  const auto& [icid, data] = half;
  const u32 cq = half.is_xrc_target() ? kXrcDomains + data.xrc_domain : data.cq;
  const Label label{cq, data.handle, hsi::is_requester(static_cast<u16>(icid))};
  const auto [queue, is_new] = queues_.try_emplace(icid, Queue{label, ramrod.echo});
  if (!is_new) return;
  if (const auto other = icid_of_label_.find(label); other != icid_of_label_.end()) {
    queues_.at(other->second).is_ambiguous = queue->second.is_ambiguous = true;
  }
  icid_of_label_.emplace(label, icid);
}

void CompletionChecker::drop_queue(u32 icid) {
  erase_pair(icid_of_label_, {queues_.at(icid).label, icid});
  queues_.erase(icid);
}

void CompletionChecker::check_cqe(u32 cq, ByteView bytes) {
  const auto sent = decode_whole<hsi::RequesterCqe>(bytes);
  if (sent.flags.type == hsi::CqeType::kResponderXrcSrq)
    return check_xrc_cqe(cq, decode_whole<hsi::ResponderCqe>(bytes));
  const bool is_send = sent.flags.type == hsi::CqeType::kRequester;
  const auto owner = icid_of_label_.find({cq, sent.qp_handle, is_send});
  if (owner == icid_of_label_.end()) {
    return report_violation("a CQE on cq#{} has the handle {:#x}, which no queue of that CQ has",
                            cq, sent.qp_handle);
  }
  if (is_send) {
    advance(owner->second, {sent.sq_consumer, sent.status == hsi::RequesterStatus::kOk, true});
  } else if (sent.flags.type == hsi::CqeType::kResponderRq) {
    const auto received = decode_whole<hsi::ResponderCqe>(bytes);
    advance(owner->second, {received.rq_consumer, received.status == hsi::ResponderStatus::kOk,
                            received.status == hsi::ResponderStatus::kFlushed});
  }
}

void CompletionChecker::check_xrc_cqe(u32 cq, const hsi::ResponderCqe& cqe) {
  const auto srq = xrc_srqs_.find(cqe.rq_consumer);
  if (srq == xrc_srqs_.end() || srq->second.data.cq != cq) {
    return report_violation("a CQE on cq#{} is for srq#{}, which is no XRC SRQ of that CQ", cq,
                            cqe.rq_consumer);
  }
  if (!icid_of_label_.contains({kXrcDomains + srq->second.data.domain, cqe.qp_handle, false})) {
    report_violation("a CQE of srq#{} comes from QP {:#x}, which is no XRC target of its domain",
                     cqe.rq_consumer, cqe.qp_handle);
  }
}

void CompletionChecker::advance(u32 icid, const Completion& completion) {
  Queue& queue = queues_.at(icid);
  if (queue.is_ambiguous) return;
  const auto step = static_cast<u16>(completion.count - queue.completed);
  std::string_view fault;
  if (step == 0 || step > hsi::kMaxWqes) {
    fault = "which was complete already";
  } else if (step > queue.outstanding) {
    fault = "which was never posted";
  } else if (step > 1 && !completion.may_cover_several) {
    fault = "before those in front of it";
  } else if (completion.ok && queue.has_failed) {
    fault = "without an error, though an earlier one has failed";
  }
  if (!fault.empty()) {
    return report_violation("qp#{} completes {} WQE {}, {}",
                            hsi::qp_index_of(static_cast<u16>(icid)),
                            std::get<bool>(queue.label) ? "send" : "receive",
                            static_cast<u16>(completion.count - 1), fault);
  }
  queue.completed = completion.count;
  queue.outstanding -= step;
  queue.has_failed = queue.has_failed || !completion.ok;
}

}  // namespace qedsim::sim
