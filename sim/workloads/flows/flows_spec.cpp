#include "sim/workloads/flows/flows_spec.h"

#include <cmath>

#include "sim/workloads/flows/connection_matrix.h"
#include "sim/workloads/flows/flow_list.h"
#include "sim/workloads/flows/flows_half.h"

namespace qedsim::sim {
namespace {

const WorkloadKind kFlowsKind("flows", []() -> std::unique_ptr<WorkloadSpec> {
  return std::make_unique<FlowsSpec>();
});

constexpr double kBytesPerConnection = 12_KiB;
constexpr double kIdleRingsPerConnection = 20_KiB;
/// Its arrival, and its row in its source's result and in the merged one.
constexpr double kBytesPerFlow = 360;
constexpr std::string_view kFewerFlows = "lower qps, or the number of hosts or flows";

/// Drawing millions of flows takes seconds, so this first estimates the QPs and the memory that
/// they need, and refuses a load that is far beyond the limits.
void check_expected_qps(const OfferedLoad& offer, const Param<Count>& qps, Plan& plan) {
  constexpr double kMargin = 0.9;
  const auto senders = static_cast<double>(offer.senders.size());
  const auto receivers = static_cast<double>(offer.receivers.size());
  const double places = receivers * *qps;
  double flows = 0;
  double connections = 0;
  for (const u32 sender : offer.senders) {
    const double own = static_cast<double>(offer.duration.count()) / offer.mean_gap(plan, sender);
    flows += kMargin * own;
    // A pool opens at least as many QPs as its flows would hit if each chose one at random.
    const bool may_receive = std::ranges::count(offer.receivers, sender) != 0;
    const double reachable = may_receive ? places - *qps : places;
    connections += kMargin * reachable * -std::expm1(-own / reachable);
  }
  const double per_host = connections / std::min(senders, receivers);
  if (per_host > hsi::kMaxQps) {
    const std::vector<u32>& fewer = senders < receivers ? offer.senders : offer.receivers;
    plan.claim_qps(fewer.front(), static_cast<u64>(std::ceil(per_host)), qps);
  }
  plan.require_memory(qps, kFewerFlows, connections * kBytesPerConnection + flows * kBytesPerFlow);
}

std::vector<u32> named_or_all(const Param<Text>& name, const Plan& plan) {
  if (name.has_value()) return nics_named(name, plan);
  std::vector<u32> all = own_hosts(plan);
  if (all.empty()) name.refuse("is required, since every host is a live peer or runs Linux");
  return all;
}

/// The pieces that a flow keeps outstanding: 4 MiB, or twice what its path holds in a round trip if
/// that is more, so that only congestion control holds it back.
u32 window_for(const Arrival& arrival, const FabricLayout& fabric) {
  constexpr u64 kLeastWindow = 4_MiB / FlowsSpec::kPieceBytes;
  const u64 pieces = divide_up(arrival.bytes, FlowsSpec::kPieceBytes);
  if (pieces <= kLeastWindow) return static_cast<u32>(pieces);
  const FabricLayout::Route route = *fabric.route(arrival.hosts.from, arrival.hosts.to);
  const u64 wanted = route.bottleneck.bytes_in(4 * route.delay) / FlowsSpec::kPieceBytes;
  return static_cast<u32>(std::min<u64>({pieces, std::max(wanted, kLeastWindow), hsi::kMaxWqes}));
}

}  // namespace

void FlowsSpec::validate() const {
  qp.validate();
  if (file.has_value()) {
    for (const ParamBase* key :
         std::initializer_list<const ParamBase*>{&sizes, &load, &duration, &from, &to}) {
      if (key->is_given()) key->refuse("cannot stand beside file, which lists each flow");
    }
    return;
  }
  if (!sizes.has_value()) file.refuse("is required, or else sizes with load and duration");
  for (const ParamBase* key : std::initializer_list<const ParamBase*>{&format, &start_unit}) {
    if (key->is_given()) key->refuse("is for file, and cannot stand beside sizes");
  }
  if (!load.has_value()) load.refuse("is required beside sizes");
  if (!duration.has_value()) duration.refuse("is required beside sizes");
}

void FlowsSpec::plan(Plan& plan) {
  seed_ = plan.seed;
  arrivals_ = file.has_value() ? read(plan) : draw(plan);
  std::ranges::stable_sort(arrivals_, {}, &Arrival::time);
  form_pools(*plan.fabric);
  claim_resources(plan);
  divide_among_halves();
  gather_triggers();
}

std::vector<Arrival> FlowsSpec::read(Plan& plan) {
  const std::vector<u8> bytes = plan.read_input(file, 1_GiB);
  LineReader reader(*file, bytes);
  const FileFormat found = format.has_value() ? *format : guess_flow_format(reader);
  std::vector<Arrival> arrivals;
  if (found == FileFormat::kHtsim) {
    const auto unit = start_unit.has_value() ? std::optional(*start_unit) : std::nullopt;
    arrivals = read_connection_matrix(reader, {unit, *priority, *background}, plan);
  } else {
    if (*priority != 0) priority.refuse("cannot stand beside file, which lists each flow");
    if (start_unit.has_value()) start_unit.refuse("is for a connection matrix of htsim");
    arrivals = read_flow_list(reader, found, !format.has_value(), plan);
  }
  for (const Arrival& arrival : arrivals) hosts_.insert({arrival.hosts.from, arrival.hosts.to});
  return arrivals;
}

/// A file of the user's comes before the built-in distribution of the same name.
SizeDistribution FlowsSpec::read_sizes(Plan& plan) {
  std::error_code absent;
  if (*sizes == "web-search" && !is_regular_file(plan.path_of(sizes), absent)) {
    return SizeDistribution::web_search();
  }
  const std::vector<u8> bytes = plan.read_input(sizes, 64_MiB);
  LineReader reader(*sizes, bytes);
  return SizeDistribution(reader);
}

std::vector<Arrival> FlowsSpec::draw(Plan& plan) {
  const SizeDistribution distribution = read_sizes(plan);
  if (!priority.has_value()) priority = 0;
  OfferedLoad offer{
      named_or_all(from, plan), named_or_all(to, plan), distribution, *load, *duration, *priority};
  if (offer.receivers.size() == 1) std::erase(offer.senders, offer.receivers.front());
  if (offer.senders.empty()) to.refuse("leaves no host to send from; a flow needs two");

  double expected = 0;
  for (const u32 sender : offer.senders) {
    expected += static_cast<double>(duration->count()) / offer.mean_gap(plan, sender);
  }
  if (expected > kMaxArrivals) {
    duration.refuse(fmt::format("about {:.0f} flows would arrive, and the limit is {}", expected,
                                kMaxArrivals));
  }
  for (const std::vector<u32>* hosts : {&offer.senders, &offer.receivers}) {
    for (const u32 host : *hosts) {
      const auto cause = mismatch_of({offer.senders.front(), host}, plan);
      if (cause) to.refuse(*cause);
      hosts_.insert(host);
    }
  }
  check_expected_qps(offer, qps, plan);
  return draw_arrivals(offer, plan, *name);
}

void FlowsSpec::form_pools(const FabricLayout& fabric) {
  std::map<std::tuple<u32, u32, u32, u32>, u32> known;
  for (const Arrival& arrival : arrivals_) {
    const auto [found, is_new] = known.try_emplace(
        {arrival.hosts.from, arrival.hosts.to, arrival.priority, arrival.connection},
        pools_.size());
    if (is_new) pools_.push_back({arrival.hosts, arrival.priority});
    pool_of_.push_back(found->second);

    Pool& pool = pools_[found->second];
    if (pool.qps < (arrival.connection != 0 ? 1 : *qps))
      connections_.push_back({found->second, pool.qps++});
    pool.depth = std::max(pool.depth, window_for(arrival, fabric));
    slot_bytes_ =
        static_cast<u32>(std::clamp<u64>(round_up(arrival.bytes, 64), slot_bytes_, kPieceBytes));
  }
}

void FlowsSpec::divide_among_halves() {
  constexpr HalfPlan::Role kRole = HalfPlan::Role::kBoth;
  // If no flow has been drawn, one idle half reports that.
  if (pools_.empty()) halves_.add(*hosts_.begin(), kRole);
  for (Pool& pool : pools_) {
    pool.source_half = halves_.shared(pool.hosts.from, kRole);
    pool.target_half = halves_.shared(pool.hosts.to, kRole);
  }
  // A host creates the QPs that it sends on first, so that flows which are close in time get
  // different rate limiters.
  for (const auto end : {&Pool::source_half, &Pool::target_half}) {
    for (u32 index = 0; index < connections_.size(); ++index) {
      halves_.attach(pools_[connections_[index].pool].*end, index);
    }
  }

  shares_.resize(halves_.size());
  for (u32 flow = 0; flow < arrivals_.size(); ++flow) {
    shares_[pools_[pool_of_[flow]].source_half].flows.push_back(flow);
  }
  for (const Pool& pool : pools_) shares_[pool.source_half].slots += pool.qps * pool.depth;
  for (Pool& pool : pools_) {
    u32& slots = shares_[pool.target_half].slots;
    pool.first_target_slot = std::exchange(slots, slots + pool.qps * pool.depth);
  }
}

void FlowsSpec::gather_triggers() {
  for (u32 flow = 0; flow < arrivals_.size(); ++flow) {
    const FlowTriggers& own = arrivals_[flow].triggers;
    if (own.waits()) triggers_[own.start].waiting_halves.insert(pools_[pool_of_[flow]].source_half);
    for (const u32 id : {own.send_done, own.recv_done}) {
      if (id != FlowTriggers::kNone) ++triggers_[id].activators;
    }
  }
}

void FlowsSpec::claim_resources(Plan& plan) const {
  std::vector<u64> buffer_bytes(plan.fabric->hosts());
  for (const Pool& pool : pools_) {
    for (const u32 host : {pool.hosts.from, pool.hosts.to}) {
      buffer_bytes[host] += u64{pool.qps} * pool.depth * slot_bytes_;
      plan.claim_qps(host, pool.qps, qps);
    }
    plan.memory_bytes += pool.qps * kBytesPerConnection;
    plan.untouched_bytes += pool.qps * kIdleRingsPerConnection;
    plan.priorities.insert(pool.priority);
    qp.claim_ethernet_mtu(plan, pool.hosts.from);
  }
  plan.memory_bytes += static_cast<double>(arrivals_.size()) * kBytesPerFlow;
  for (u32 host = 0; host < buffer_bytes.size(); ++host) {
    if (buffer_bytes[host] == 0) continue;
    ++plan.threads;
    plan.claim_doorbell_pages(host, 1, uses_cm(plan.host_of(host)), kind);
    // Buffers are kept as patterns, so their pages are never touched.
    plan.untouched_bytes += static_cast<double>(buffer_bytes[host]);
  }
  if (!pools_.empty()) --plan.threads;  // The plan has counted one for each workload already.
  // Linux grants no single allocation that is larger than all its memory.
  const auto largest = static_cast<double>(std::ranges::max(buffer_bytes));
  plan.require_memory(qps, kFewerFlows, largest);
}

void FlowsSpec::report_usage(Usage& usage) const {
  using enum HostPart;
  const auto is_iwarp = [&](u32 host) { return usage.host(host).address.is_iwarp; };
  for (const u32 host : hosts_) {
    usage.use(host, {kVerbsDriver, kQueuePairs, kPageSize, kPlainRegions});
    if (uses_cm(usage.host(host))) usage.use(host, {kNeighbours, kCm, kEceOptions});
  }
  if (std::ranges::all_of(hosts_, is_iwarp)) {
    qp.ignore_on_iwarp(usage, *hosts_.begin());
  }
}

std::unique_ptr<Workload> FlowsSpec::instantiate(const Site& site) const {
  return std::make_unique<FlowsHalf>(*this, site);
}

}  // namespace qedsim::sim
