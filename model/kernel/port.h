// Registered ports with credit-based flow control. A token is one item on a port. A token takes at
// least one cycle to arrive, and so does its returned credit, so the order in which blocks are
// stepped within a cycle cannot matter.
//
// A packet passes through about forty ports. What does not depend on the token's type is shared by
// all of them, since a packet's code is already larger than the CPU's instruction cache.
#pragma once

#include <cassert>
#include <forward_list>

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
      : InputState(owner, name), show_(show) {
    start_at(first_slot_);
  }

  T& front() { return token_in(front_slot()); }
  [[nodiscard]] const T& front() const { return token_in(front_slot()); }

  void show_front(Fields& field) const override {
    field.is_declaring() ? show_(field, T()) : show_(field, front());
  }

  [[gnu::always_inline]] T pop() {
    assert(!empty());
    T token = std::move(front());
    drop_front();
    return token;
  }

 private:
  template <class>
  friend class Output;

  struct Slot : Link {
    T token{};
  };

  static T& token_in(Link& slot) { return static_cast<Slot&>(slot).token; }
  Link& new_slot() override { return other_slots_.emplace_front(); }

  Slot first_slot_;
  std::forward_list<Slot> other_slots_;
  ShowToken<T> show_;
};

/// The part of an `Output` that does not depend on the token type.
class OutputState {
 public:
  explicit OutputState(Block* owner) : owner_(*owner) {}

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

 protected:
  void attach(InputState& input, u32 depth);

  // These two spend a credit, and return the slot that the caller must fill.
  InputState::Link& push_next();
  InputState::Link& push_at(Cycle due);

 private:
  void spend_credit();
  bool collect_credits(u32 count);

  /// The credits that `collect_credits` last counted, minus those used since.
  i64 credits_ = 0;
  Block& owner_;
  InputState* input_ = nullptr;
  u32 depth_ = 0;
};

template <class T>
class Output : public OutputState {
 public:
  using OutputState::OutputState;

  /// Connects to `input`, with at most `depth` tokens in transit or queued. Throws
  /// `std::logic_error` if either end is already connected.
  void connect(Input<T>& input, u32 depth) {
    attach(input, depth);
    // The default is chosen here, so that it is compiled only in the files that connect ports.
    if (input.show_ == nullptr) input.show_ = show_token<T>;
  }

  /// The receiver sees the token on the next cycle. Tokens stay in order.
  [[gnu::always_inline]] void push(T&& token) {
    Input<T>::token_in(push_next()) = std::move(token);
  }
  [[gnu::always_inline]] void push(const T& token) { Input<T>::token_in(push_next()) = token; }

  /// The receiver sees the token at `due` or on the next cycle, whichever is later.
  [[gnu::always_inline]] void push(T&& token, Cycle due) {
    Input<T>::token_in(push_at(due)) = std::move(token);
  }
  [[gnu::always_inline]] void push(const T& token, Cycle due) {
    Input<T>::token_in(push_at(due)) = token;
  }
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
