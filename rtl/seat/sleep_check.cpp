#include "rtl/seat/sleep_check.h"

#include <fmt/core.h>

namespace qedsim::rtl {
namespace {

// Replaying every skipped clock edge would make idle time as slow to simulate as busy time. A block
// that wrongly sleeps on unfinished work makes the NIC wait, so a longer sleep is probed for
// longer.
constexpr Cycle kMinProbeEdges = 64;
constexpr Cycle kSkippedEdgesPerProbe = 16;
constexpr Cycle kMaxProbeEdges = 16'384;

}  // namespace

Cycle SleepCheck::deadline() const {
  const Cycle asked = asleep_[Pinout::kDeadline];
  return asked > asleep_[Pinout::kNow] ? asked : kNever;
}

void SleepCheck::probe_until(Cycle end) {
  if (probed_ == nullptr || asleep_.empty()) return;
  const Cycle first = asleep_[Pinout::kNow] + 1;
  end = std::min(end, deadline());
  if (end <= first) return;
  const Cycle slept = end - first;
  const Cycle edges =
      std::min({slept, kMinProbeEdges + slept / kSkippedEdgesPerProbe, kMaxProbeEdges});
  Levels levels = asleep_;
  for (Cycle cycle = first; cycle < first + edges; ++cycle) {
    levels[Pinout::kNow] = cycle;
    probed_->clock_untraced(levels);
    require_idle(levels);
  }
}

void SleepCheck::follow(const Levels& levels) {
  const auto is_unchanged = [&](const Stream& stream) {
    const u32 input = stream.is_output ? stream.ready : stream.valid;
    return asleep_[input] == levels[input];
  };
  if (!asleep_.empty() && levels[Pinout::kNow] < deadline() &&
      std::ranges::all_of(pinout_.streams, is_unchanged)) {
    require_idle(levels);
  }
  asleep_.clear();
  if (levels[Pinout::kIdle] != 0 && !pinout_.anything_moves(levels)) asleep_ = levels;
}

void SleepCheck::require_idle(const Levels& levels) const {
  const auto moving = std::ranges::find_if(
      pinout_.streams, [&](const Stream& stream) { return stream.moves(levels); });
  const bool moves = moving != pinout_.streams.end();
  if (!moves && levels[Pinout::kIdle] != 0) return;
  throw BlockFailure(fmt::format(
      "port idle_o was 1 at cycle {}, yet at cycle {} the block {}, with no new input and before "
      "deadline_o; idle_o stops the clock, so it must be 0 while the block has work to do",
      asleep_[Pinout::kNow], levels[Pinout::kNow],
      moves ? "makes a transfer at " + moving->name : "is busy again"));
}

}  // namespace qedsim::rtl
