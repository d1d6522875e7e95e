#include "sim/app/run/supervisor.h"

#include "sim/fabric/peer_port.h"

namespace qedsim::sim {
namespace {

Time shortest_cable_delay(const FabricLayout& fabric) {
  return std::ranges::min(fabric.links(), {}, &FabricLayout::Link::delay).delay;
}

u32 parts_of(const WorkloadSpec& spec) { return std::max(spec.halves().size(), 1U); }

u64 count_parts(const Scenario& scenario, bool in_background) {
  u64 parts = 0;
  for (const auto& spec : scenario.workloads) {
    if (*spec->background == in_background) parts += parts_of(*spec);
  }
  return parts;
}

/// Starts the parts of one NIC that a peer may ask something of, whatever that NIC's workloads.
void open_to_peers(Adapter& adapter, u32 index, platform::Cpu& cpu, ResponderGate& responders) {
  try {
    if (!cpu.halted()) adapter.cm->resolver().start();
  } catch (const verbs::Error& error) {
    if (!cpu.halted()) adapter.host.log(LogLevel::kWarning, "cannot answer ARP: {}", error.what());
  }
  if (!cpu.halted()) responders.wait(index);
}

/// A design starts at time 0, long before our hosts can answer. Its requests wait for all of them.
void welcome_peers(const Site& site, ResponderGate& responders) {
  if (std::ranges::none_of(site.host_specs, &HostSpec::is_peer)) return;
  std::vector<PeerPort*> designs;
  std::vector<u32> ours;
  for (u32 index = 0; index < site.fabric.hosts(); ++index) {
    Host& host = *site.hosts[site.fabric.nic_at(index).host];
    if (host.spec().design) designs.push_back(host.peer_port());
    if (!host.spec().is_peer() && !host.spec().has_own_driver) ours.push_back(index);
  }
  if (ours.empty()) return;
  for (PeerPort* port : designs) port->hold_requests();
  const auto starting = std::make_shared<std::size_t>(ours.size());
  for (const u32 index : ours) {
    site.cpu.spawn([=, &cpu = site.cpu, &adapter = site.adapter(index), &responders] {
      open_to_peers(adapter, index, cpu, responders);
      if (--*starting != 0 || cpu.halted()) return;
      for (PeerPort* port : designs) port->release_requests();
    });
  }
}

}  // namespace

Task::Task(const WorkloadSpec& workload_spec, Site site, Channel& channel,
           ResponderGate& responders)
    : spec(&workload_spec),
      team(channel, responders, spec->halves()),
      ended(channel, parts_of(*spec)) {
  site.team = &team;
  for (site.half = 0; site.half < parts_of(*spec); ++site.half) {
    parts.push_back({spec->instantiate(site)});
  }
  merge_results();
}

u64 Task::messages() const {
  u64 sum = 0;
  for (const Part& part : parts) sum += part.workload->result().messages;
  return sum;
}

void Task::merge_results() {
  if (spec->halves().size() == 0) {
    result = parts.front().workload->result();
    return;
  }
  result = {.status = "ok"};
  for (const Part& part : parts) result.merge(part.workload->result());
}

Supervisor::Supervisor(const Scenario& scenario, const Site& site,
                       std::function<void()> on_finished)
    : cpu_(site.cpu),
      channel_(cpu_, shortest_cable_delay(site.fabric)),
      foreground_ended_(channel_, count_parts(scenario, false)),
      torn_down_(channel_, count_parts(scenario, false) + count_parts(scenario, true)) {
  // This thread is spawned first, so that it winds the workloads down before their threads run at
  // the same instant.
  cpu_.spawn([this, on_finished = std::move(on_finished)] {
    if (!foreground_ended_.wait()) return;
    wind_down();
    if (torn_down_.wait()) on_finished();
  });

  welcome_peers(site, responders_);
  std::map<std::string_view, Task*> by_name;
  for (const auto& spec : scenario.workloads) {
    by_name[*spec->name] = &tasks_.emplace_back(*spec, site, channel_, responders_);
  }
  for (Task& task : tasks_) {
    for (const std::string& name : *task.spec->after) task.earlier.push_back(by_name.at(name));
    for (Task::Part& part : task.parts) cpu_.spawn([this, &task, &part] { supervise(task, part); });
  }
}

void Supervisor::supervise(Task& task, Task::Part& part) {
  if (cpu_.halted()) return;
  Workload& workload = *part.workload;
  workload.set_up();
  if (await_start(task, part)) workload.run();
  part.has_ended = true;
  task.ended.arrive(workload.result().status == "ok");
  if (!*task.spec->background) foreground_ended_.arrive();

  // The other halves may still need this one's QPs and memory.
  task.ended.wait();
  if (cpu_.halted()) return;
  workload.tear_down();
  torn_down_.arrive();
}

bool Supervisor::await_start(Task& task, Task::Part& part) {
  if (!std::ranges::all_of(task.earlier, [](Task* earlier) { return earlier->ended.wait(); })) {
    task.skipped = !cpu_.halted();
    return false;
  }
  std::ignore = cpu_.wait_until(
      part.wound_down, [this] { return foreground_ended_.is_open(); }, *task.spec->start);
  return !cpu_.halted();
}

void Supervisor::wind_down() {
  for (Task& task : tasks_) {
    for (Task::Part& part : task.parts) {
      if (part.has_ended) continue;
      part.workload->wind_down();
      cpu_.wake_all(part.wound_down);
    }
  }
}

void Supervisor::conclude() {
  channel_.flush();
  for (Task& task : tasks_) {
    for (Task::Part& part : task.parts) part.workload->close_files();
    task.merge_results();
  }
}

}  // namespace qedsim::sim
