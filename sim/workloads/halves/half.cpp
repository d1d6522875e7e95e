#include "sim/workloads/halves/half.h"

namespace qedsim::sim {

Team::Team(Channel& out_of_band, ResponderGate& gate, const HalfPlan& halves)
    : channel(out_of_band), responders(gate), barrier(channel, halves.size()) {
  for (u32 half = 0; half < halves.size(); ++half) {
    mailboxes.push_back(channel.add_mailbox(halves[half].host));
  }
}

Half::Half(const WorkloadSpec& spec, const Site& site)
    : cpu_(site.cpu),
      plan_(spec.halves()[site.half]),
      fabric_(site.fabric),
      name_(*spec.name),
      adapter_(site.adapter(plan_.host)),
      team_(*site.team),
      mailbox_(team_.mailboxes[site.half]) {}

void Half::run() {
  transfer();
  if (!cpu_.halted()) result_.status = has_failed() ? first_failure_ : "ok";
}

bool Half::attempt(const std::function<void()>& step) {
  if (cpu_.halted()) return false;
  try {
    step();
    return true;
  } catch (const verbs::Error& error) {
    if (!cpu_.halted()) log_error("{}", error.what());
    fail_all("driver_error");
    return false;
  }
}

bool Half::barrier() {
  team_.barrier.arrive(!has_failed());
  return team_.barrier.wait(barriers_passed_++);
}

bool Half::set_up_together(const std::function<void()>& step) {
  attempt(step);
  return barrier();
}

FlowResult& Half::add_flow(u32 index, HostPair hosts, u32 qp) {
  return result_.flows.emplace_back(FlowResult{
      .from = fabric_.name(hosts.from), .to = fabric_.name(hosts.to), .qp = qp, .index = index});
}

void Half::fail(std::string_view status) {
  if (cpu_.halted() || has_failed()) return;
  first_failure_ = status;
  result_.failed_at = cpu_.now();
}

void Half::fail(FlowResult& flow, std::string_view status) {
  if (cpu_.halted() || flow.failed_at != kForever) return;
  flow.status = status;
  flow.failed_at = cpu_.now();
  fail(status);
}

}  // namespace qedsim::sim
