// Registered ports with credit-based flow control. A token is one item on a port. A token takes at
// least one cycle to arrive, and so does its returned credit, so the order in which blocks are
// stepped within a cycle cannot matter.
//
// A packet passes through about forty ports, so the common code paths are inlined and the rare ones
// are kept out of line.
#pragma once

#include <cassert>

#include "hal/base/ring.h"
#include "hal/base/trace/fields.h"
#include "model/kernel/clock_domain.h"

namespace qedsim {

/// Lists a token's fields for waveforms.
template <class T>
using ShowToken = void (*)(Fields&, const T&);

/// The receiving end, which holds the queue.
template <class T>
class Input final : public InputState {
 public:
  /// `show` is for a token that cannot list its own fields, such as a number or a frame.
  Input(Block* owner, std::string_view name, ShowToken<T> show = nullptr)
      : InputState(owner, name), show_(show) {}

  T& front() { return queue_.front().token; }
  [[nodiscard]] const T& front() const { return queue_.front().token; }

  [[nodiscard]] std::optional<u32> queued() const override { return queue_.size(); }
  void show_front(Fields& field) const override {
    field.is_declaring() ? show_(field, T()) : show_(field, front());
  }

  [[gnu::always_inline]] T pop() {
    assert(!empty());
    T token = std::move(front());
    drop_front();
    return token;
  }

  /// Use this instead of `pop` after moving a large token out of `front()`.
  [[gnu::always_inline]] void drop_front() {
    queue_.drop_front();
    if (queue_.empty()) {
      mark_empty();
    } else {
      advance_front(queue_.front().due);
    }
    count_taken();
  }

 private:
  template <class>
  friend class Output;

  struct Slot {
    Cycle due;
    T token;
  };

  Ring<Slot> queue_;
  ShowToken<T> show_;
};

template <class T>
class Output {
 public:
  explicit Output(Block* owner) : owner_(*owner) {}

  /// Connects to `input`, with at most `depth` tokens in transit or queued. Throws
  /// `std::logic_error` if either end is already connected.
  void connect(Input<T>& input, u32 depth) {
    input.accept_sender(owner_, input_ != nullptr);
    // The default is chosen here, so that it is compiled only in the files that connect ports.
    if (input.show_ == nullptr) input.show_ = show_token<T>;
    input_ = &input;
    depth_ = depth;
  }
  /// Changes the depth, for a receiver whose capacity varies from cycle to cycle.
  void set_depth(u32 depth) {
    depth_ = depth;
    credits_ = 0;
  }

  /// Whether `count` tokens may be pushed. If not, the owner is woken when a credit returns. An
  /// output that is not connected never has credit.
  [[nodiscard, gnu::always_inline]] bool has_credit(u32 count = 1) {
    if (credits_ >= count) [[likely]]
      return true;
    return collect_credits(count);
  }

  /// The receiver sees the token on the next cycle. Tokens stay in order.
  [[gnu::always_inline]] void push(T&& token) {
    const Cycle due = owner_.now() + 1;
    if (enqueue(std::move(token), due)) input_->set_front_due(due).wake_next();
  }
  [[gnu::always_inline]] void push(const T& token) { push(T(token)); }

  /// The receiver sees the token at `due` or on the next cycle, whichever is later.
  [[gnu::always_inline]] void push(T&& token, Cycle due) {
    due = std::max(due, owner_.now() + 1);
    if (enqueue(std::move(token), due)) input_->set_front_due(due).wake_at(due);
  }
  [[gnu::always_inline]] void push(const T& token, Cycle due) { push(T(token), due); }

 private:
  /// Returns whether the token is at the front.
  [[gnu::always_inline]] bool enqueue(T&& token, Cycle due) {
    assert(input_->queue_.size() + input_->credits_in_flight() < depth_);
    --credits_;
    owner_.moved_token_ = true;
    const bool is_first = input_->queue_.empty();
    auto& slot = input_->queue_.extend();
    slot.due = due;
    slot.token = std::move(token);
    return is_first;
  }

  [[gnu::noinline]] bool collect_credits(u32 count) {
    if (input_ == nullptr) return false;
    const u32 in_flight = input_->credits_in_flight();
    credits_ = i64{depth_} - input_->queue_.size() - in_flight;
    if (credits_ >= count) return true;
    if (in_flight != 0) owner_.wake_next();
    input_->waiting_sender_ = &owner_;
    return false;
  }

  /// The credits that `collect_credits` last counted, minus those used since.
  i64 credits_ = 0;
  Block& owner_;
  Input<T>* input_ = nullptr;
  u32 depth_ = 0;
};

/// An input for tokens from outside the domain. They arrive after a physical delay, and there are
/// no credits.
template <class T>
class Inbox final : public Port {
 public:
  Inbox(Block* owner, std::string_view name, ShowToken<T> show = show_token<T>)
      : Port(owner, name), owner_(*owner), show_(show) {}

  [[nodiscard]] bool is_connected() const override { return true; }
  [[nodiscard]] std::optional<u32> queued() const override { return std::nullopt; }
  void show_front(Fields& field) const override {
    field.is_declaring() ? show_(field, T()) : show_(field, queue_.front().token);
  }

  /// `arrival` must be at least the domain's shortest inbound delay after the current time.
  [[gnu::always_inline]] void deliver(T token, Time arrival) {
    latest_ = std::max(latest_, arrival);
    queue_.push({latest_, std::move(token)});
    if (queue_.size() > 1) return;
    front_due_ = owner_.clock().cycle_at(latest_);
    owner_.wake_from_outside(front_due_);
  }

  [[nodiscard]] bool empty() const { return front_due_ > owner_.now(); }
  T& front() { return queue_.front().token; }
  /// The exact time at which the front token came.
  [[nodiscard]] Time arrival() const { return queue_.front().arrival; }

  T pop() {
    T token = queue_.pop().token;
    last_taken_ = owner_.now();
    owner_.moved_token_ = true;
    front_due_ = queue_.empty() ? kNever : owner_.clock().cycle_at(arrival());
    owner_.wake_at(std::max(front_due_, owner_.now() + 1));
    return token;
  }

 private:
  struct Slot {
    Time arrival;
    T token;
  };

  Block& owner_;
  Ring<Slot> queue_;
  Time latest_{};
  ShowToken<T> show_;
};

}  // namespace qedsim
