#include "sim/faults/faulty_drivers.h"

#include <fmt/format.h>

namespace qedsim::sim {

FaultyDrivers::FaultyDrivers(verbs::MessageGate& gate, const Component& host) : host_(host) {
  gate.guard_with([this](const verbs::MessageGate::Message& message) { return ignores(message); });
}

void FaultyDrivers::add_rule(FaultTally& tally, u64 seed) {
  const FaultRule& rule = tally.rule();
  rules_.push_back({Picker(tally, seed, host_.path()),
                    Matcher(rule.match, {}, Matcher::QpOwner::kReceiver),
                    Matcher(rule.after.match, {}, Matcher::QpOwner::kReceiver),
                    rule.after.nth.has_value() ? *rule.after.nth : 1});
}

bool FaultyDrivers::ignores(const verbs::MessageGate::Message& message) {
  const DecodedFrame described{.types = {message.types.begin(), message.types.end()},
                               .is_reply = message.is_reply,
                               .transaction = message.transaction};
  const Time now = host_.local_time();
  Picker* winner = nullptr;
  for (Rule& rule : rules_) {
    Picker& picker = rule.picker;
    if (rule.match.matches(described) && picker.is_active(now) && picker.picks(now) &&
        winner == nullptr) {
      winner = &picker;
    }
    if (picker.awaits_trigger() && rule.trigger.matches(described) && now >= *picker.rule().at &&
        --rule.triggers_left == 0) {
      picker.activate(now);
    }
  }
  if (winner == nullptr) return false;
  host_.log(LogLevel::kInfo, "fault {}: {} {}", *winner->rule().name, *winner->rule().action,
            fmt::join(message.types, " "));
  return winner->fire({}, now).copies == 0;
}

}  // namespace qedsim::sim
