#include "sim/scenario/topology.h"

#include <fmt/core.h>

#include "sim/fabric/balancer.h"
#include "sim/fabric/topologies.h"
#include "sim/fabric/topology_file.h"
#include "sim/host/nic_name.h"
#include "sim/scenario/bind.h"
#include "sim/scenario/hosts.h"

namespace qedsim::sim {
namespace {

/// A key that the chosen topology would ignore is probably a mistake.
void refuse_unused_keys(const FabricParams& params, const std::optional<Node>& links) {
  const Topology topology = *params.topology;
  const bool is_tiered = topology == Topology::kLeafSpine || topology == Topology::kFatTree;
  const std::string cause = fmt::format("has no use in a {} topology", *params.topology.text());
  const auto allow = [&](bool allowed, std::initializer_list<const ParamBase*> keys) {
    for (const ParamBase* key : keys) {
      if (!allowed && key->is_given()) key->refuse(cause);
    }
  };
  allow(is_tiered, {&params.pods, &params.tors_per_pod, &params.aggs_per_pod, &params.cores,
                    &params.hosts_per_tor, &params.rails});
  allow(is_tiered || links, {&params.uplink.rate, &params.uplink.delay});
  allow(topology == Topology::kCustom, {&params.file});
  if (params.format.has_value() && !params.file.has_value())
    params.format.refuse("needs the key file");
  if (links && topology != Topology::kCustom)
    throw InputError(links->key_origin, "links: " + cause);
  if (topology == Topology::kCustom && params.file.has_value() == links.has_value()) {
    params.topology.refuse("'custom' needs either file or links");
  }
}

/// Links run at the rate of the fastest model of NIC, unless `rate` is given. A slower NIC
/// negotiates its own link down.
void fit_ports(Param<Rate>& rate, FabricLayout& layout, Plan& plan) {
  std::vector<BitRate> ports;
  BitRate nominal = kQedPort;
  BitRate fastest = kQedPort;
  for (const HostSpec& host : plan.hosts) {
    const nic::NicParams& nic = host.params->nic;
    ports.push_back(host.is_peer() ? kFastestPort : nic.port_rate());
    nominal = std::max(nominal, nic.nominal_rate());
    fastest = std::max(fastest, nic.port_rate());
  }
  rate.set_default(nominal);
  if (*rate > fastest) {
    rate.refuse(
        fmt::format("no NIC's port is faster than {}; {}", format_rate(fastest), nic_for(*rate)));
  }
  const auto slowest = std::ranges::min_element(ports);
  if (rate.is_given() && *slowest < *rate) {
    plan.warnings.push_back(
        fmt::format("{}: the link of '{}' runs at {}, the most that its NIC takes", rate.origin(),
                    layout.name(static_cast<u32>(slowest - ports.begin())), format_rate(*slowest)));
  }
  layout.limit_ports(std::move(ports));
}

Wiring read_wiring(FabricParams& params, Plan& plan) {
  const std::vector<u8> bytes = plan.read_input(params.file, 64_MiB);
  LineReader first_row(*params.file, bytes);
  LineReader file(*params.file, bytes);
  Wiring wiring = read_topology_file(
      file, params.format.has_value() ? *params.format : topology_format_of(first_row));
  std::ranges::copy(wiring.warnings, std::back_inserter(plan.warnings));
  plan.count_unread_rows(file, "links");
  return wiring;
}

class LinkListReader {
 public:
  LinkListReader(const FabricParams& params, FabricLayout& layout)
      : params_(params), layout_(layout), nodes_(layout.host_nodes_by_name()) {}

  void read(const Node& links) {
    links.require(Node::Kind::kList, "'links'");
    for (const Node& entry : links.children) read_link(entry);
    for (const auto& [node, origin] : first_named_) {
      if (layout_.links_at(node).size() > 1) continue;
      std::vector<std::string> others;
      for (const auto& [name, other] : nodes_) {
        if (other != node) others.push_back(name);
      }
      throw InputError(origin,
                       fmt::format("'{}' is no host, and as a switch it would have only one "
                                   "link; the nearest name is '{}'",
                                   layout_.name(node), nearest(layout_.name(node), others)));
    }
    require_connected(layout_, links.origin);
  }

 private:
  /// Reads `[A, B]`, or `{ends: [A, B], rate: R, delay: D}`.
  void read_link(const Node& entry) {
    UplinkParams own;
    if (entry.kind == Node::Kind::kMapping) bind(entry, own, {"ends"});
    const Node* ends = entry.kind == Node::Kind::kMapping ? entry.find("ends") : &entry;
    if (ends == nullptr || ends->kind != Node::Kind::kList || ends->children.size() != 2) {
      throw InputError(entry.origin, "a link is [A, B], or {ends: [A, B], rate: R, delay: D}");
    }
    const u32 one = node_named(ends->children[0]);
    FabricLayout::Link link = usual_link(params_, layout_, one, node_named(ends->children[1]));
    if (own.rate.has_value()) link.rate = *own.rate;
    if (own.delay.has_value()) link.delay = *own.delay;
    add_checked_link(layout_, link, entry.origin);
  }

  u32 node_named(const Node& end) {
    end.require(Node::Kind::kValue, "the end of a link");
    if (const auto known = nodes_.find(end.text); known != nodes_.end()) return known->second;
    if (const NicName nic(end.text); nic.has_suffix()) {
      throw InputError(
          end.origin,
          fmt::format("unknown NIC '{}'; a host has as many as its key nics says", end.text));
    }
    ParamGroup group;
    Param<Text> name{&group, "switch", std::nullopt, ""};
    name.read(end.text, end.origin);
    require_name(name);
    first_named_[layout_.nodes()] = end.origin;
    return nodes_[end.text] = layout_.add_switch(end.text);
  }

  const FabricParams& params_;
  FabricLayout& layout_;
  std::map<std::string, u32, std::less<>> nodes_;
  std::map<u32, std::string> first_named_;  ///< Where each switch is first named in the scenario.
};

/// Where the links form a loop, the paths around a dead link may be equal although no others are.
/// Counting links finds a loop only in a fabric of one piece, which several NICs need not make.
bool may_have_equal_paths(const Scenario& scenario) {
  const bool may_have_loop = scenario.layout.links().size() >= scenario.layout.nodes() ||
                             scenario.layout.hosts() > scenario.layout.machines();
  const auto is_outage = [](const auto& rule) { return *rule->action == "down"; };
  return scenario.layout.path_skew() ||
         (may_have_loop && std::ranges::any_of(scenario.faults, is_outage));
}

}  // namespace

std::optional<Node> take_fabric_list(Node& root, std::string_view key) {
  Node* fabric = root.find("fabric");
  const Node* found = fabric != nullptr ? fabric->find(key) : nullptr;
  if (found == nullptr) return std::nullopt;
  std::optional<Node> list = found->is_unset ? std::nullopt : std::optional(*found);
  std::erase_if(fabric->children, [&](const Node& child) { return child.key == key; });
  return list;
}

FabricLayout plan_topology(FabricParams& params, const std::optional<Node>& links,
                           std::span<HostSpec> hosts, Plan& plan) {
  if (!params.topology.is_given() && (links || params.file.has_value())) {
    params.topology = Topology::kCustom;
  }
  refuse_unused_keys(params, links);
  std::optional<Wiring> wiring;
  if (params.file.has_value()) {
    wiring = read_wiring(params, plan);
    give_nics(hosts, wiring->nics_of(static_cast<u32>(hosts.size())), params.file);
  }

  std::vector<std::string> names;
  std::vector<FabricLayout::Nic> further_nics;
  for (const HostSpec& host : plan.hosts) {
    for (u32 nic = 1; nic < host.nics(); ++nic) {
      further_nics.push_back({static_cast<u32>(names.size()), nic});
    }
    names.push_back(host.name);
  }
  FabricLayout layout(std::move(names), std::move(further_nics));
  fit_ports(params.link.rate, layout, plan);
  if (links) {
    LinkListReader(params, layout).read(*links);
  } else if (wiring) {
    wiring->lay_out(layout);
  } else {
    lay_out_regular(params, layout);
  }

  SwitchParams& hub = params.switches;
  if (*hub.balancing == Balancing::kFlowlet && !hub.flowlet_gap.has_value()) {
    hub.flowlet_gap = default_flowlet_gap(layout);
  }

  std::set<std::string> switches;
  for (u32 node = layout.hosts(); node < layout.nodes(); ++node) switches.insert(layout.name(node));
  for (const HostSpec& host : plan.hosts) {
    if (switches.contains(host.name)) {
      host.params->name.refuse(fmt::format("'{}' is a switch's name", host.name));
    }
  }
  return layout;
}

void report_balancing(const Scenario& scenario, Usage& usage) {
  const SwitchParams& hub = scenario.fabric.switches;
  if (*hub.balancing != Balancing::kFlowlet) {
    usage.ignore(hub.flowlet_gap, "without `balancing: flowlet`");
    if (is_override(hub.balancing)) usage.let_yield(hub.flowlet_gap);
  }
  if (*hub.balancing == Balancing::kEcmp || may_have_equal_paths(scenario)) return;
  usage.ignore({&hub.balancing, &hub.flowlet_gap},
               "in a fabric that has only one shortest path between any two hosts");
}

std::vector<std::string> reordering_warnings(const Scenario& scenario, const Usage& usage) {
  const Param<Choice<Balancing>>& balancing = scenario.fabric.switches.balancing;
  if (*balancing != Balancing::kSpray && *balancing != Balancing::kAdaptive) return {};
  std::vector<std::string> warnings;
  const auto warn = [&](const auto& suffers, std::string_view effect) {
    const auto host = std::ranges::find_if(scenario.hosts, suffers, &HostSpec::params);
    if (host == scenario.hosts.end()) return;
    warnings.push_back(fmt::format("{}: `balancing: {}` reorders packets, and '{}' uses {}",
                                   balancing.origin(), *balancing.text(), host->name, effect));
  };
  warn(
      [&](const auto& host) {
        return usage.uses(*host, HostPart::kQueuePairs) && !host->nic.is_iwarp() &&
               !host->nic.extensions().selective_repeat;
      },
      "go-back-N, which resends all that follows a late packet; expect low goodput, or set "
      "`nic.recovery: selective`");
  warn(
      [&](const auto& host) {
        return usage.uses(*host, host->nic.is_iwarp() ? HostPart::kQueuePairs : HostPart::kSockets);
      },
      "TCP, which takes three early segments for a loss and halves its window; `flowlet` keeps "
      "the order");
  return warnings;
}

}  // namespace qedsim::sim
