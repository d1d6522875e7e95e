#include "sim/workloads/smc/smc_spec.h"

#include "sim/workloads/smc/smc_client.h"
#include "sim/workloads/smc/smc_server.h"

namespace qedsim::sim {
namespace {

const WorkloadKind kSmcKind("smc", []() -> std::unique_ptr<WorkloadSpec> {
  return std::make_unique<SmcSpec>();
});

/// The most connections that may be open at once. Each has three threads, with a stack each.
constexpr u64 kMaxLanes = 4096;

}  // namespace

void SmcSpec::validate() const {
  if (source_file.has_value() && bytes.has_value()) {
    bytes.refuse("cannot stand beside source_file, whose length decides it");
  }
  qp.validate();
}

void SmcSpec::plan(Plan& plan) {
  if (is_endless() && !*background) bytes = 1_MiB;
  payload_ = source_file.has_value() ? Payload(source_file, plan, *size)
                                     : Payload(plan.seed, *name, *size,
                                               is_endless() ? std::nullopt : std::optional(*bytes));
  const std::vector<HostPair> pairs = pair_hosts(plan);
  has_live_client_ = plan.host_of(pairs.front().from).is_foreign();
  has_live_server_ = plan.host_of(pairs.front().to).is_foreign();
  claim_resources(plan, pairs);
  for (const HostPair pair : pairs) check_hosts(plan, pair);
  plan_flows(plan, pairs, *connections, sink_file, OwnHalf::kNeither);
}

void SmcSpec::check_hosts(const Plan& plan, HostPair pair) const {
  if (&plan.host_of(pair.from) == &plan.host_of(pair.to))
    to.refuse("is the same host as 'from', which SMC-R does not allow");
  if (plan.host_of(pair.to).is_foreign() && sink_file.has_value() &&
      *pattern != Pattern::kPingpong) {
    sink_file.refuse("nothing comes back from a live server, unless the pattern is pingpong");
  }
  const HostSpec& client = plan.host_of(pair.from);
  const Protocol protocol = *client.params->nic.protocol;
  if (protocol != Protocol::kRoceV1 && protocol != Protocol::kRoceV2) {
    from.refuse(fmt::format("SMC-R needs RoCE, and '{}' has {}", client.name, name_of(protocol)));
  }
  if ((client.runs_linux || plan.host_of(pair.to).runs_linux) && protocol != Protocol::kRoceV1) {
    to.refuse("Linux runs SMC-R version 1 only on RoCEv1; set nic.protocol to roce-v1");
  }
}

void SmcSpec::claim_resources(Plan& plan, std::span<const HostPair> pairs) const {
  if (pairs.size() * *connections > kMaxFlows) {
    connections.refuse(fmt::format("that makes more than the limit of {} flows", kMaxFlows));
  }
  const u64 lanes = pairs.size() * lanes_per_pair();
  if (lanes > kMaxLanes) {
    concurrency.refuse(
        fmt::format("{} connections would be open at once; the limit is {}", lanes, kMaxLanes));
  }
  for (const HostPair pair : pairs) {
    plan.claim_qps(pair.from, 2, from);
    plan.claim_qps(pair.to, 2, to);
    qp.claim_ethernet_mtu(plan, pair.from);
  }
  plan.priorities.insert(0);

  // Each end has an RMB, a send buffer and the application's own.
  const u64 per_end = u64{2} * std::bit_ceil(*buffer) + payload_.length_of(0);
  plan.memory_bytes += static_cast<double>(2 * lanes * per_end);
  constexpr u64 kPerConnection = 2_KiB;  // This stays after the connection has closed.
  plan.memory_bytes += static_cast<double>(pairs.size() * *connections * kPerConnection);
  plan.threads += 2 * lanes;
  plan.require_memory(buffer, "lower it, size or concurrency");
}

void SmcSpec::report_usage(Usage& usage) const {
  using enum HostPart;
  for (const PlannedFlow& flow : flows()) {
    if (flow.number != 0) continue;
    for (const u32 host : {flow.hosts.from, flow.hosts.to}) {
      usage.use(host,
                {kVerbsDriver, kQueuePairs, kBatches, kPageSize, kNeighbours, kSockets, kSmc});
    }
  }
  if (has_live_client_)
    usage.ignore(concurrency, "with a live client, whose connections are read in turn");
}

double SmcSpec::planned_messages() const {
  return static_cast<double>(flows().size()) * static_cast<double>(messages_per_flow());
}

smc::Options SmcSpec::options() const {
  const verbs::ConnectOptions link = qp.connect_options();
  return {*buffer, link.mtu, link.ack_timeout_ms, link.retry_count,
          has_live_client_ || has_live_server_};
}

std::unique_ptr<Workload> SmcSpec::instantiate(const Site& site) const {
  if (is_source(site)) return std::make_unique<SmcClient>(*this, site);
  return std::make_unique<SmcServer>(*this, site);
}

}  // namespace qedsim::sim
