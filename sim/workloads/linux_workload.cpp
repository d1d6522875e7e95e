// The `linux` workload: a command on a Linux guest, whose own drivers run the host's NICs.
#include "hal/base/text.h"
#include "sim/linux/guest.h"
#include "sim/linux/guest/contract.h"
#include "sim/linux/guest_image.h"
#include "sim/linux/kernel_build.h"
#include "sim/programs/executable.h"
#include "sim/workloads/command_spec.h"
#include "sim/workloads/pairing.h"
#include "sim/workloads/thread_group.h"

namespace qedsim::sim {
namespace {

constexpr u32 kMaxGuestNics = 4;

/// Each port gets the address that RoCEv2 would give it by default.
void give_ipv4_to_roce_v1(std::span<HostSpec> hosts) {
  u32 number = 0;
  for (HostSpec& host : hosts) {
    ++number;
    if (host.address.mode != wire::RoceMode::kV1) continue;
    wire::Ipv4Address ip{10, 0, static_cast<u8>(number >> 8), static_cast<u8>(number)};
    host.address.ipv4 = wire::gid_of(ip);
    for (verbs::PortAddress& further : host.further_addresses) {
      ++ip[1];
      further.ipv4 = wire::gid_of(ip);
    }
  }
}

/// A guest does not get qedsim's environment, whose size would move the guest's allocations.
std::map<std::string, std::string> guest_environment() {
  return {{"HOME", "/tmp"},
          {"PATH", fmt::format("{}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
                               uml::kGuestToolFolder)}};
}

std::filesystem::path find_in_guest(const std::string& name, const std::filesystem::path& folder,
                                    const std::string& search_path) {
  if (std::ranges::find(uml::kGuestTools, name) != uml::kGuestTools.end()) return name;
  return programs::find_command(name, folder, search_path);
}

class LinuxSpec final : public CommandSpec {
 public:
  Param<Text> kernel{this, "kernel", std::nullopt,
                     "A kernel from `qedsim linux build`; by default the one in the cache"};
  ListParam<Text> kernel_args{this, "kernel_args", "More words for the kernel's command line",
                              ListParamBase::Length::kAny};
  Param<Size> memory{this, "memory", 256_MiB, {64_MiB, 3_GiB}, "The guest's RAM, in whole MiB"};
  Param<Duration> spin_limit{this,
                             "spin_limit",
                             10s,
                             {100ms, 24h},
                             "Real time for which it may run while no simulated time passes"};
  Param<Flag> gdb{this, "gdb", false,
                  "Wait for a debugger to attach to the kernel, before it boots"};

  void validate() const override {
    if (*memory % 1_MiB != 0) memory.refuse("must be whole MiB");
  }
  void reserve_hosts(std::span<HostSpec> hosts) override {
    hosts_ = hosts_named(host, hosts);
    for (const u32 index : hosts_) hosts[index].runs_linux = hosts[index].has_own_driver = true;
    give_ipv4_to_roce_v1(hosts);
  }
  void plan(Plan& plan) override {
    if (uml::guest_image().empty()) kind.refuse("Linux hosts run only on x86-64");
    for (const u32 index : hosts_) {
      if (plan.hosts[index].nics() <= kMaxGuestNics) continue;
      host.refuse(fmt::format("'{}' has {} NICs, and a Linux guest takes at most {}",
                              plan.hosts[index].name, plan.hosts[index].nics(), kMaxGuestNics));
    }
    seed_ = plan.seed;
    claim_files(plan, {".stdout", ".stderr", ".console"});
    plan.threads += hosts_.size();
    plan.untouched_bytes += static_cast<double>(hosts_.size() * *memory);
    plan.require_memory(memory, "give the guests less");
    plan_command(plan, guest_environment().at("PATH"), find_in_guest);
    plan_kernel(plan);
  }
  void report_usage(Usage& usage) const override {
    for (const u32 index : hosts_) {
      usage.use(index, HostPart::kQueuePairs);
      const HostParams& params = *usage.host(index).params;
      usage.exempt(params.vlan);
      usage.exempt(params.nic.cnq.coalescing);
      usage.ignore(params.nic.tcp_offload.ack_delay,
                   "with Linux, which never asks for delayed ACKs");
    }
    if (*gdb) usage.ignore(spin_limit, "with gdb, which may stop the kernel for any time");
  }
  [[nodiscard]] bool uses_all_nics() const override { return true; }
  [[nodiscard]] std::optional<std::vector<u32>> nodes_used() const override { return hosts_; }
  [[nodiscard]] const Param<Flag>& debugger_key() const override { return gdb; }
  [[nodiscard]] std::unique_ptr<Workload> instantiate(const Site& site) const override;

  [[nodiscard]] uml::GuestOptions options_for(u32 index, const Site& site) const {
    const HostSpec& on = site.host_specs[index];
    uml::GuestOptions options{.kernel = kernel_,
                              .kernel_arguments = *kernel_args,
                              .memory_bytes = *memory,
                              .seed = seed_,
                              .spin_limit = *spin_limit,
                              .awaits_debugger = *gdb,
                              .command = invocation(on.name, site.output_folder),
                              .out_folder = site.output_folder / file_stem(on.name)};
    options.command.variables.merge(guest_environment());
    for (u32 nic = 0; nic < on.nics(); ++nic) {
      options.addresses.push_back(wire::to_string(on.address_of(nic).ip()));
    }
    return options;
  }

 private:
  void plan_kernel(Plan& plan) {
    if (kernel.has_value()) {
      // A path that was typed on the command line is relative to the working folder.
      const bool typed = kernel.origin().starts_with("--set");
      kernel_ = std::filesystem::absolute((typed ? "" : plan.scenario_folder) / *kernel);
      kernel = kernel_.string();
    } else {
      kernel_ = uml::default_kernel();
    }
    std::error_code absent;
    if (std::filesystem::is_directory(kernel_, absent)) kernel_ /= "linux";
    if (!std::filesystem::exists(kernel_, absent)) {
      const ParamBase& key = kernel.has_value() ? kernel : kind;
      key.refuse(fmt::format(
          "there is no kernel '{}'; build it with `qedsim linux build{}`, or in a checkout with "
          "`./dev linux{}`",
          kernel_.string(), out_option(), out_option()));
    }
    if (std::ranges::find(plan.inputs, kernel_, &InputFile::path) != plan.inputs.end()) return;
    plan.inputs.push_back(InputFile::of(kernel_, read_file(kernel_, physical_memory_bytes())));
  }

  [[nodiscard]] std::string out_option() const {
    if (!kernel.has_value()) return "";
    return " --out " + (kernel_.filename() == "linux" ? kernel_.parent_path() : kernel_).string();
  }

  std::filesystem::path kernel_;
  u64 seed_ = 0;
};

class LinuxWorkload final : public Workload {
 public:
  LinuxWorkload(const LinuxSpec& spec, const Site& site) : cpu_(site.cpu), threads_(site.cpu) {
    result_.extras["exit_code"];
    for (const u32 index : spec.hosts()) {
      Host& host = *site.hosts[index];
      guests_.emplace_back(host, cpu_, spec.options_for(index, site),
                           [this, position = guests_.size()] { on_ending(position); });
      result_.flows.push_back({.from = host.label(), .to = host.label()});
    }
  }

  void set_up() override { on_each(&uml::Guest::boot); }
  void run() override {
    for (FlowResult& flow : result_.flows) flow.start = flow.finish.value_or(cpu_.now());
    on_each(&uml::Guest::run_command);
  }
  void tear_down() override {}

  void wind_down() override {
    for (uml::Guest& guest : guests_) guest.wind_down();
  }
  void close_files() override {
    for (uml::Guest& guest : guests_) guest.power_off();
  }
  [[nodiscard]] const WorkloadResult& result() const override { return result_; }

 private:
  void on_each(void (uml::Guest::*step)()) {
    for (uml::Guest& guest : guests_) threads_.spawn([&guest, step] { (guest.*step)(); });
    threads_.join();
  }

  /// The first failure becomes the workload's status at once, since the other guests may wait for
  /// the failed one for ever.
  void on_ending(std::size_t position) {
    const uml::Guest::Ending& ending = *guests_[position].ending();
    FlowResult& flow = result_.flows[position];
    flow.finish = ending.time;
    flow.status = ending.status;
    if (!result_.status.empty() && result_.status != "ok") return;
    result_.extras["exit_code"] = ending.exit_code;
    const auto has_ended = [](const uml::Guest& guest) { return guest.ending().has_value(); };
    if (ending.status != "ok" || std::ranges::all_of(guests_, has_ended)) {
      result_.status = ending.status;
    }
  }

  platform::Cpu& cpu_;
  ThreadGroup threads_;
  std::deque<uml::Guest> guests_;
  WorkloadResult result_;
};

std::unique_ptr<Workload> LinuxSpec::instantiate(const Site& site) const {
  return std::make_unique<LinuxWorkload>(*this, site);
}

const WorkloadKind kLinuxKind("linux", []() -> std::unique_ptr<WorkloadSpec> {
  return std::make_unique<LinuxSpec>();
});

}  // namespace
}  // namespace qedsim::sim
