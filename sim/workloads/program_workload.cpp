// The `program` workload: an unmodified program, on libibverbs and librdmacm.
#include "sim/drivers/sockets/stack.h"
#include "sim/programs/executable.h"
#include "sim/programs/preload_image.h"
#include "sim/programs/program.h"
#include "sim/workloads/command_spec.h"
#include "sim/workloads/pairing.h"
#include "sim/workloads/thread_group.h"

namespace qedsim::sim {
namespace {

class ProgramSpec final : public CommandSpec {
 public:
  Param<Flag> dpm{this, "dpm", false,
                  "Let the provider push a WQE through the doorbell when the send queue is empty"};
  Param<Duration> spin_limit{
      this,
      "spin_limit",
      5s,
      {100ms, 24h},
      "Real time for which it may compute, or be blocked, while no simulated time passes"};
  Param<Flag> debug{
      this, "debug", false,
      "Wait for gdb before the program starts, and print the command that attaches it"};

  void plan(Plan& plan) override {
    if (programs::preload_image().empty()) kind.refuse("programs run only on x86-64");
    hosts_ = nics_named(host, plan);
    for (const u32 index : hosts_) {
      plan.claim_qps(index, 1, host);
      // The program's own doorbell pages are not known yet, but the CM, which it starts, takes one.
      plan.claim_doorbell_pages(index, 0, true, host);
    }
    claim_files(plan, {".stdout", ".stderr"});
    plan.threads += hosts_.size();
    plan.require_memory(host, "run fewer programs");
    const char* own_path = std::getenv("PATH");
    plan_command(plan, own_path != nullptr ? own_path : programs::kUsualPath,
                 programs::find_executable);
    if ((*cwd + '/').starts_with("/dev/")) cwd.refuse("each host has a /dev of its own");
    cluster_ = {.seed = plan.seed, .has_management_network = plan.has_management_network};
    stop_ = plan.stop;
    for (u32 index = 0; index < plan.hosts.size(); ++index) {
      const HostSpec& other = plan.hosts[index];
      if (!other.is_peer() && !other.has_own_driver) reachable_hosts_.push_back(index);
    }
    plan.hosts_for_programs = 0;
    for (const u32 index : reachable_hosts_) plan.hosts_for_programs += plan.hosts[index].nics();
  }
  void report_usage(Usage& usage) const override {
    using enum HostPart;
    for (const u32 index : reachable_hosts_) {
      usage.use(index, {kVerbsDriver, kQueuePairs, kBatches, kInterrupts, kPlainRegions,
                        kNeighbours, kCm, kSockets});
    }
  }
  [[nodiscard]] programs::Cluster cluster_at(const Site& site) const {
    programs::Cluster cluster = cluster_;
    cluster.hosts = site.hosts;
    return cluster;
  }
  [[nodiscard]] Time stop() const { return stop_; }
  [[nodiscard]] const Param<Flag>& debugger_key() const override { return debug; }
  [[nodiscard]] std::unique_ptr<Workload> instantiate(const Site& site) const override;

 private:
  programs::Cluster cluster_{};
  Time stop_{};
  /// The hosts on which `ssh` can start a process.
  std::vector<u32> reachable_hosts_;
};

class ProgramWorkload final : public Workload {
 public:
  ProgramWorkload(const ProgramSpec& spec, const Site& site)
      : spec_(spec), cpu_(site.cpu), output_folder_(site.output_folder), threads_(site.cpu) {
    result_.extras["exit_code"];
    for (const u32 index : spec.hosts()) {
      Adapter& adapter = site.adapter(index);
      programs_.emplace_back(adapter, spec.cluster_at(site), *spec.name,
                             programs::ProgramOptions{*spec.spin_limit, *spec.dpm, *spec.debug});
      result_.flows.push_back({.from = adapter.name(), .to = adapter.name()});
    }
  }

  void set_up() override {
    for (programs::Program& program : programs_) threads_.spawn([&] { program.prepare_host(); });
    threads_.join();
  }
  void run() override {
    for (std::size_t i = 0; i < programs_.size(); ++i) {
      threads_.spawn([this, i] { run_one(programs_[i], result_.flows[i]); });
    }
    threads_.join();
    if (!cpu_.halted() && result_.status.empty()) result_.status = "ok";
    if (!*spec_.background) await_delivery();
  }
  void tear_down() override {}

  void wind_down() override {
    for (programs::Program& program : programs_) program.end("ok");
  }
  void close_files() override {
    for (programs::Program& program : programs_) program.kill();
  }
  [[nodiscard]] const WorkloadResult& result() const override { return result_; }

 private:
  /// The first failure becomes the workload's status at once, since the other programs may wait for
  /// the failed one for ever.
  void run_one(programs::Program& program, FlowResult& flow) {
    flow.start = cpu_.now();
    program.run(spec_.invocation(flow.from, output_folder_));
    if (cpu_.halted() || !program.ending()) return;
    flow.finish = std::max(*flow.start, program.ending()->time);
    flow.status = program.ending()->status;
    if (!result_.status.empty()) return;
    result_.extras["exit_code"] = program.ending()->exit_code;
    if (flow.status != "ok") result_.status = flow.status;
  }

  /// The end of the last workload ends the run. What a program wrote before it exited must first
  /// arrive, and its reader have a moment to act on it. A dead link must not cause a timeout here.
  void await_delivery() {
    constexpr Time kLongestWait = 1s;
    constexpr Time kTimeToRead = 100us;
    const auto within_run = [&](Time time) {
      return std::min(time, (spec_.stop() - cpu_.now()) / 2);
    };
    const Time deadline = cpu_.now() + within_run(kLongestWait);
    Time pause{};
    for (programs::Program& program : programs_) {
      sockets::Stack& stack = *program.adapter().sockets;
      stack.drain(deadline);
      if (const auto sent = stack.last_sent()) {
        pause = std::max(pause, *sent + kTimeToRead - cpu_.now());
      }
    }
    cpu_.spend(within_run(pause));
  }

  const ProgramSpec& spec_;
  platform::Cpu& cpu_;
  std::filesystem::path output_folder_;
  ThreadGroup threads_;
  std::deque<programs::Program> programs_;
  WorkloadResult result_;
};

std::unique_ptr<Workload> ProgramSpec::instantiate(const Site& site) const {
  return std::make_unique<ProgramWorkload>(*this, site);
}

const WorkloadKind kProgramKind("program", []() -> std::unique_ptr<WorkloadSpec> {
  return std::make_unique<ProgramSpec>();
});

}  // namespace
}  // namespace qedsim::sim
