#include "sim/workloads/collective/collective_spec.h"

#include "sim/workloads/collective/collective_half.h"

namespace qedsim::sim {
namespace {

using collective::Algorithm;
using collective::Move;

const WorkloadKind kCollectiveKind("collective", []() -> std::unique_ptr<WorkloadSpec> {
  return std::make_unique<CollectiveSpec>();
});

std::size_t count_peers(const collective::Schedule& schedule, u32 ranks, bool of_sends) {
  std::vector<bool> is_peer(ranks);
  for (const Move& move : schedule.moves) {
    if ((move.kind == Move::Kind::kSend) == of_sends) is_peer[move.peer] = true;
  }
  return static_cast<std::size_t>(std::count(is_peer.begin(), is_peer.end(), true));
}

}  // namespace

void CollectiveSpec::plan(Plan& plan) {
  seed_ = plan.seed;
  assign_ranks(plan);
  const Algorithm usual = *op == collective::Op::kAllToAll ? Algorithm::kDirect : Algorithm::kRing;
  shape_ = {*op, algorithm.has_value() ? *algorithm : usual, halves_.size(), *size};
  shape_.chunk_bytes = chunk.has_value() ? *chunk : default_chunk();
  claim_resources(plan);
}

void CollectiveSpec::assign_ranks(const Plan& plan) {
  std::vector<u32> members;
  for (const std::string& named : *hosts) {
    for (const u32 host : nics_named(hosts, named, plan)) members.push_back(host);
  }
  if (hosts->empty()) members = own_hosts(plan);
  if (members.size() < 2) hosts.refuse("a collective needs two or more hosts");

  std::set<u32> seen;
  for (const u32 host : members) {
    if (!seen.insert(host).second)
      hosts.refuse(fmt::format("names '{}' twice", plan.fabric->name(host)));
    if (const auto cause = mismatch_of({members.front(), host}, plan)) hosts.refuse(*cause);
    halves_.add(host, HalfPlan::Role::kBoth);
  }
  is_iwarp_ = plan.host_of(members.front()).address.is_iwarp;
}

/// A ring's link stays busy only if a block's first chunk has reached the next rank by the time
/// that its last has been sent. Below 4 KiB, the cost of each WRITE outweighs that.
u32 CollectiveSpec::default_chunk() const {
  constexpr u64 kChunksPerBlock = 8;
  if (shape_.algorithm != Algorithm::kRing || *op == collective::Op::kAllToAll) return 64_KiB;
  return static_cast<u32>(
      std::clamp<u64>(std::bit_floor(shape_.largest_block() / kChunksPerBlock), 4_KiB, 64_KiB));
}

u64 CollectiveSpec::slot_bytes() const {
  return std::min<u64>(shape_.chunk_bytes, round_up(*size, 64));
}

/// It is four times what the path holds in a round trip, so that only congestion control holds a
/// sender back.
u32 CollectiveSpec::window(const FabricLayout& fabric, u32 from, u32 to) const {
  constexpr Time kInHostsAndNics = 6us;
  constexpr u64 kLeast = 16;
  constexpr u64 kMost = 8192;
  const FabricLayout::Route route = *fabric.route(halves_[from].host, halves_[to].host);
  const u64 bytes = 4 * route.bottleneck.bytes_in(2 * route.delay + kInHostsAndNics);
  const u64 slots = std::clamp(bytes / shape_.chunk_bytes, kLeast, kMost);
  return static_cast<u32>(round_up(slots, collective::Pipe::kCreditsPerRing));
}

void CollectiveSpec::claim_resources(Plan& plan) {
  constexpr double kBytesPerQp = 8_KiB;
  constexpr double kIdleRingsPerQp = 8_KiB;
  constexpr double kBytesPerMove = 28;
  const auto chunks = static_cast<double>(shape_.ranks * shape_.chunks_per_block());
  u32 flows = 0;
  for (u32 rank = 0; rank < shape_.ranks; ++rank) {
    const u32 host = halves_[rank].host;
    const auto schedule = schedule_of(*op, shape_.algorithm, shape_.ranks, rank);
    const std::size_t sending = count_peers(schedule, shape_.ranks, true);
    const std::size_t qps = sending + count_peers(schedule, shape_.ranks, false);
    first_flows_.push_back(std::exchange(flows, flows + sending));
    plan.claim_qps(host, qps, hosts);
    plan.claim_doorbell_pages(host, 1, uses_cm(), hosts);
    qp.claim_ethernet_mtu(plan, host);
    plan.untouched_bytes += static_cast<double>(qps) * kIdleRingsPerQp;
    plan.memory_bytes += static_cast<double>(qps) * kBytesPerQp + chunks * sizeof(u32) +
                         static_cast<double>(schedule.moves.size()) * kBytesPerMove;
  }
  plan.threads += shape_.ranks - 1;  // The plan has counted one for each workload already.
  plan.priorities.insert(*priority);
  plan.require_memory(hosts, "use fewer hosts, or another algorithm");

  // A ring passes each chunk on at once. With the others, about half of a buffer waits for its next
  // step or is on its way.
  const bool passes_on = shape_.algorithm == Algorithm::kRing;
  const u64 held = passes_on ? shape_.largest_block() : *size / 2;
  const bool only_forwards = *op == collective::Op::kBroadcast && passes_on;
  plan.memory_bytes += only_forwards ? 0 : static_cast<double>(held) * shape_.ranks;
  plan.require_memory(size, "lower size, or use a ring");
}

void CollectiveSpec::report_usage(Usage& usage) const {
  using enum HostPart;
  for (u32 rank = 0; rank < shape_.ranks; ++rank) {
    usage.use(halves_[rank].host, {kVerbsDriver, kQueuePairs, kPageSize, kPlainRegions});
    if (uses_cm()) usage.use(halves_[rank].host, {kNeighbours, kCm, kEceOptions});
  }
  if (is_iwarp_) qp.ignore_on_iwarp(usage, halves_[0].host);
}

std::unique_ptr<Workload> CollectiveSpec::instantiate(const Site& site) const {
  return std::make_unique<CollectiveHalf>(*this, site);
}

}  // namespace qedsim::sim
