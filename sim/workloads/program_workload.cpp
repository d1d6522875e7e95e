// The `program` workload: an unmodified program, on libibverbs and librdmacm.
#include "hal/base/map_param.h"
#include "hal/base/text.h"
#include "sim/programs/executable.h"
#include "sim/programs/preload_image.h"
#include "sim/programs/program.h"
#include "sim/workloads/pairing.h"
#include "sim/workloads/thread_group.h"

namespace qedsim::sim {
namespace {

bool could_name_a_host(std::string_view text) {
  return !text.empty() && std::isalpha(static_cast<u8>(text.front())) != 0 &&
         std::ranges::all_of(text, [](char letter) {
           return std::isalnum(static_cast<u8>(letter)) != 0 || letter == '_' || letter == '-';
         });
}

/// Replaces each `@NAME@` with the address of that host.
std::string with_addresses(std::string text, std::span<const HostSpec> hosts,
                           const ParamBase& key) {
  for (std::size_t at = text.find('@'); at != std::string::npos; at = text.find('@', at + 1)) {
    const std::size_t end = text.find('@', at + 1);
    if (end == std::string::npos) break;
    const std::string name = text.substr(at + 1, end - at - 1);
    if (!could_name_a_host(name)) continue;
    const auto host = std::ranges::find(hosts, name, &HostSpec::name);
    if (host == hosts.end()) {
      std::vector<std::string> names;
      for (const HostSpec& other : hosts) names.push_back(other.name);
      key.refuse(
          fmt::format("unknown host in '@{}@'; the nearest is '{}'", name, nearest(name, names)));
    }
    text.replace(at, end - at + 1, wire::to_string(host->address.gid));
  }
  return text;
}

class ProgramSpec final : public WorkloadSpec {
 public:
  Param<Text> host{this, "host", std::nullopt, "Required: the host or group that runs the program"};
  ListParam<Text> command{this, "command",
                          "Required: the program and its arguments; @NAME@ is that host's address"};
  MapParam env{this, "env", "Variables to add to qedsim's own environment; @NAME@ works here too"};
  Param<Text> cwd{this, "cwd", std::nullopt, "Its working folder; by default the scenario's"};
  Param<Flag> dpm{this, "dpm", false,
                  "Let the provider push a WQE through the doorbell when the send queue is empty"};
  Param<Duration> spin_limit{
      this,
      "spin_limit",
      5s,
      {100ms, 24h},
      "Real time for which it may compute, or be blocked, while no simulated time passes"};

  void plan(Plan& plan) override {
    if (programs::preload_image().empty()) kind.refuse("programs run only on x86-64");
    hosts_ = hosts_named(host, plan.hosts);
    for (const u32 index : hosts_) {
      const HostSpec& spec = plan.hosts[index];
      plan.claim_qps(index, 1, host);
      // The program's own doorbell pages are not known yet, but the CM, which it starts, takes one.
      plan.claim_doorbell_pages(index, 0, true, host);
      for (const char* stream : {".stdout", ".stderr"}) {
        if (plan.sinks.insert(file_stem(spec) + stream).second) continue;
        name.refuse(fmt::format("'{}{}' is another workload's file", file_stem(spec), stream));
      }
    }
    plan.threads += hosts_.size();
    plan.require_memory(host, "run fewer programs");
    plan_folder(plan);
    plan_command(plan);
  }
  void report_usage(Usage& usage) const override {
    using enum HostPart;
    for (const u32 index : hosts_) {
      usage.use(index, {kVerbsDriver, kQueuePairs, kBatches, kInterrupts, kPlainRegions,
                        kNeighbours, kCm});
    }
  }
  [[nodiscard]] double planned_messages() const override { return 0; }
  [[nodiscard]] std::unique_ptr<Workload> instantiate(const Site& site) const override;

  [[nodiscard]] const std::vector<u32>& hosts() const { return hosts_; }
  [[nodiscard]] programs::Invocation invocation(const HostSpec& on,
                                                const std::filesystem::path& output_folder) const {
    programs::Invocation invocation = invocation_;
    invocation.output = output_folder / (file_stem(on) + ".stdout");
    invocation.errors = output_folder / (file_stem(on) + ".stderr");
    return invocation;
  }

 private:
  [[nodiscard]] std::string file_stem(const HostSpec& on) const {
    return on.name == *host ? *name : *name + "." + on.name;
  }

  void plan_folder(const Plan& plan) {
    // A path that was typed on the command line is relative to the working folder.
    const std::filesystem::path base =
        cwd.origin().starts_with("--set") ? "" : plan.scenario_folder;
    const std::filesystem::path folder = base / (cwd.has_value() ? *cwd : ".");
    std::error_code error;
    invocation_.folder = std::filesystem::canonical(folder, error);
    if (!std::filesystem::is_directory(invocation_.folder, error)) {
      cwd.refuse(fmt::format("there is no folder '{}'", folder.string()));
    }
    cwd = invocation_.folder.string();
  }

  void plan_command(const Plan& plan) {
    if (command->empty()) command.refuse("is required");
    for (const std::string& word : *command) {
      invocation_.words.push_back(with_addresses(word, plan.hosts, command));
    }
    for (const auto& [key, value] : *env) {
      invocation_.variables[key] = with_addresses(value, plan.hosts, env);
    }
    const char* own_path = std::getenv("PATH");
    const std::string search_path = (*env).contains("PATH") ? (*env).at("PATH")
                                    : own_path != nullptr   ? own_path
                                                            : "/usr/bin:/bin";
    const std::string& first = invocation_.words.front();
    try {
      invocation_.executable = programs::find_executable(first, invocation_.folder, search_path);
    } catch (const InputError& error) {
      const bool is_a_line = command->size() == 1 && first.find(' ') != std::string::npos;
      command.refuse(fmt::format("{}{}", error.what(), is_a_line ? "; give a list of words" : ""));
    }
  }

  std::vector<u32> hosts_;
  programs::Invocation invocation_;
};

class ProgramWorkload final : public Workload {
 public:
  ProgramWorkload(const ProgramSpec& spec, const Site& site)
      : spec_(spec), cpu_(site.cpu), output_folder_(site.output_folder), threads_(site.cpu) {
    result_.extras["exit_code"];
    for (const u32 index : spec.hosts()) {
      Host& host = *site.hosts[index];
      programs_.emplace_back(host, cpu_, *spec.name,
                             programs::ProgramOptions{*spec.spin_limit, *spec.dpm});
      result_.flows.push_back({.from = host.label(), .to = host.label()});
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
    program.run(spec_.invocation(program.host().spec(), output_folder_));
    if (cpu_.halted() || !program.ending()) return;
    flow.finish = std::max(*flow.start, program.ending()->time);
    flow.status = program.ending()->status;
    if (!result_.status.empty()) return;
    result_.extras["exit_code"] = program.ending()->exit_code;
    if (flow.status != "ok") result_.status = flow.status;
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
