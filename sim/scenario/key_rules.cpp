#include "sim/scenario/key_rules.h"

#include "sim/scenario/topology.h"

namespace qedsim::sim {
namespace {

using enum HostPart;

constexpr std::string_view kOnLivePeer = "on a live peer, which is a real machine";
constexpr std::string_view kOnDesign = "on a design in RTL, which has no NIC or software of ours";
constexpr std::string_view kWithoutQps =
    "where no workload has RC QPs; UD does not pass this block";
constexpr std::string_view kWithOwnDriver =
    "with Linux or a driver of your own, which sets this up itself";

void check_tcp(const transport::TcpParams& tcp, Usage& usage) {
  if (*tcp.keep_alive != Time{}) return;
  usage.ignore({&tcp.keep_alive_interval, &tcp.keep_alive_probes}, "while keep_alive is 0");
}

void check_protocol(const NicSettings& nic, Usage& usage) {
  if (*nic.protocol == Protocol::kRoceV1)
    usage.ignore(nic.ip_version, "on RoCEv1, which has no IP");
  if (!nic.is_iwarp()) {
    for (const ParamGroup* keys :
         std::initializer_list<const ParamGroup*>{&nic.tcp_offload, &nic.mpa, &nic.iwarp}) {
      usage.ignore(*keys, "on RoCE; it is for nic.protocol: iwarp");
    }
    return;
  }
  usage.ignore(nic.requester, "on iWARP; it is for RoCE");
  check_tcp(nic.tcp_offload, usage);
  if (*nic.iwarp.mpa_revision == 1) {
    usage.ignore({&nic.iwarp.peer_to_peer, &nic.iwarp.rtr}, "with mpa_revision 1");
  }
}

/// Whether a DCQCN key has the value that it would take from the default variant, `ecore`. Most of
/// these keys have no default of their own.
bool has_default_of_variant(const ParamBase& key) {
  const auto settings_of = [](const transport::DcqcnParams& params) {
    return std::pair(encode(params.limiter_data()), params.cnp_interval_us());
  };
  transport::DcqcnParams probe;
  const auto usual = settings_of(probe);
  ParamBase& same = **std::ranges::find(probe.params(), key.name(), &ParamBase::name);
  if (same.text()) return false;
  same.read(*key.text(), key.origin());
  return settings_of(probe) == usual;
}

void ignore_unchosen(const ParamBase& key, const transport::CongestionParams& congestion,
                     Usage& usage) {
  usage.ignore(key, "since nic.congestion.algorithm chooses another");
  if (is_override(congestion.algorithm)) usage.let_yield(key);
}

void check_controllers(const HostParams& host, Usage& usage) {
  const transport::CongestionParams& congestion = host.nic.congestion;
  const transport::AnyControllerKind* chosen = congestion.controller();
  for (const transport::AnyControllerKind* kind : transport::AnyControllerKind::all()) {
    if (kind == chosen) continue;
    for (const ParamBase* key : congestion.keys_of(*kind).params()) {
      if (!congestion.algorithm.has_value()) usage.ignore(*key, "without nic.congestion.algorithm");
      ignore_unchosen(*key, congestion, usage);
    }
  }
  if (chosen == nullptr) {
    usage.ignore({&congestion.base_rtt, &congestion.idle_restart},
                 "unless nic.congestion.algorithm is one that runs for each QP, such as hpcc");
  }
  if (!congestion.signals().telemetry) {
    usage.ignore(congestion.telemetry_slots, "unless the algorithm uses telemetry, as hpcc does");
  }
  for (const ParamBase* key : congestion.params()) {
    if (key != &congestion.algorithm && is_override(congestion.algorithm)) usage.let_yield(*key);
  }

  if (congestion.names("none")) usage.exempt(congestion.algorithm);
  if (usage.uses(host, kQueuePairs) && usage.uses(host, kVerbsDriver)) return;
  const std::string_view cause =
      usage.uses(host, kQueuePairs) ? kWithOwnDriver : "where no workload has RC QPs";
  usage.ignore(host.nic.recovery, cause);
  usage.ignore(congestion, cause);
  if (chosen != nullptr) usage.ignore(congestion.keys_of(*chosen), cause);
}

void check_selective_repeat(const HostParams& host, Usage& usage) {
  const NicSettings& nic = host.nic;
  if (!nic.extensions().selective_repeat) {
    usage.ignore(nic.selective, "without `nic.recovery: selective`");
    if (!is_override(nic.recovery)) return;
    for (const ParamBase* key : nic.selective.params()) usage.let_yield(*key);
  } else if (!usage.uses(host, kQueuePairs) || !usage.uses(host, kVerbsDriver)) {
    usage.ignore(nic.selective, "where no workload has RC QPs of qedsim's driver");
  }
}

void check_dcqcn(const HostParams& host, Usage& usage) {
  const transport::DcqcnParams& dcqcn = host.nic.dcqcn;
  const transport::CongestionParams& congestion = host.nic.congestion;
  for (const ParamBase* key : dcqcn.params()) {
    if (key == &dcqcn.limiters || key->is_default()) continue;
    if (dcqcn.variant.is_default() && has_default_of_variant(*key)) continue;
    // An explicit `enabled: false` means that the keys are unused on purpose, as in an A/B
    // comparison.
    if (congestion.algorithm.has_value() && !congestion.names("dcqcn")) {
      ignore_unchosen(*key, congestion, usage);
    } else if (!dcqcn.enabled.is_given() && !*dcqcn.enabled) {
      usage.ignore(*key, "without `enabled: true`; to keep it unused, write `enabled: false`");
    } else if (*dcqcn.enabled && !usage.uses(host, kQueuePairs)) {
      usage.ignore(*key, "where no workload has RC QPs; UD has no congestion control");
    } else if (*dcqcn.enabled && !usage.uses(host, kVerbsDriver)) {
      usage.ignore(*key, kWithOwnDriver);
    }
  }
}

/// A run's `scenario.yaml` gives every key, so another model on top of it would still be a qed.
void check_model(const nic::NicParams& nic, Usage& usage) {
  if (nic.model.is_default()) return;
  const nic::NicParams qed;
  const auto is_pinned = [](const ParamBase* key, const ParamBase* of_qed) {
    return key->is_given() && key->text() == of_qed->text();
  };
  if (std::ranges::equal(nic.keys_of_models(), qed.keys_of_models(), is_pinned)) {
    usage.ignore(nic.model, "since each key that it would set is given, with a qed's value");
  }
}

void check_nic(const HostParams& host, Usage& usage) {
  const NicSettings& nic = host.nic;
  check_model(nic, usage);
  check_protocol(nic, usage);
  check_dcqcn(host, usage);
  check_controllers(host, usage);
  check_selective_repeat(host, usage);
  if (!usage.uses(host, kQueuePairs)) {
    for (const ParamGroup* keys : std::initializer_list<const ParamGroup*>{
             &nic.qp_context, &nic.pbl_walker, &nic.scheduler, &nic.wqe_fetch, &nic.requester,
             &nic.rate_limiter, &nic.tcp_offload, &nic.mpa, &nic.iwarp}) {
      usage.ignore(*keys, kWithoutQps);
    }
    usage.ignore(nic.dcqcn.limiters, kWithoutQps);
    // UD's regions are registered too, and so pass through the key table.
    if (!usage.uses(host, kVerbsDriver))
      usage.ignore(nic.key_table, "on a host without a workload");
  } else if (!usage.uses(host, kVerbsDriver)) {
    const transport::TcpParams& tcp = nic.tcp_offload;
    usage.ignore({&tcp.receive_window, &tcp.out_of_order_buffers, &tcp.timestamps, &host.vlan},
                 kWithOwnDriver);
    usage.ignore(nic.iwarp, kWithOwnDriver);
  }
}

void check_cpu_and_memory(const HostParams& host, Usage& usage) {
  const auto unless_used = [&](HostPart part, std::initializer_list<const ParamBase*> keys,
                               std::string_view cause) {
    if (!usage.uses(host, part)) usage.ignore(keys, cause);
  };
  unless_used(kVerbsDriver, {&host.cpu.post, &host.cpu.poll},
              "where no workload runs on qedsim's verbs driver");
  unless_used(kBatches, {&host.cpu.batched_post}, "where no workload posts in batches");
  unless_used(kInterrupts, {&host.cpu.interrupt, &host.nic.cnq.coalescing},
              "where every workload polls; see the workloads' key completion");
  unless_used(kPageSize, {&host.page_size},
              "where no verbs, flows, nfs or smc workload allocates buffers");
  unless_used(kPlainRegions, {&host.two_level_pbl},
              "where no workload registers a region for RC QPs by ramrod; nfs and smc use fast "
              "registration");
}

void check_cm(const HostParams& host, Usage& usage) {
  const cm::CmParams& cm = host.cm;
  constexpr std::string_view kWithoutCm = "where no workload connects through the CM";
  if (!usage.uses(host, kNeighbours)) usage.ignore({&cm.response_timeout, &cm.retries}, kWithoutCm);
  if (!usage.uses(host, kCm)) {
    usage.ignore({&cm.backlog, &cm.processing}, kWithoutCm);
    usage.ignore(cm.ece, kWithoutCm);
  }
  if (host.nic.is_iwarp()) usage.ignore(cm.ece, "on iWARP, which has no ECE");
  if (*cm.ece.vendor_id == 0) {
    usage.ignore({&cm.ece.dcqcn, &cm.ece.flush, &cm.ece.policy}, "on a host without ECE");
  }
  if (!usage.uses(host, kEceOptions) && *cm.ece.policy != cm::EcePolicy::kStrict) {
    usage.ignore({&cm.ece.dcqcn, &cm.ece.flush},
                 "where only programs connect, since they choose their own ECE options");
  }
}

void check_sockets(const HostParams& host, Usage& usage) {
  check_tcp(host.tcp, usage);
  // On iWARP the host's stack sees the segments that belong to no offloaded connection.
  if (host.nic.is_iwarp() && usage.uses(host, kCm)) usage.exempt(host.tcp.processing);
  if (!usage.uses(host, kSockets)) {
    usage.ignore(host.tcp,
                 "where no workload uses the host's own TCP, as smc does; iWARP's keys are under "
                 "nic.tcp_offload");
  }

  const smc::SmcParams& smc = host.smc;
  if (*smc.prefix_length == smc::default_prefix_length(*host.nic.ip_version == 4))
    usage.exempt(smc.prefix_length);
  if (!usage.uses(host, kSmc)) usage.ignore(smc, "on a host without an smc workload");
  if (*smc.support != smc::Support::kFull) {
    usage.ignore({&smc.test_link_after, &smc.keep_spare_rmb}, "unless support is full");
  }
}

void check_host(const HostSpec& spec, Usage& usage) {
  const HostParams& host = *spec.params;
  if (spec.is_peer()) {
    const std::string_view cause = spec.is_live() ? kOnLivePeer : kOnDesign;
    for (const ParamGroup* keys : host.groups()) {
      if (keys != &host.nic) usage.ignore(*keys, cause);
    }
    for (const ParamGroup* keys : host.nic.groups()) usage.ignore(*keys, cause);
    usage.ignore({&host.page_size, &host.two_level_pbl, &host.memory_latency}, cause);
    usage.ignore({&host.nic.model, &host.nic.clock, &host.nic.data_path}, cause);
  }
  check_nic(host, usage);
  check_cpu_and_memory(host, usage);
  check_cm(host, usage);
  check_sockets(host, usage);
}

void check_links(const FabricParams& fabric, const FabricLayout& layout, Usage& usage) {
  if (fabric.file.has_value()) {
    return usage.ignore({&fabric.link.rate, &fabric.link.delay},
                        "beside fabric.file, which gives each link its rate and delay");
  }
  const auto unless_a_link_has = [&](const auto& key, auto field) {
    if (std::ranges::find(layout.links(), *key, field) != layout.links().end()) return;
    usage.ignore(key, "since fabric.links has no link that takes its value from here");
  };
  for (const Param<Rate>* rate : {&fabric.link.rate, &fabric.uplink.rate}) {
    unless_a_link_has(*rate, &FabricLayout::Link::rate);
  }
  for (const Param<Duration>* delay : {&fabric.link.delay, &fabric.uplink.delay}) {
    unless_a_link_has(*delay, &FabricLayout::Link::delay);
  }
}

/// Whether an ECN-capable frame may reach a switch, or the user has said that DCQCN is off.
bool has_use_for_marks(const HostSpec& host) {
  const NicSettings& nic = host.params->nic;
  if (host.is_peer() || host.has_own_driver) return true;
  if (!nic.congestion.algorithm.has_value()) return nic.dcqcn.enabled.is_given();
  return nic.congestion.names("dcqcn") || nic.congestion.signals().marks;
}

void check_switches(const Scenario& scenario, u32 priorities, Usage& usage) {
  const SwitchParams& hub = scenario.fabric.switches;
  if (*hub.lossless_priorities == priorities) usage.exempt(hub.lossless_priorities);
  // Stored scenarios have the DCQCN paper's marking, whether or not they mark.
  if (*hub.ecn.kmin == 5'000 && *hub.ecn.kmax == 200'000 && *hub.ecn.pmax == 0.01) {
    for (const ParamBase* key : hub.ecn.params()) {
      if (key != &hub.ecn.reference_rate) usage.exempt(*key);
    }
  }
  if (scenario.layout.nodes() == scenario.layout.hosts()) {
    usage.ignore(hub, "in a fabric without a switch");
    usage.ignore(scenario.fabric.reroute_after, "in a fabric without a switch");
  }
  if (*hub.pfc) {
    usage.ignore(hub.drop_threshold, "with PFC; it is for `pfc: false`");
  } else {
    usage.ignore({&hub.pause_threshold, &hub.headroom, &hub.lossless_priorities, &hub.watchdog},
                 "with `pfc: false`");
  }
  if (std::ranges::any_of(scenario.hosts, has_use_for_marks)) return;
  const Param<Text>& algorithm = scenario.hosts.front().params->nic.congestion.algorithm;
  usage.ignore(hub.ecn, algorithm.has_value()
                            ? "since that nic.congestion.algorithm uses no ECN marks"
                            : "without nic.dcqcn's `enabled: true`, as no frame can be marked; to "
                              "keep it unused, write `enabled: false` there");
  if (!is_override(algorithm)) return;
  for (const ParamBase* key : hub.ecn.params()) usage.let_yield(*key);
}

void check_fault(const FaultRule& rule, Usage& usage) {
  if (rule.is_planned_outage() && *rule.direction != FaultRule::Direction::kBoth) {
    usage.ignore(rule.direction, "on an outage, which cuts both directions; `drop` loses one");
  }
}

}  // namespace

Usage usage_of(const Scenario& scenario, u32 priorities) {
  Usage usage(scenario.hosts, scenario.layout, *scenario.fabric.link.mtu);
  for (const auto& workload : scenario.workloads) workload->report_usage(usage);
  std::set<const HostParams*> checked;
  for (const HostSpec& host : scenario.hosts) {
    if (checked.insert(host.params.get()).second) check_host(host, usage);
  }
  usage.ignore(scenario.nic, "since every host has a value of its own");
  check_links(scenario.fabric, scenario.layout, usage);
  check_switches(scenario, priorities, usage);
  report_balancing(scenario, usage);
  for (const auto& rule : scenario.faults) check_fault(*rule, usage);
  return usage;
}

}  // namespace qedsim::sim
