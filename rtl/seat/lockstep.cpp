#include "rtl/seat/lockstep.h"

#include <fmt/core.h>

#include "hal/base/file.h"
#include "rtl/seat/transaction_lockstep.h"

namespace qedsim::rtl {
namespace {

std::span<const u64> field_in(std::span<const u64> payload, const Stream& stream,
                              const Pin& field) {
  return payload.subspan(field.word - stream.first, field.words());
}

/// Requires both sides to make the same transfers and counter increments in the same cycles.
class CycleLockstep final : public Lockstep {
 public:
  CycleLockstep(const Pinout& pinout, const Core& twin, std::unique_ptr<Core> model)
      : Lockstep(pinout, std::move(model)) {
    for (const CountPin& count : pinout.counts) {
      if (twin.drives(count.pin)) counts_.push_back(count.pin);
    }
  }

 private:
  void drive(const Levels& twin, Levels& model) override { model = twin; }

  void compare(const Levels& twin, const Levels& model) override {
    for (const Stream& stream : pinout().streams) {
      if (stream.is_output) compare_stream(stream, twin, model);
    }
    for (const Stream& stream : pinout().streams) {
      if (!stream.is_output) compare_stream(stream, twin, model);
    }
    for (const Pin& count : counts_) {
      if (twin[count.word] == model[count.word]) continue;
      throw BlockFailure(fmt::format("port {} is {} in the twin and {} in the C++ block",
                                     count.name, twin[count.word], model[count.word]));
    }
  }

  static void compare_stream(const Stream& stream, const Levels& twin, const Levels& model) {
    const bool moves = stream.moves(twin);
    if (moves != stream.moves(model)) {
      throw BlockFailure(fmt::format(
          "port {0}: {0}_{1}_o is {2:d} in the twin and {3:d} in the C++ block, for {4}",
          stream.name, stream.is_output ? "valid" : "ready", moves, !moves,
          describe_transfer(stream, stream.payload(moves ? twin : model))));
    }
    if (moves) compare_transfers(stream, stream.payload(twin), stream.payload(model));
  }

  std::vector<Pin> counts_;
};

std::string binary_of(const Pin& pin, const Levels& levels) {
  std::string bits;
  for (unsigned bit = pin.width; bit-- > 0;) {
    bits += (levels[pin.word + bit / 64] >> bit % 64 & 1) != 0 ? '1' : '0';
  }
  return bits;
}

}  // namespace

std::unique_ptr<Lockstep> Lockstep::make(Comparison comparison, const Pinout& pinout,
                                         const Core& twin, std::unique_ptr<Core> model) {
  if (comparison == Comparison::kTransaction) {
    return std::make_unique<TransactionLockstep>(pinout, std::move(model));
  }
  return std::make_unique<CycleLockstep>(pinout, twin, std::move(model));
}

Cycle Lockstep::follow(const Levels& twin) {
  const Snapshot& before = history_[(cycles_ + kHistory - 1) % kHistory];
  Snapshot& now = history_[cycles_++ % kHistory];
  now.twin = twin;
  now.model = before.model;
  now.model.resize(pinout_.words);
  drive(twin, now.model);
  model_->clock(now.model);
  compare(twin, now.model);
  const bool is_busy = now.model[Pinout::kIdle] == 0 || has_input_for(now.model);
  return is_busy ? twin[Pinout::kNow] + 1 : now.model[Pinout::kDeadline];
}

void Lockstep::write_history(const std::filesystem::path& path, Frequency clock) const {
  const auto sides = {std::pair{"twin", &Snapshot::twin}, std::pair{"model", &Snapshot::model}};
  std::string text = "$version qedsim $end\n$timescale 1ps $end\n";
  text += fmt::format("$scope module {} $end\n$var wire 1 clk clk_i $end\n", pinout_.block);
  for (const auto& [side, levels] : sides) {
    text += fmt::format("$scope module {} $end\n", side);
    for (const Pin& pin : pinout_.pins) {
      text += fmt::format("$var wire {} {}{} {} $end\n", pin.width, side, pin.word, pin.name);
    }
    text += "$upscope $end\n";
  }
  text += "$upscope $end\n$enddefinitions $end\n";

  for (u64 i = cycles_ - std::min<u64>(cycles_, kHistory); i < cycles_; ++i) {
    const Snapshot& snapshot = history_[i % kHistory];
    const Time edge = clock.time_of(snapshot.twin[Pinout::kNow]);
    text += fmt::format("#{}\n1clk\n", edge.count());
    for (const auto& [side, levels] : sides) {
      for (const Pin& pin : pinout_.pins) {
        text += fmt::format("b{} {}{}\n", binary_of(pin, snapshot.*levels), side, pin.word);
      }
    }
    text += fmt::format("#{}\n0clk\n", (edge + clock.time_of(1) / 2).count());
  }
  replace_file(path, text);
}

std::string hex_of(std::span<const u64> words) {
  while (words.size() > 1 && words.back() == 0) words = words.first(words.size() - 1);
  std::string text = fmt::format("{:x}", words.back());
  for (std::size_t i = words.size() - 1; i-- > 0;) text += fmt::format("{:016x}", words[i]);
  return text;
}

std::string describe_transfer(const Stream& stream, std::span<const u64> payload) {
  std::string text;
  for (const Pin& field : stream.fields) {
    const std::size_t start = stream.name.size() + 1;
    text += fmt::format("{}{}=0x{}", text.empty() ? "" : " ",
                        field.name.substr(start, field.name.size() - start - 2),
                        hex_of(field_in(payload, stream, field)));
  }
  return text;
}

void compare_transfers(const Stream& stream, std::span<const u64> twin,
                       std::span<const u64> model) {
  if (std::ranges::equal(twin, model)) return;
  for (const Pin& field : stream.fields) {
    const auto ours = field_in(twin, stream, field);
    const auto theirs = field_in(model, stream, field);
    if (std::ranges::equal(ours, theirs)) continue;
    throw BlockFailure(fmt::format("port {}: {} is 0x{} in the twin and 0x{} in the C++ block",
                                   stream.name, field.name, hex_of(ours), hex_of(theirs)));
  }
}

}  // namespace qedsim::rtl
