#pragma once

#include "sim/workloads/verbs/verbs_spec.h"
#include "sim/workloads/wire_bytes.h"

namespace qedsim::sim {

/// Times the requests of one flow at its source, and enters its messages in the results.
class FlowMeter {
 public:
  FlowMeter(const VerbsSpec& spec, const Host& host, FabricLayout::Route route,
            WorkloadResult& result, FlowResult& record)
      : spec_(spec), host_(host), route_(route), result_(result), record_(record) {
    clock_.workload = *spec.name;
  }

  StageClock& clock() { return clock_; }
  /// The messages that have completed without an error.
  [[nodiscard]] u64 messages() const { return messages_; }

  void posted(Time now) {
    if (!record_.start) record_.start = now;
    clock_.posted(now);
  }

  /// The oldest request has been polled from `cq`. Returns the time that it spent in each stage.
  StageTimes polled(Time now, const verbs::CompletionQueue& cq) {
    const bool by_interrupt = *spec_.completion == verbs::WaitMode::kInterrupt;
    return clock_.completed(now, by_interrupt ? std::optional(cq.notified_at()) : std::nullopt);
  }

  /// The latency of a pingpong is half of the time that a message has `taken`.
  void count_message(u32 length, Time taken, const StageTimes& stages) {
    ++messages_;
    result_.add_message(*spec_.pattern == VerbsSpec::Pattern::kPingpong ? taken / 2 : taken,
                        stages);
    wire_bytes_ += wire_bytes_for(host_, *spec_.qp.mtu, length);
    record_.ideal = route_.ideal_time(wire_bytes_);
  }

 private:
  const VerbsSpec& spec_;
  const Host& host_;
  FabricLayout::Route route_;
  WorkloadResult& result_;
  FlowResult& record_;
  StageClock clock_;
  u64 messages_ = 0;
  FabricLayout::Packets wire_bytes_;
};

}  // namespace qedsim::sim
