// A C++ block behind the pins of its twin.
#pragma once

#include "model/kernel/manual_domain.h"
#include "rtl/pins/token_port.h"

namespace qedsim::rtl {

/// Plays the neighbour at one of the block's ports.
class Neighbour {
 public:
  virtual ~Neighbour() = default;

  /// On the cycle before the block's step: sends what the pins offer, or grants their credit.
  virtual void before(const Levels& levels) = 0;
  /// On the cycle after it: shows on the pins what the block has done.
  virtual void after(Levels& levels) = 0;
};

/// Room for a token, besides the credit that is on its way back.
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

/// A block only knows whether it has done a thing, so its valid and ready outputs are high just in
/// the cycles of transfers.
class ModelCore final : public Core {
 public:
  using Make = std::function<std::unique_ptr<Block>(const char* name, ClockDomain&)>;

  ModelCore(const Pinout& pinout, const Make& make);

  Block& block() { return *block_; }

  /// Call these for the streams in their order.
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
  ManualDomain domain_{sc_core::sc_gen_unique_name("_domain")};
  Outside outside_{sc_core::sc_gen_unique_name("_outside"), domain_};
  std::unique_ptr<Block> block_;
  std::vector<std::unique_ptr<Neighbour>> neighbours_;
  std::vector<Tally> tallies_;
  Cycle earliest_ = 0;
};

/// The counter of `block` that the pin counts for.
Counter& counter_of(const Component& block, const CountPin& count);

}  // namespace qedsim::rtl
