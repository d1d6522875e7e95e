#include "model/kernel/port.h"

#include <stdexcept>

namespace qedsim {

InputState::InputState(Block* owner, std::string_view name)
    : Port(owner, name), now_(owner->domain_.now_), owner_(*owner), bit_(owner->add_input(*this)) {}

void InputState::accept_sender(const Block& sender, bool output_is_connected) {
  if (output_is_connected || has_sender_) {
    throw std::logic_error(fmt::format("cannot connect {} to {}.{}: the {} is connected already",
                                       sender.path(), owner_.path(), name(),
                                       output_is_connected ? "output" : "input"));
  }
  has_sender_ = true;
}

[[gnu::noinline]] void InputState::drop_front() {
  const Cycle now = now_;
  taken_at_last_ = (std::exchange(last_taken_, now) == now ? taken_at_last_ : 0) + 1;
  owner_.moved_token_ = true;
  if (waiting_sender_ != nullptr) std::exchange(waiting_sender_, nullptr)->wake_next();
  if (--size_ == 0) [[likely]] {
    front_ = home_;
    front_due_ = kNever;
    owner_.occupied_inputs_ &= ~bit_;
  } else {
    front_ = front_->next;
    front_due_ = front_->due;
    if (front_due_ > now) owner_.wake_at(front_due_);
  }
}

InputState::Link& InputState::begin_queue(Cycle due) {
  size_ = 1;
  front_due_ = due;
  owner_.occupied_inputs_ |= bit_;
  return *(back_ = front_);
}

InputState::Link& InputState::extend_queue(Cycle due) {
  if (back_->next == front_) [[unlikely]]
    grow();
  ++size_;
  back_ = back_->next;
  back_->due = due;
  return *back_;
}

[[gnu::cold, gnu::noinline]] void InputState::grow() {
  Link& slot = new_slot();
  slot.next = std::exchange(back_->next, &slot);
}

void OutputState::attach(InputState& input, u32 depth) {
  input.accept_sender(owner_, input_ != nullptr);
  input_ = &input;
  depth_ = depth;
}

[[gnu::noinline]] InputState::Link& OutputState::push_next() {
  spend_credit();
  InputState& input = *input_;
  const Cycle due = input.now_ + 1;
  if (input.size_ != 0) return input.extend_queue(due);
  input.owner_.wake_next();
  return input.begin_queue(due);
}

[[gnu::noinline]] InputState::Link& OutputState::push_at(Cycle due) {
  spend_credit();
  InputState& input = *input_;
  due = std::max(due, input.now_ + 1);
  if (input.size_ != 0) return input.extend_queue(due);
  input.owner_.wake_at(due);
  return input.begin_queue(due);
}

void OutputState::spend_credit() {
  assert(input_->size_ + input_->credits_in_flight() < depth_);
  --credits_;
  owner_.moved_token_ = true;
}

[[gnu::noinline]] bool OutputState::collect_credits(u32 count) {
  if (input_ == nullptr) return false;
  const u32 in_flight = input_->credits_in_flight();
  credits_ = i64{depth_} - input_->size_ - in_flight;
  if (credits_ >= count) return true;
  if (in_flight != 0) owner_.wake_next();
  input_->waiting_sender_ = &owner_;
  return false;
}

}  // namespace qedsim
