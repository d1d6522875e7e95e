#include "model/transport/send_queue_state.h"

#include "hal/hsi/request_traits.h"

namespace qedsim::transport {

bool SendQueueState::must_wait(const hsi::WqeControl& request, u32 reads, u32 max_reads) const {
  if (!cursor_is_new()) return false;
  // A request that can revoke a key is always fenced, since an earlier request may still need the
  // key.
  const bool waits_for_all = request.invalidate_fence ||
                             request.type == hsi::RequestType::kLocalInvalidate ||
                             request.type == hsi::RequestType::kBind;
  return (waits_for_all && !is_drained()) || (request.read_fence && reads != 0) ||
         (hsi::traits_of(request.type).draws_response() && reads >= max_reads);
}

void SendQueueState::begin(RequestShape shape) {
  in_flight_.push(shape);
  ++begun_;
}

void SendQueueState::advance(RequestShape shape) {
  ++cursor_;
  cursor_position_ += shape.elements;
}

bool SendQueueState::rewind() {
  cursor_position_ = completed_position_;
  return std::exchange(cursor_, completed_) != completed_;
}

bool SendQueueState::seek(u32 requests) {
  const u16 before = cursor_;
  rewind();
  for (u32 i = 0; i < requests; ++i) advance(in_flight_[i]);
  return cursor_ != before;
}

RequestShape SendQueueState::complete_oldest() {
  const RequestShape shape = in_flight_.pop();
  ++completed_;
  completed_position_ += shape.elements;
  has_signalled_ = has_signalled_ || shape.signalled != 0;
  return shape;
}

void SendQueueState::abandon_until(u16 end) {
  in_flight_ = {};
  completed_ = cursor_ = begun_ = end;
}

}  // namespace qedsim::transport
