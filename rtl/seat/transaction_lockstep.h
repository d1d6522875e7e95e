#pragma once

#include "rtl/seat/lockstep.h"

namespace qedsim::rtl {

/// Compares each output's transfers in order, ignoring their cycles. The model has a queue at each
/// input, and a token joins it in the cycle in which it is first offered to the twin.
///
/// Tagged reads are paired by their contents, because their order and their tags depend on timing.
/// The model receives the same response as the twin, with the tag replaced by its own.
class TransactionLockstep final : public Lockstep {
 public:
  TransactionLockstep(const Pinout& pinout, std::unique_ptr<Core> model);

  void finish(Cycle end) override;

 private:
  using Payload = std::vector<u64>;

  struct Transfer {
    Cycle cycle;
    Payload payload;
  };

  struct Port {
    const Stream* stream;
    /// For an input: the tokens that the model has not accepted yet, and whether the token now
    /// offered to the twin has already been queued.
    std::deque<Payload> waiting;
    bool offer_is_known = false;
    /// For an output: each side's transfers that the other side has not made yet.
    std::deque<Transfer> twin;
    std::deque<Transfer> model;
    bool is_ready = false;
    bool is_tagged = false;
  };

  struct Read {
    Transfer request;  ///< The tag field is cleared.
    std::optional<u64> twin_tag;
    std::optional<u64> model_tag;
    std::optional<Payload> answer;
  };

  void drive(const Levels& twin, Levels& model) override;
  void compare(const Levels& twin, const Levels& model) override;
  [[nodiscard]] bool has_input_for(const Levels& model) const override;

  void take_offer(Port& port, const Levels& twin);
  void pair_read(const Levels& levels, std::optional<u64> Read::*tag);
  void deliver_answers();
  [[noreturn]] void report_backlog(const Port& port) const;

  std::vector<Port> ports_;
  const TaggedReads* tagged_;
  std::deque<Read> reads_;
};

}  // namespace qedsim::rtl
