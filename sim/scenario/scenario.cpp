#include "sim/scenario/scenario.h"

#include <fmt/format.h>

#include "hal/base/file.h"
#include "sim/scenario/bind.h"
#include "sim/scenario/built_in.h"
#include "sim/scenario/extensions.h"
#include "sim/scenario/faults.h"
#include "sim/scenario/hosts.h"
#include "sim/scenario/ignored_keys.h"
#include "sim/scenario/key_rules.h"
#include "sim/scenario/override.h"
#include "sim/scenario/rtl/designs.h"
#include "sim/scenario/tables/text_file.h"
#include "sim/scenario/topology.h"
#include "sim/scenario/workload_order.h"
#include "sim/scenario/yaml.h"

namespace qedsim::sim {
namespace {

constexpr u64 kMaxScenarioBytes = 16_MiB;
constexpr std::size_t kMaxWorkloads = 32'768;
constexpr u32 kStandardEthernetMtu = 1500;

const Node& required_list(const Node& root, std::string_view key) {
  const Node* list = root.find(key);
  if (list == nullptr) throw InputError(root.origin, fmt::format("'{}' is required", key));
  list->require(Node::Kind::kList, fmt::format("'{}'", key));
  if (list->children.empty()) throw InputError(list->origin, fmt::format("'{}' is empty", key));
  return *list;
}

/// Whether a top-level entry is skipped: an editor's `$schema`, a key `x-...` that only holds
/// anchors, or an empty description.
bool is_skipped_entry(const Node& entry) {
  return entry.key == "$schema" || entry.key.starts_with("x-") ||
         (entry.key == "description" && entry.kind == Node::Kind::kEmpty);
}

/// Names each nameless item after the value of its `kind_key`.
void name_items(Node* list, std::string_view kind_key) {
  if (list == nullptr || list->kind != Node::Kind::kList) return;
  for (std::size_t i = 0; i < list->children.size(); ++i) {
    Node& entry = list->children[i];
    const Node* kind = entry.find(kind_key);
    if (kind == nullptr || entry.find("name") != nullptr) continue;
    Node name = *kind;
    name.key = "name";
    name.text = lower_case(trim(name.text)) + (list->children.size() > 1 ? std::to_string(i) : "");
    entry.children.push_back(std::move(name));
  }
}

/// This also runs before `--set` is applied, so that an override can use an item's default name.
void give_default_names(Node& root) {
  name_items(root.find("workloads"), "kind");
  name_items(root.find("faults"), "action");
}

std::unique_ptr<WorkloadSpec> read_workload(const Node& entry) {
  entry.require(Node::Kind::kMapping, "a workload");
  std::vector<std::string> kinds;
  for (const auto& [name, factory] : WorkloadKind::all()) kinds.push_back(name);

  const Node* kind = entry.find("kind");
  if (kind == nullptr) {
    // The key may only be misspelt. Binding reports an unknown key, which is the more useful error.
    bind(entry, *WorkloadKind::all().at("verbs")());
    throw InputError(entry.origin, fmt::format("'kind' is required: {}", fmt::join(kinds, ", ")));
  }
  const auto factory = WorkloadKind::all().find(lower_case(trim(kind->text)));
  if (factory == WorkloadKind::all().end()) {
    throw InputError(kind->origin, fmt::format("kind: '{}' is not one of: {}", kind->text,
                                               fmt::join(kinds, ", ")));
  }
  std::unique_ptr<WorkloadSpec> spec = factory->second();
  bind(entry, *spec);
  spec->kind = factory->first;
  require_name(spec->name);
  validate_all(*spec);
  return spec;
}

void assign_drivers(std::span<HostSpec> hosts, const Plan& plan) {
  for (const auto& [node, key] : plan.own_drivers) {
    const u32 index = plan.fabric->nic_at(node).host;
    for (u32 nic = 0; nic < hosts[index].nics(); ++nic) {
      if (plan.qps_per_nic[plan.fabric->node_of({index, nic})] == 0) continue;
      key->refuse(
          fmt::format("another workload needs the verbs driver on '{}'", hosts[index].name));
    }
    hosts[index].has_own_driver = true;
  }
}

void note_link_rates(std::span<HostSpec> hosts, const FabricLayout& layout) {
  // A host's NICs come in the order of their numbers.
  for (u32 node = 0; node < layout.hosts(); ++node) {
    hosts[layout.nic_at(node).host].link_rates.push_back(layout.link_of(node).rate);
  }
}

u32 priorities_of(const Plan& plan) {
  return std::max(1U, static_cast<u32>(plan.priorities.size()));
}

void fit_fabric(FabricParams& fabric, const Plan& plan) {
  Param<Count>& lossless = fabric.switches.lossless_priorities;
  if (!lossless.has_value()) lossless = priorities_of(plan);
  const u32 needed_mtu = plan.ethernet_mtu;
  if (!fabric.link.mtu.has_value()) fabric.link.mtu = std::max(kStandardEthernetMtu, needed_mtu);
  if (*fabric.link.mtu < needed_mtu) {
    fabric.link.mtu.refuse(fmt::format("the workloads' path MTU needs {}", needed_mtu));
  }
}

Node tree_of(const std::string& text, const std::filesystem::path& file,
             const std::vector<std::string>& overrides) {
  Node root = parse_yaml(text, [&](int line, int column) {
    return fmt::format("{}:{}:{}", file.string(), line, column);
  });
  root.require(Node::Kind::kMapping, "a scenario");
  std::erase_if(root.children, is_skipped_entry);
  give_default_names(root);
  for (const std::string& assignment : overrides) apply_override(root, assignment);
  give_default_names(root);
  return root;
}

void gather_designs(Scenario& scenario, const std::optional<Node>& in_cables,
                    const std::filesystem::path& folder) {
  for (const HostSpec& host : scenario.hosts) {
    if (host.design) scenario.designs.push_back(host.design);
  }
  if (!in_cables) return;
  scenario.resolved_inline =
      read_inline_designs(*in_cables, folder, scenario.layout, scenario.designs);
}

struct Reading {
  std::unique_ptr<Scenario> scenario;
  std::vector<IgnoredKey> ignored;
};

Reading read_tree(Node root, const std::filesystem::path& file) {
  auto scenario = std::make_unique<Scenario>();
  scenario->title = file.stem().string();
  scenario->links = take_fabric_list(root, "links");
  const std::optional<Node> inline_designs = take_fabric_list(root, "inline");
  bind(root, *scenario, {"hosts", "workloads", "faults", "rtl", "expect"});
  scenario->nic.apply_model();
  validate_all(*scenario);
  scenario->nic.follow_algorithm();

  HostList hosts = read_hosts(required_list(root, "hosts"), root.find("nic"), file.parent_path());
  scenario->hosts = std::move(hosts.hosts);
  scenario->resolved_hosts = std::move(hosts.resolved);
  scenario->twins = read_twins(root.find("rtl"), file.parent_path(), scenario->hosts);

  const Node& workloads = required_list(root, "workloads");
  if (workloads.children.size() > kMaxWorkloads) {
    throw InputError(workloads.origin,
                     fmt::format("more than the limit of {} workloads", kMaxWorkloads));
  }
  for (const Node& entry : workloads.children) {
    scenario->workloads.push_back(read_workload(entry));
  }
  check_order(scenario->workloads);
  Plan plan{scenario->hosts, file.parent_path(), *scenario->seed};
  plan.stop = *scenario->stop;
  plan.has_management_network = *scenario->network == ProgramNetwork::kManagement;
  scenario->layout = plan_topology(scenario->fabric, scenario->links, scenario->hosts, plan);
  plan.fabric = &scenario->layout;
  note_link_rates(scenario->hosts, scenario->layout);
  plan.qps_per_nic.resize(scenario->layout.hosts());
  for (const auto& workload : scenario->workloads) workload->reserve_hosts(scenario->hosts);
  gather_designs(*scenario, inline_designs, file.parent_path());
  plan.threads = scenario->workloads.size();
  plan.require_memory(scenario->hosts.back().params->name, "use fewer hosts or workloads");
  for (const auto& workload : scenario->workloads) workload->plan(plan);
  assign_drivers(scenario->hosts, plan);
  fit_extensions(*scenario, hosts.params, plan);
  fit_fabric(scenario->fabric, plan);
  scenario->inputs = std::move(plan.inputs);
  scenario->sinks = std::move(plan.sinks);
  scenario->warnings = std::move(plan.warnings);

  if (const Node* faults = root.find("faults")) scenario->faults = read_faults(*faults);
  if (const Node* expect = root.find("expect")) {
    expect->require(Node::Kind::kList, "'expect'");
    for (const Node& entry : expect->children) scenario->expectations.emplace_back(entry);
  }
  Usage usage = usage_of(*scenario, priorities_of(plan));
  if (plan.hosts_for_programs < 2) {
    usage.ignore(scenario->network,
                 "without a `program` workload and two hosts that run qedsim's drivers");
  }
  std::ranges::move(reordering_warnings(*scenario, usage), std::back_inserter(scenario->warnings));
  std::vector<IgnoredKey> ignored = find_ignored_keys(root, *scenario, usage);
  return {std::move(scenario), std::move(ignored)};
}

/// If a default of the common `nic` were written out, it would override that of a host's own model.
std::vector<const ParamBase*> defaults_that_differ(const Scenario& scenario) {
  const auto differs = [&](const HostSpec& host) {
    const nic::NicParams& own = host.params->nic;
    return *own.model != *scenario.nic.model || own.port_rate() != scenario.nic.port_rate();
  };
  if (std::ranges::none_of(scenario.hosts, differs)) return {};
  std::vector<const ParamBase*> keys = scenario.nic.keys_of_models();
  std::erase_if(keys, std::mem_fn(&ParamBase::is_given));
  return keys;
}

enum class Author : u8 { kUser, kBuiltIn };

/// A key that has no effect is an error. In three cases the key is dropped with a warning
/// instead: in a file of version 1, which had no such rule; in a built-in scenario where `--set`
/// made the key ineffective, since the user did not write that key; and where `--set` has chosen
/// another congestion control, so that one file can hold the keys of all that are compared.
std::unique_ptr<Scenario> read_text(const std::string& text, const std::filesystem::path& file,
                                    std::vector<std::string> overrides, Author author) {
  std::vector<std::string> dropped;
  while (true) {
    auto [scenario, ignored] = read_tree(tree_of(text, file, overrides), file);
    if (ignored.empty()) {
      scenario->version = Scenario::kFormatVersion;
      scenario->warnings.insert(scenario->warnings.begin(), dropped.begin(), dropped.end());
      return std::move(scenario);
    }
    for (const IgnoredKey& key : ignored) {
      const bool may_drop =
          *scenario->version <= key.last_version || author == Author::kBuiltIn || key.yields;
      if (!may_drop || key.origin.starts_with("--set")) throw IgnoredKeyError(key);
      dropped.push_back(fmt::format("{}: {} is dropped, as it has no effect {}", key.origin,
                                    key.path, key.cause));
      overrides.push_back(key.path + "=");
    }
  }
}

}  // namespace

std::unique_ptr<Scenario> load_scenario(const std::string& source,
                                        const std::vector<std::string>& overrides) {
  std::error_code ignored;
  const auto status = std::filesystem::status(source, ignored);
  if (!std::filesystem::exists(status) || std::filesystem::is_directory(status)) {
    if (const auto built_in = built_in_scenarios().find(source);
        built_in != built_in_scenarios().end()) {
      return read_text(std::string(built_in->second), source, overrides, Author::kBuiltIn);
    }
    if (source.find_first_of("./") == std::string::npos) {
      throw InputError(
          fmt::format("'{}' is neither a file nor a built-in scenario; the nearest is '{}'", source,
                      nearest_built_in(source)));
    }
  }
  const std::vector<u8> bytes = read_file(source, kMaxScenarioBytes);
  auto scenario = parse_scenario(decode_text(source, bytes), source, overrides);
  scenario->inputs.insert(scenario->inputs.begin(), InputFile::of(source, bytes));
  return scenario;
}

std::unique_ptr<Scenario> parse_scenario(const std::string& text, const std::filesystem::path& file,
                                         const std::vector<std::string>& overrides) {
  return read_text(text, file, overrides, Author::kUser);
}

std::string resolved_yaml(const Scenario& scenario) {
  Node workloads{.kind = Node::Kind::kList, .key = "workloads"};
  for (const auto& workload : scenario.workloads) workloads.children.push_back(unbind(*workload));
  Node faults{.kind = Node::Kind::kList, .key = "faults"};
  for (const auto& rule : scenario.faults) faults.children.push_back(unbind(*rule));
  Node expect{.kind = Node::Kind::kList, .key = "expect"};
  for (const Expectation& expectation : scenario.expectations) {
    expect.children.push_back({.kind = Node::Kind::kValue, .text = expectation.text()});
  }

  std::vector<const ParamBase*> left_out = defaults_that_differ(scenario);
  // These follow the choice of algorithm, which `--set` may change in a later run.
  const SwitchParams& hub = scenario.fabric.switches;
  for (const ParamBase* key : std::initializer_list<const ParamBase*>{&hub.ecn.kmin, &hub.ecn.kmax,
                                                                      &hub.ecn.reference_rate}) {
    if (!key->is_given()) left_out.push_back(key);
  }
  Node root = unbind(scenario, left_out);
  for (const std::optional<Node>& list : {scenario.links, scenario.resolved_inline}) {
    if (list) root.find("fabric")->children.push_back(*list);
  }
  root.children.push_back(scenario.resolved_hosts);
  root.children.push_back(std::move(workloads));
  if (!faults.children.empty()) root.children.push_back(std::move(faults));
  if (!scenario.twins.empty()) root.children.push_back(resolved_twins(scenario.twins));
  if (!expect.children.empty()) root.children.push_back(std::move(expect));
  return to_yaml(root);
}

}  // namespace qedsim::sim
