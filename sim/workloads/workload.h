// What every kind of workload provides. A kind registers itself with a static WorkloadKind.
//
// The end of a workload is a NIC, and is given by its node in the FabricLayout. For nic0, that is
// also the index of its host.
#pragma once

#include <filesystem>

#include "hal/base/list_param.h"
#include "sim/fabric/layout.h"
#include "sim/host/params.h"
#include "sim/scenario/tables/line_reader.h"
#include "sim/workloads/halves/half_plan.h"
#include "sim/workloads/result.h"
#include "sim/workloads/usage.h"

namespace qedsim::sim {

struct Adapter;
class Host;
struct Team;

/// What a running workload is given.
struct Site {
  [[nodiscard]] Adapter& adapter(u32 node) const;
  [[nodiscard]] const verbs::PortAddress& address_of(u32 node) const;

  platform::Cpu& cpu;
  /// A half may use only its own host. The hosts of other ranks are null.
  std::span<const std::unique_ptr<Host>> hosts;
  std::span<const HostSpec> host_specs;
  std::filesystem::path output_folder;
  const FabricLayout& fabric;

  // For a workload that runs as halves: which half this is, and how it reaches the others.
  u32 half = 0;
  Team* team = nullptr;
};

/// A running workload, or one Half of it.
class Workload {
 public:
  virtual ~Workload() = default;

  // These block, and are called in this order on one thread. `run` is left out if the run halts
  // first, or if the workload that this one comes after has failed.
  virtual void set_up() = 0;
  virtual void run() = 0;
  virtual void tear_down() = 0;

  /// For a background workload: it should start nothing more, and end with the status `ok`.
  virtual void wind_down() = 0;
  /// Called once at the end of the run, whether or not the workload has ended.
  virtual void close_files() = 0;
  [[nodiscard]] virtual const WorkloadResult& result() const = 0;
};

struct InputFile {
  static InputFile of(const std::filesystem::path& path, ByteView contents);

  std::filesystem::path path;
  u64 size;
  u64 crc64;
};

/// The scenario as workloads see it before the run, and the resources that they have claimed so
/// far.
struct Plan {
  [[nodiscard]] const HostSpec& host_of(u32 node) const { return hosts[fabric->nic_at(node).host]; }
  /// The file that `source` names.
  [[nodiscard]] std::filesystem::path path_of(const Param<Text>& source) const;
  /// Reads the file that `source` names, records it as an input, and sets `source` to its absolute
  /// path.
  std::vector<u8> read_input(Param<Text>& source, u64 size_limit);
  /// Adds a warning if the file has more rows than the number of `what` that it has announced.
  void count_unread_rows(LineReader& file, std::string_view what);
  /// Refuses `key` if the NIC would then have more QPs than the device supports.
  void claim_qps(u32 node, u64 count, const ParamBase& key);
  /// Does the same for doorbell pages, of which each user of the device takes one.
  void claim_doorbell_pages(u32 node, u64 count, bool uses_cm, const ParamBase& key);
  /// Refuses `key`, with the `advice`, unless this process may have the memory for the hosts, for
  /// all that has been claimed, and for `more_bytes`.
  void require_memory(const ParamBase& key, std::string_view advice, double more_bytes = 0) const;

  std::span<const HostSpec> hosts;
  std::filesystem::path scenario_folder;
  u64 seed;

  std::vector<u64> qps_per_nic;
  const FabricLayout* fabric = nullptr;
  std::set<u32> priorities;
  /// The NICs that have a user's driver, each with the key that says so.
  std::map<u32, const ParamBase*> own_drivers;
  double memory_bytes = 0;
  u32 ethernet_mtu = 0;
  std::vector<InputFile> inputs;
  std::set<std::filesystem::path> sinks;
  std::vector<std::string> warnings;
  /// Buffers that take address space but are hardly touched. They are not in `memory_bytes`.
  double untouched_bytes = 0;
  /// The workloads' threads that may exist at one time.
  u64 threads = 0;
  std::map<u32, u64> doorbell_pages;  ///< By node.
  std::set<u32> nics_with_cm;

  /// The scenario's `stop`, and whether its `network` is `management`.
  Time stop = kForever;
  bool has_management_network = false;
  /// On how many hosts programs can run, if the scenario has any.
  u64 hosts_for_programs = 0;

  /// What workloads with a peer have asked of one NIC.
  struct ChosenNumbers {
    std::set<u32> qp_indexes;
    std::set<u32> tids;
    std::set<u32> cm_ports;
  };
  std::map<u32, ChosenNumbers> chosen_numbers;  ///< By node.
};

/// One entry of a scenario's `workloads`.
class WorkloadSpec : public ParamGroup {
 public:
  Param<Text> name{this, "name", std::nullopt, "By default the kind, or the kind and its position"};
  Param<Text> kind{this, "kind", std::nullopt, "Required"};
  Param<Duration> start{this,
                        "start",
                        0ns,
                        {0ns, 24h},
                        "Nothing is posted before this; connections are made from time 0"};
  ListParam<Text> after{this, "after", "Nothing is posted until these workloads have ended well",
                        ListParamBase::Length::kAny};
  Param<Flag> background{this, "background", false, "End it, as ok, when all others have finished"};

  /// Marks the hosts on which no other workload can run. It is called before any `plan`.
  virtual void reserve_hosts(std::span<HostSpec> /*hosts*/) {}
  /// Resolves names and files, and claims resources. Throws an InputError.
  virtual void plan(Plan& plan) = 0;
  /// Called after `plan`. It says which parts of its hosts the workload uses, and which of its own
  /// keys have no effect. By default it uses everything.
  virtual void report_usage(Usage& usage) const { usage.use_all_parts_of_all_hosts(); }
  /// Whether it uses every NIC of its hosts, and not only those that its results name.
  [[nodiscard]] virtual bool uses_all_nics() const { return false; }
  /// How many messages the workload will complete, for the progress bar.
  [[nodiscard]] virtual double planned_messages() const = 0;
  /// Called once for each half, or once in all if `plan` has added none.
  [[nodiscard]] virtual std::unique_ptr<Workload> instantiate(const Site& site) const = 0;

  /// For a workload that is one object: the nodes whose hosts it uses, which then stay on one rank.
  /// By default it may use any host.
  [[nodiscard]] virtual std::optional<std::vector<u32>> nodes_used() const { return std::nullopt; }

  /// Empty for a workload that is one object, which may use all of its hosts directly.
  [[nodiscard]] const HalfPlan& halves() const { return halves_; }

 protected:
  HalfPlan halves_;
};

class WorkloadKind {
 public:
  using Factory = std::unique_ptr<WorkloadSpec> (*)();

  WorkloadKind(std::string name, Factory factory);

  static const std::map<std::string, Factory>& all();
};

}  // namespace qedsim::sim
