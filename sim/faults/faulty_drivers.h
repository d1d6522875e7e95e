#pragma once

#include "sim/drivers/verbs/message_gate.h"
#include "sim/faults/matcher.h"
#include "sim/faults/picker.h"

namespace qedsim::sim {

/// Hooks into one host's message gate, and makes its drivers ignore the messages that rules pick.
class FaultyDrivers {
 public:
  FaultyDrivers(verbs::MessageGate& gate, const Component& host);
  FaultyDrivers(const FaultyDrivers&) = delete;
  FaultyDrivers& operator=(const FaultyDrivers&) = delete;

  void add_rule(FaultTally& tally, u64 seed);

 private:
  struct Rule {
    Picker picker;
    Matcher match;
    Matcher trigger;
    u64 triggers_left;
  };

  bool ignores(const verbs::MessageGate::Message& message);

  const Component& host_;
  std::deque<Rule> rules_;
};

}  // namespace qedsim::sim
