// The pins of a block, which its twin and its C++ model share.
#pragma once

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "hal/base/units.h"

namespace qedsim::rtl {

/// The values of all pins in one cycle. Each pin occupies whole 64-bit words, least significant
/// first.
using Levels = std::vector<u64>;

struct Pin {
  std::string name;
  unsigned width;
  bool is_output;
  /// The index of the pin's first word in Levels.
  u32 word;

  [[nodiscard]] u32 words() const { return divide_up(width, 64); }
  [[nodiscard]] std::span<const u64> in(const Levels& levels) const {
    return std::span(levels).subspan(word, words());
  }
};

/// A valid/ready port. A transfer is a cycle in which both are high. `valid`, `ready`, `first` and
/// `end` are indexes into Levels.
struct Stream {
  std::string name;
  bool is_output;
  u32 valid;
  u32 ready;
  /// The payload pins. They are contiguous, in the words from `first` up to `end`.
  std::vector<Pin> fields;
  u32 first;
  u32 end;

  /// Whether the stream makes a transfer in this cycle.
  [[nodiscard]] bool moves(const Levels& levels) const {
    return (levels[valid] & levels[ready]) != 0;
  }
  [[nodiscard]] std::span<const u64> payload(const Levels& levels) const {
    return std::span(levels).subspan(first, end - first);
  }
};

/// An output that gives this cycle's increment of one of the block's counters. A twin may omit it.
struct CountPin {
  std::string counter;
  Pin pin;
};

/// A request stream and its response stream. Responses may arrive in any order, and are matched to
/// requests by a tag that the block chooses.
struct TaggedReads {
  std::size_t request_stream;  ///< An index into `Pinout::streams`, as is `answer_stream`.
  std::size_t answer_stream;
  u32 request_tag;  ///< An index into Levels, as is `answer_tag`.
  u32 answer_tag;
};

struct Pinout {
  static constexpr u32 kNow = 0;
  static constexpr u32 kIdle = 1;
  static constexpr u32 kDeadline = 2;

  explicit Pinout(std::string name) : block(std::move(name)) {
    add_pin("now_i", 64, false);
    add_pin("idle_o", 1, true);
    add_pin("deadline_o", 64, true);
  }

  Pin add_pin(std::string name, unsigned width, bool is_output) {
    const Pin& pin = pins.emplace_back(Pin{std::move(name), width, is_output, words});
    words += pin.words();
    return pin;
  }

  [[nodiscard]] const Pin& pin(std::string_view name) const {
    const auto found = std::ranges::find(pins, name, &Pin::name);
    if (found == pins.end()) throw std::logic_error(block + " has no pin " + std::string(name));
    return *found;
  }
  [[nodiscard]] bool is_optional(const Pin& pin) const {
    return !counts.empty() && pin.word >= counts.front().pin.word;
  }
  [[nodiscard]] bool anything_moves(const Levels& levels) const {
    return std::ranges::any_of(streams, [&](const Stream& s) { return s.moves(levels); });
  }

  std::string block;
  /// Every pin except `clk_i` and `rst_ni`, in the order of Levels. The count pins come last.
  std::vector<Pin> pins;
  std::vector<Stream> streams;
  std::vector<CountPin> counts;
  std::optional<TaggedReads> tagged;
  u32 words = 0;
};

/// A Verilog parameter of a twin.
struct Parameter {
  std::string name;
  std::string value;

  auto operator<=>(const Parameter&) const = default;
};

/// Thrown when a block fails an assertion, or when the protocol of one of its ports is violated.
class BlockFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A block that is driven through its pins and is already out of reset: either a Verilated twin or
/// the C++ model.
class Core {
 public:
  virtual ~Core() = default;

  /// Runs one cycle: evaluates the outputs for these inputs, and then applies the clock edge. May
  /// throw a BlockFailure.
  virtual void clock(Levels& levels) = 0;
  /// Returns false for an optional pin that the block lacks.
  [[nodiscard]] virtual bool drives(const Pin& /*pin*/) const { return true; }
};

}  // namespace qedsim::rtl
