// How a receive queue reads WQEs ahead, so that selective repeat can place a SEND that has come
// early. They are only copies: a WQE is claimed in its turn, as ever.
#include "model/nic/queues/receive_queue.h"
#include "model/transport/selective/write_order.h"

namespace qedsim::nic {

bool ReceiveQueue::look_ahead(u16 number) {
  const auto wanted = static_cast<u16>(number - first_unclaimed());
  const bool is_posted = static_cast<u16>(number - context_->completed) < outstanding();
  if (is_shared() || !is_posted || wanted >= kMostAheadPerQp) return true;
  while (true) {
    const LookAhead* known = context_->has_looked_ahead ? &ahead_.at(queue_->icid) : nullptr;
    const u32 count = known != nullptr ? known->wqes.size() : 0;
    if (count > wanted || room_ahead_ == 0) return true;
    const u64 position = known != nullptr
                             ? known->position
                             : context_->position + (has_claim() ? claimed().sges.count : 0);
    if (!has_asked_ && wqe_requests.has_credit()) {
      wqe_requests.push({queue_->icid, queue_->ring, position,
                         static_cast<u16>(first_unclaimed() + count), context_->posted, false});
      has_asked_ = true;
    }
    if (wqes.empty()) return false;
    has_asked_ = false;
    const Buffer wqe = wqes.pop().bytes;
    const auto sges = wqe ? hsi::decode_receive(wqe.bytes()) : std::nullopt;
    if (!sges) return true;  // Its message reports that in its turn.
    keep_ahead(*sges, position);
  }
}

void ReceiveQueue::keep_ahead(const hsi::SgeList& sges, u64 position) {
  LookAhead& ahead = ahead_[queue_->icid];
  bool shares_buffer = has_claim() && transport::overlap(sges, claimed().sges);
  for (u32 i = 0; i < ahead.wqes.size() && !shares_buffer; ++i)
    shares_buffer = transport::overlap(sges, ahead.wqes[i].claim.sges);
  ahead.wqes.push({{.sges = sges, .pd = queue_->user.pd}, shares_buffer});
  ahead.position = position + sges.count;
  context_->has_looked_ahead = true;
  --room_ahead_;
}

const ReceiveQueue::Claim* ReceiveQueue::looked_ahead(u16 number) const {
  if (!context_->has_looked_ahead) return nullptr;
  const Ring<LookAhead::Wqe>& known = ahead_.at(queue_->icid).wqes;
  const auto index = static_cast<u16>(number - first_unclaimed());
  return index < known.size() && !known[index].shares_buffer ? &known[index].claim : nullptr;
}

void ReceiveQueue::claim_looked_ahead() {
  Ring<LookAhead::Wqe>& known = ahead_.at(queue_->icid).wqes;
  context_->claim = known.pop().claim;
  ++room_ahead_;
  if (known.empty()) forget_look_ahead();
}

void ReceiveQueue::forget_look_ahead() {
  context_->has_looked_ahead = false;
  const auto known = ahead_.find(engine_.icid());
  if (known == ahead_.end()) return;
  room_ahead_ += known->second.wqes.size();
  ahead_.erase(known);
}

}  // namespace qedsim::nic
