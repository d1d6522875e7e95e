#include "sim/app/cli/reference.h"

#include "sim/app/cli/table.h"
#include "sim/app/run/simulation.h"
#include "sim/drivers/rpc/node.h"
#include "sim/drivers/smc/node.h"
#include "sim/scenario/rtl/designs.h"
#include "sim/scenario/rtl/rtl_keys.h"

namespace qedsim::cli {
namespace {

void add_keys(const ParamGroup& group, const std::string& prefix, Table& table,
              const ParamGroup* except = nullptr) {
  for (const ParamBase* param : group.params()) {
    Table::value_type row{prefix + std::string(param->name()), param->text().value_or("-"),
                          param->domain(), std::string(param->description())};
    // Several kinds of workload, or several fault actions, may have the same key. List it once.
    if (std::ranges::find(table, row) == table.end()) table.push_back(std::move(row));
  }
  for (const ParamGroup* part : group.groups()) {
    if (part != except) add_keys(*part, fmt::format("{}{}.", prefix, part->name()), table);
  }
}

void add_rtl_keys(const std::string& prefix, Table& table) {
  for (const sim::RtlKey& key : sim::rtl_keys()) {
    table.push_back({prefix + key.name, key.by_default, key.takes, key.meaning});
  }
}

Table key_table() {
  Table table{{"Key", "Default", "Takes", "Meaning"}};
  add_keys(sim::ScenarioParams(), "", table);
  table.push_back({"fabric.links", "-", "a list of [A, B] or {ends, rate, delay}",
                   "A custom topology; a name that is no host's makes a switch"});
  add_keys(sim::InlineParams(), "fabric.inline.NAME.", table);
  table.push_back({"fabric.inline.NAME.rtl", "-", "the keys of hosts.NAME.rtl",
                   "The design that the link's frames pass through; required"});
  const sim::HostParams host;
  add_keys(host, "hosts.NAME.", table, &host.nic);
  table.push_back({"hosts.NAME.nic", "-", "the keys of nic", "For this host or group alone"});
  table.push_back(
      {"hosts.NAME.members.HOST", "-", "the keys of a host", "For one host of a group"});
  add_rtl_keys("hosts.NAME.rtl.", table);
  add_keys(sim::DesignParams(), "hosts.NAME.rtl.", table);
  for (const auto& [kind, factory] : sim::WorkloadKind::all()) {
    add_keys(*factory(), "workloads.NAME.", table);
  }
  for (const auto& [action, factory] : sim::FaultAction::all()) {
    add_keys(*factory(), "faults.NAME.", table);
  }
  add_rtl_keys("rtl.BLOCK.", table);
  table.push_back({"rtl.BLOCK.hosts", "all", "a list of hosts and groups",
                   "The hosts whose NICs use the twin"});
  table.push_back({"expect", "-", "a list of PATH OP VALUE", "What must hold of results.json"});
  return table;
}

void add_signals(const Component& component, const std::string& path, Table& counters,
                 Table& levels) {
  for (const Signal* signal : component.signals()) {
    const bool counts =
        std::ranges::find(component.counters(), signal) != component.counters().end();
    (counts ? counters : levels)
        .push_back(
            {fmt::format("{}.{}", path, signal->name()), std::string(signal->description())});
  }
  for (const Component* part : component.parts()) {
    if (part->label() == "port1") continue;
    const std::string label = part->label() == "port0" ? "portN" : part->label();
    add_signals(*part, path + "." + label, counters, levels);
  }
}

Table with_code_names(Table table) {
  for (auto& row : std::span(table).subspan(1)) row[0] = "`" + row[0] + "`";
  return table;
}

}  // namespace

std::string key_reference() { return as_text(key_table()); }

std::string markdown_reference() {
  const auto scenario = sim::load_scenario("hello");
  const sim::Simulation simulation(*scenario, {});
  const auto rpc_counters = rpc::Node::of(*simulation.hosts().front());
  const auto smc_counters = smc::Node::of(*simulation.hosts().front());
  Table counters{{"Counter", "Counts"}};
  Table levels{{"Signal", "Shows"}};
  add_signals(*simulation.roots().begin()->second, "HOST", counters, levels);
  add_signals(*simulation.roots().rbegin()->second, "SWITCH", counters, levels);

  return fmt::format(R"(# Reference

`qedsim params --markdown` writes this page from the declarations in the code.

## Scenario keys

{}
## Counters

In `results.json` they stand under `hosts` and `switches`. Waveforms show their values.

{}
## Other signals in waveforms

[Waveforms](waveforms.md) describes the signals of ports, of the MACs and DMA, and of what waits in each block.

{})",
                     as_markdown(with_code_names(key_table())),
                     as_markdown(with_code_names(counters)), as_markdown(with_code_names(levels)));
}

}  // namespace qedsim::cli
