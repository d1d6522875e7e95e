#include "sim/app/run/supervisor.h"

#include "sim/fabric/peer_port.h"
#include "sim/ranks/gather.h"

namespace qedsim::sim {
namespace {

/// What a rank knows of one task.
struct TaskShare {
  void serialize(auto& archive) { archive(results, skipped); }

  std::map<u32, WorkloadResult> results;  ///< By part.
  bool skipped = false;
};

u32 node_of_part(const WorkloadSpec& spec, u32 part) {
  if (spec.halves().size() != 0) return spec.halves()[part].host;
  const std::vector<u32> used = spec.nodes_used().value_or(std::vector<u32>());
  return used.empty() ? 0 : used.front();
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

Task::Task(const WorkloadSpec& workload_spec, Site site, const Border& border, Channel& channel,
           ResponderGate& responders)
    : spec(&workload_spec),
      team(channel, responders, spec->halves()),
      ended(channel, parts_of(*spec)) {
  site.team = &team;
  for (site.half = 0; site.half < parts_of(*spec); ++site.half) {
    if (!border.owns(node_of_part(*spec, site.half))) continue;
    parts.push_back({site.half, spec->instantiate(site)});
  }
}

u64 Task::messages() const {
  u64 sum = 0;
  for (const Part& part : parts) sum += part.workload->result().messages;
  return sum;
}

void Task::merge_results(const std::map<u32, WorkloadResult>& foreign) {
  std::map<u32, const WorkloadResult*> in_order;
  for (const Part& part : parts) in_order[part.number] = &part.workload->result();
  for (const auto& [number, other] : foreign) in_order[number] = &other;
  if (spec->halves().size() == 0) {
    result = *in_order.at(0);
    return;
  }
  result = {.status = "ok"};
  for (const auto& [number, half] : in_order) result.merge(*half);
}

Supervisor::Supervisor(const Scenario& scenario, const Site& site, Border& border,
                       std::function<void()> on_finished)
    : cpu_(site.cpu),
      ranks_(border.ranks()),
      channel_(cpu_, border, site.fabric.shortest_delay()),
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
    by_name[*spec->name] = &tasks_.emplace_back(*spec, site, border, channel_, responders_);
  }
  for (Task& task : tasks_) {
    for (const std::string& name : *task.spec->after) task.earlier.push_back(by_name.at(name));
    for (Task::Part& part : task.parts) cpu_.spawn([this, &task, &part] { supervise(task, part); });
  }
  gather_results();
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
  }
  gather_results();
}

void Supervisor::gather_results() {
  std::vector<TaskShare> shares(tasks_.size());
  for (std::size_t i = 0; !ranks_.is_first() && i < tasks_.size(); ++i) {
    for (const Task::Part& part : tasks_[i].parts) {
      shares[i].results[part.number] = part.workload->result();
    }
    shares[i].skipped = tasks_[i].skipped;
  }
  gather(ranks_, shares, [this](std::vector<TaskShare>& all, std::vector<TaskShare> more) {
    for (std::size_t i = 0; i < tasks_.size(); ++i) {
      all[i].results.merge(more[i].results);
      if (more[i].skipped) tasks_[i].skipped = true;
    }
  });
  for (std::size_t i = 0; i < shares.size(); ++i) tasks_[i].merge_results(shares[i].results);
}

}  // namespace qedsim::sim
