// The `driver` workload: a user's own code, in place of the verbs driver.
#include "hal/base/file.h"
#include "hal/base/list_param.h"
#include "sim/harness/driver_host.h"
#include "sim/workloads/pairing.h"

namespace qedsim::sim {
namespace {

class DriverSpec final : public WorkloadSpec {
 public:
  Param<Text> host{this, "host", std::nullopt,
                   "Required: the host, group or NIC that runs the driver"};
  Param<Text> library{this, "library", std::nullopt,
                      "Required: a shared object that defines qedsim_driver_main"};
  ListParam<Text> args{this, "args", "Its argv, after the workload's name",
                       ListParamBase::Length::kAny};
  Param<Duration> spin_limit{this,
                             "spin_limit",
                             5s,
                             {100ms, 24h},
                             "Real CPU time that it may use while no simulated time passes"};

  void plan(Plan& plan) override {
    hosts_ = nics_named(host, plan);
    for (const u32 index : hosts_) {
      if (!plan.own_drivers.emplace(index, &host).second) {
        host.refuse(fmt::format("'{}' has a driver already", plan.fabric->name(index)));
      }
    }
    if (!library.has_value()) library.refuse("is required");
    plan.read_input(library, physical_memory_bytes());
  }
  void report_usage(Usage& usage) const override {
    for (const u32 index : hosts_) usage.use(index, {HostPart::kQueuePairs, HostPart::kInterrupts});
  }
  [[nodiscard]] double planned_messages() const override { return 0; }
  [[nodiscard]] std::optional<std::vector<u32>> nodes_used() const override { return hosts_; }
  [[nodiscard]] std::unique_ptr<Workload> instantiate(const Site& site) const override;

  [[nodiscard]] const std::vector<u32>& hosts() const { return hosts_; }

 private:
  std::vector<u32> hosts_;
};

class DriverWorkload final : public Workload {
 public:
  DriverWorkload(const DriverSpec& spec, const Site& site) : cpu_(site.cpu) {
    result_.extras["exit_code"];
    for (const u32 index : spec.hosts()) {
      Adapter& adapter = site.adapter(index);
      Instance& instance = instances_.emplace_back(adapter, site.cpu, *spec.spin_limit);
      try {
        instance.main = harness::load_driver(*spec.library);
      } catch (const InputError& error) {
        spec.library.refuse(error.what());
      }
      instance.words = *spec.args;
      instance.words.insert(instance.words.begin(), *spec.name);
      for (std::string& word : instance.words) instance.argv.push_back(word.data());
      instance.argv.push_back(nullptr);
      result_.flows.push_back({.from = adapter.name(), .to = adapter.name()});
    }
  }

  void set_up() override {}
  void run() override {
    for (std::size_t i = 0; i < instances_.size(); ++i) {
      Instance& instance = instances_[i];
      result_.flows[i].start = cpu_.now();
      instance.host.start([&instance] { return instance.call_main(); },
                          [this, i] { on_end(instances_[i].host, result_.flows[i]); });
    }
    const auto all_ended = [&] {
      return std::ranges::all_of(instances_,
                                 [](Instance& one) { return one.host.ending().has_value(); });
    };
    if (cpu_.wait_until(ended_, all_ended) && result_.status.empty()) result_.status = "ok";
  }
  void tear_down() override {}

  void wind_down() override {
    for (Instance& instance : instances_) instance.host.end({"ok"});
  }
  void close_files() override {
    for (std::size_t i = 0; i < instances_.size(); ++i) {
      result_.messages += instances_[i].host.messages;
      result_.bytes += result_.flows[i].bytes = instances_[i].host.bytes;
    }
  }
  [[nodiscard]] const WorkloadResult& result() const override { return result_; }

 private:
  struct Instance {
    Instance(Adapter& adapter, platform::Cpu& cpu, Time spin_limit)
        : host(adapter, cpu, spin_limit) {}

    int call_main() { return main(&host, static_cast<int>(words.size()), argv.data()); }

    qedsim_host host;
    harness::DriverMain main = nullptr;
    std::vector<std::string> words;
    std::vector<char*> argv;
  };

  /// The first failure becomes the workload's status at once, since the other instances may wait
  /// for the failed one for ever.
  void on_end(const qedsim_host& host, FlowResult& flow) {
    flow.finish = cpu_.now();
    flow.status = host.ending()->status;
    if (result_.status.empty()) {
      result_.extras["exit_code"] = host.ending()->exit_code;
      if (flow.status != "ok") result_.status = flow.status;
    }
    cpu_.wake_all(ended_);
  }

  platform::Cpu& cpu_;
  std::deque<Instance> instances_;
  platform::WaitQueue ended_;
  WorkloadResult result_;
};

std::unique_ptr<Workload> DriverSpec::instantiate(const Site& site) const {
  return std::make_unique<DriverWorkload>(*this, site);
}

const WorkloadKind kDriverKind("driver", []() -> std::unique_ptr<WorkloadSpec> {
  return std::make_unique<DriverSpec>();
});

}  // namespace
}  // namespace qedsim::sim
