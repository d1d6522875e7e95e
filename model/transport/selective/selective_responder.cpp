#include "model/transport/selective/selective_responder.h"

namespace qedsim::transport {

SelectiveResponder SelectiveResponder::expecting(Psn first) {
  SelectiveResponder responder{};
  responder.expected_ = first;
  return responder;
}

SelectiveResponder::Timing SelectiveResponder::on_arrival(const Request& request) {
  const wire::Bth& bth = request.headers.bth;
  const u32 offset = request.psn() - expected_;
  const bool is_old = request.psn().precedes(expected_);
  const bool draws_response = request.traits().draws_response();
  if (!is_old && offset >= PsnBitmap::kBits) return Timing::kOutOfWindow;
  round_ = bth.round;

  if (is_old || arrived_.test(offset)) {
    is_asked_ = is_asked_ || bth.ack_request;
    // A requester that knows nothing of selective repeat expects the responses to any duplicate.
    if (draws_response)
      return is_old && (bth.repair || !bth.is_selective()) ? Timing::kRepair : Timing::kDuplicate;
    has_needless_repair_ = has_needless_repair_ || bth.repair;
    return Timing::kDuplicate;
  }
  const u32 extent = arrived_.extent();
  if (offset != extent) has_news_ = true;
  if (offset >= extent) may_be_over_ = request.traits().last;
  if (offset == 0) return Timing::kInTurn;
  is_asked_ = is_asked_ || bth.ack_request;
  return Timing::kEarly;
}

u32 SelectiveResponder::placeable_bytes(const Request& request, u32 mtu) const {
  const u32 bytes = request.payload_bytes;
  if (!request.headers.has_placement() ||
      request.psn() - expected_ > request.headers.placement.reach)
    return 0;
  if (!request.traits().last) return bytes == mtu ? bytes : 0;
  return bytes <= mtu ? bytes - std::min(bytes, kOrderedTailBytes) : 0;
}

void SelectiveResponder::on_kept(const Request& request, u32 mtu) {
  arrived_.assign(request.psn() - expected_, request.psns(mtu), true);
}

void SelectiveResponder::on_turn(Psn expected) {
  arrived_.assign(0, 1, false);
  arrived_.slide(expected - expected_);
  expected_ = expected;
}

void SelectiveResponder::on_passed(Psn expected) {
  if (expected == expected_) return;
  has_news_ = true;
  arrived_.slide(expected - expected_);
  expected_ = expected;
}

/// Where packets are sprayed, most open or fill a gap. An ACK for each would take a tenth of the
/// link, so news waits for a later packet, unless the requester may be waiting for it.
bool SelectiveResponder::is_ack_due(Time now) const {
  if (!is_asked_ && !has_news_) return false;
  if (now - acknowledged_at_ >= kAckSpacing) return true;
  if (arrived_.test(0)) return false;  // An early packet is about to have its turn.
  return is_asked_ || may_be_over_ || (has_reported_gap_ && arrived_.extent() == 0);
}

void SelectiveResponder::on_ack(Time now) {
  acknowledged_at_ = now;
  is_asked_ = has_news_ = false;
  has_reported_gap_ = arrived_.extent() != 0;
}

}  // namespace qedsim::transport
