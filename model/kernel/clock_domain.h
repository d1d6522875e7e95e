// Blocks, and the clock domain that steps them.
#pragma once

#include "hal/base/frequency.h"
#include "hal/base/random.h"
#include "model/kernel/calendar.h"
#include "model/kernel/domain.h"

namespace qedsim {

class Block;
class DomainWaves;
class Fields;
class InputState;
class OutputState;
class Port;
class StandIn;

/// A domain of blocks on one core clock. Cycles in which no block is due cost nothing to simulate.
class ClockDomain : public Domain {
 public:
  ClockDomain(const sc_core::sc_module_name& name, Component* parent, const KernelOptions& options,
              const CoreClock& clock = {});

  [[nodiscard]] const CoreClock& clock() const { return clock_; }
  [[nodiscard]] Time local_time() const override { return clock_.time_of(now_); }

 private:
  friend class Block;
  friend class DomainWaves;
  friend class InputState;
  friend class ManualDomain;
  friend class StandIn;

  Time run_until(Time horizon) override;
  /// Steps the blocks when there are waveforms, stand-ins or test options.
  void step_with_options(Calendar::Blocks due);
  [[nodiscard]] std::span<Block* const> blocks() const { return {blocks_.data(), block_count_}; }

  DomainWaves* waves_ = nullptr;  ///< Set only around the window of a waveform.
  bool is_traced_ = false;
  bool has_stand_in_ = false;
  u32 block_count_ = 0;
  CoreClock clock_;
  Cycle now_ = 0;
  Calendar calendar_;
  std::array<Block*, Calendar::kMaxBlocks> blocks_{};
  Random shuffle_;
};

/// The part of a block that every step and every token touches. As the block's first base, it fills
/// one cache line together with the pointer to the virtual functions.
class alignas(64) BlockCore {
 public:
  BlockCore(const BlockCore&) = delete;
  BlockCore& operator=(const BlockCore&) = delete;
  virtual ~BlockCore() = default;

 protected:
  virtual void step(Cycle now) = 0;

 private:
  friend class Block;
  friend class ClockDomain;
  friend class InputState;
  friend class StandIn;
  friend class OutputState;
  template <class>
  friend class Inbox;

  BlockCore(ClockDomain& domain, Calendar::Blocks bit) : domain_(domain), bit_(bit) {}

  ClockDomain& domain_;
  Calendar::Blocks bit_;
  Cycle last_asked_ = kNever;
  u32 occupied_inputs_ = 0;  ///< The mask of inputs that hold tokens, visible or not.
  bool moved_token_ = false;
};

/// A piece of hardware that acts on clock edges and sleeps between them.
///
/// A block is stepped when a token becomes visible at an input, when a credit that it lacked
/// returns, on any cycle that it has requested, and on the cycle after it pushed or popped a token
/// while other tokens were waiting. It may also be stepped on other cycles, and such extra steps
/// must not change its behaviour.
class Block : public BlockCore, public sc_core::sc_module, public Component {
 public:
  Block(const sc_core::sc_module_name& name, ClockDomain& domain);

  [[nodiscard]] const CoreClock& clock() const { return domain_.clock_; }

  /// Returns the name of each input that holds tokens, and the time at which its first token is
  /// due.
  [[nodiscard]] std::vector<std::pair<std::string_view, Time>> waiting_tokens() const;

  /// Lists what waveforms show of the work that the block holds. It is called after each step, and
  /// may depend only on the block's own members and inputs.
  virtual void show_state(Fields& /*field*/) const {}

 protected:
  [[nodiscard]] Cycle now() const { return domain_.now_; }
  [[nodiscard]] const Component& domain() const { return domain_; }
  /// Whether the run has waveforms of this domain. A block may then keep more for `show_state`.
  [[nodiscard]] bool is_traced() const { return domain_.is_traced_; }

  /// Requests a step at `cycle`, which must be in the future or `kNever`.
  void wake_at(Cycle cycle);
  void wake_next() { domain_.calendar_.add_next(bit_); }

  /// Given a mask of `InputState::bit()` values, returns the bits of the inputs that have a visible
  /// token. Inputs get their bits, lowest first, in the order of their construction.
  [[nodiscard]] u32 waiting_among(u32 inputs) const;
  [[nodiscard]] bool has_waiting(u32 inputs) const;
  /// Call this at the end of a step, so that tokens that are still waiting do not cause a step on
  /// the next cycle.
  void let_tokens_wait() { moved_token_ = false; }

 private:
  friend class ClockDomain;
  friend class DomainWaves;
  friend class ManualDomain;
  friend class StandIn;
  friend class Port;
  friend class InputState;
  friend class OutputState;
  template <class>
  friend class Inbox;

  static constexpr u32 kMaxInputs = 32;

  /// Steps the block, or its stand-in if it has one.
  void run(Cycle now);
  void run_itself(Cycle now);

  /// Returns the new input's bit.
  u32 add_input(InputState& input);

  void wake_from_outside(Cycle cycle) {
    wake_at(cycle);
    domain_.expect(clock().time_of(cycle));
  }

  std::array<InputState*, kMaxInputs> inputs_{};
  u32 input_count_ = 0;
  StandIn* stand_in_ = nullptr;
  std::vector<const Port*> ports_;
};

/// The receiving end of a port, as waveforms see it.
class Port {
 public:
  Port(Block* owner, std::string_view name) : name_(name) { owner->ports_.push_back(this); }
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] virtual bool is_connected() const = 0;
  /// The tokens that are queued or in transit. Empty if that depends on how far other domains have
  /// run ahead.
  [[nodiscard]] virtual std::optional<u32> queued() const = 0;
  /// Lists the fields of the front token, or declares them.
  virtual void show_front(Fields& field) const = 0;

 private:
  friend class DomainWaves;

  std::string_view name_;

 protected:
  ~Port() = default;

  Cycle front_due_ = kNever;  ///< When the front token is visible. `kNever` if there is none.
  Cycle last_taken_ = kNever;
};

/// The part of an `Input` that does not depend on the token type. Its queue is a circular list of
/// slots, which grows to the most tokens that the port has ever held.
class InputState : public Port {
 public:
  [[nodiscard]] u32 bit() const { return bit_; }
  [[nodiscard]] bool empty() const { return front_due_ > now_; }
  [[nodiscard]] bool is_connected() const override { return has_sender_; }
  [[nodiscard]] std::optional<u32> queued() const override { return size_; }

  /// Use this instead of `pop` after moving a large token out of `front()`.
  void drop_front();

 protected:
  /// An `Input` adds the token. A token that has been popped stays in its slot, moved from.
  struct Link {
    Link* next = this;
    Cycle due = 0;
  };

  InputState(Block* owner, std::string_view name);
  ~InputState() = default;

  /// An empty queue always starts again at `home`, which therefore stays in the CPU's cache.
  void start_at(Link& home) { home_ = front_ = &home; }
  [[nodiscard]] Link& front_slot() const { return *front_; }

 private:
  friend class Block;
  friend class OutputState;

  virtual Link& new_slot() = 0;

  void accept_sender(const Block& sender, bool output_is_connected);
  /// Adds a token to the empty queue. The caller must wake the owner at `due`.
  Link& begin_queue(Cycle due);
  Link& extend_queue(Cycle due);
  void grow();
  [[nodiscard]] u32 credits_in_flight() const { return last_taken_ == now_ ? taken_at_last_ : 0; }

  const Cycle& now_;
  Block& owner_;
  u32 bit_;
  u32 size_ = 0;
  Link* front_ = nullptr;
  Link* back_ = nullptr;
  Link* home_ = nullptr;
  Block* waiting_sender_ = nullptr;
  u32 taken_at_last_ = 0;
  bool has_sender_ = false;
};

/// Replaces a block for the rest of the run: the stand-in is stepped instead, and drives the
/// block's ports.
class StandIn {
 public:
  explicit StandIn(Block& block) : block_(block) {
    block.stand_in_ = this;
    block.domain_.has_stand_in_ = true;
  }
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  virtual ~StandIn() = default;

  virtual void step(Cycle now) = 0;
  [[nodiscard]] const CoreClock& clock() const { return block_.clock(); }

 protected:
  void wake_at(Cycle cycle) { block_.wake_at(cycle); }

 private:
  Block& block_;
};

[[gnu::always_inline]] inline u32 Block::waiting_among(u32 inputs) const {
  u32 waiting = 0;
  for (inputs &= occupied_inputs_; inputs != 0; inputs &= inputs - 1) {
    const InputState& input = *inputs_[static_cast<u32>(std::countr_zero(inputs))];
    waiting |= input.front_due_ <= now() ? input.bit_ : 0;
  }
  return waiting;
}

[[gnu::always_inline]] inline bool Block::has_waiting(u32 inputs) const {
  for (inputs &= occupied_inputs_; inputs != 0; inputs &= inputs - 1) {
    if (inputs_[static_cast<u32>(std::countr_zero(inputs))]->front_due_ <= now()) return true;
  }
  return false;
}

inline void Block::run(Cycle now) { stand_in_ != nullptr ? stand_in_->step(now) : run_itself(now); }

[[gnu::always_inline]] inline void Block::run_itself(Cycle now) {
  moved_token_ = false;
  step(now);
  if (occupied_inputs_ != 0 && moved_token_ && has_waiting(occupied_inputs_)) wake_next();
}

}  // namespace qedsim
