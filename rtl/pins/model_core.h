// Wraps a C++ block so that it has the same pins as its twin.
#pragma once

#include "model/kernel/manual_domain.h"
#include "rtl/pins/token_port.h"

namespace qedsim::rtl {

/// Stands in for the neighbouring block at one port, and converts between tokens and pins.
class Neighbour {
 public:
  virtual ~Neighbour() = default;

  /// Called before the block's step. Pushes the token that the pins offer, or turns ready into a
  /// credit.
  virtual void before(const Levels& levels) = 0;
  /// Called after the block's step. Sets the output pins from what the block has pushed or popped.
  virtual void after(Levels& levels) = 0;
};

/// The port depth: one token, plus one for the credit that is still being returned.
inline constexpr u32 kNeighbourDepth = 2;

template <class T, class Fields>
class Sender final : public Neighbour {
 public:
  Sender(Block& owner, Input<T>& port, const Stream& stream, Fields fields)
      : output_(&owner), port_(port), stream_(stream), fields_(fields) {
    output_.connect(port, kNeighbourDepth);
  }

  void before(const Levels& levels) override {
    const bool valid = levels[stream_.valid] != 0;
    const auto payload = stream_.payload(levels);
    if (!offer_.empty()) {
      if (valid && std::ranges::equal(payload, offer_)) return;
      throw BlockFailure("the offer at " + stream_.name + " changed before it was taken");
    }
    if (!valid) return;
    offer_.assign(payload.begin(), payload.end());
    output_.push(unpack<T>(fields_, payload.data()));
  }

  void after(Levels& levels) override {
    levels[stream_.ready] = !offer_.empty() && port_.empty() ? 1 : 0;
    if (port_.empty()) offer_.clear();
  }

 private:
  Output<T> output_;
  Input<T>& port_;
  const Stream& stream_;
  Fields fields_;
  std::vector<u64> offer_;
};

template <class T, class Fields>
class Receiver final : public Neighbour {
 public:
  Receiver(Block& owner, Output<T>& port, const Stream& stream, Fields fields)
      : input_(&owner, stream.name), port_(port), stream_(stream), fields_(fields) {
    port_.connect(input_, 0);
  }

  void before(const Levels& levels) override {
    port_.set_depth(levels[stream_.ready] != 0 ? kNeighbourDepth : 0);
  }

  void after(Levels& levels) override {
    levels[stream_.valid] = input_.empty() ? 0 : 1;
    if (input_.empty()) return;
    T token = input_.pop();
    pack(token, fields_, &levels[stream_.first]);
  }

 private:
  Input<T> input_;
  Output<T>& port_;
  const Stream& stream_;
  Fields fields_;
};

/// A C++ block does not signal valid or ready in advance; it only pushes and pops. Its valid and
/// ready outputs are therefore high only in the cycle of a transfer.
class ModelCore final : public Core {
 public:
  using Make = std::function<std::unique_ptr<Block>(const char* name, ClockDomain&)>;

  ModelCore(const Pinout& pinout, const CoreClock& clock, const Make& make);

  Block& block() { return *block_; }

  /// Call `attach` once for each stream, in the order of the pinout's streams.
  template <class T, class Fields>
  void attach(Input<T>& port, Fields fields) {
    neighbours_.push_back(std::make_unique<Sender<T, Fields>>(outside_, port, next(), fields));
  }
  template <class T, class Fields>
  void attach(Output<T>& port, Fields fields) {
    neighbours_.push_back(std::make_unique<Receiver<T, Fields>>(outside_, port, next(), fields));
  }

  void clock(Levels& levels) override;

 private:
  /// Owns the far ends of the block's ports.
  struct Outside final : Block {
    using Block::Block;
    void step(Cycle /*now*/) override {}
  };

  struct Tally {
    const Counter* counter;
    u32 word;
    u64 shown = 0;
  };

  [[nodiscard]] const Stream& next() const { return pinout_.streams[neighbours_.size()]; }

  const Pinout& pinout_;
  ManualDomain domain_;
  Outside outside_{sc_core::sc_gen_unique_name("_outside"), domain_};
  std::unique_ptr<Block> block_;
  std::vector<std::unique_ptr<Neighbour>> neighbours_;
  std::vector<Tally> tallies_;
  Cycle earliest_ = 0;
};

/// Returns the counter of `block` that the pin `count` increments.
Counter& counter_of(const Component& block, const CountPin& count);

}  // namespace qedsim::rtl
