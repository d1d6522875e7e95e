#include "sim/workloads/verbs/verbs_spec.h"

#include "sim/workloads/verbs/pingpong.h"
#include "sim/workloads/verbs/stream_receiver.h"
#include "sim/workloads/verbs/stream_source.h"

namespace qedsim::sim {
namespace {

const WorkloadKind kVerbsKind("verbs", []() -> std::unique_ptr<WorkloadSpec> {
  return std::make_unique<VerbsSpec>();
});

}  // namespace

void VerbsSpec::validate() const {
  if (source_file.has_value() && count.has_value()) {
    count.refuse("cannot stand beside source_file, whose length decides it");
  }
  if (source_file.has_value() && *size == 0) size.refuse("must not be 0 beside source_file");
  qp.validate();
  if (*pattern == Pattern::kPingpong && !depth.is_default() && *depth != 1)
    depth.refuse("is 1 in a pingpong");
  if (*srq && (!uses_receives() || is_datagram() || echoes() || *op == Op::kSendInv)) {
    srq.refuse("is for a stream of send, send_imm or write_imm on RC");
  }
  if (*dpm && is_datagram()) dpm.refuse("is for RC");
  if (*priority != 0 && is_datagram()) priority.refuse("is for RC");
  if (*batch > *depth) batch.refuse(fmt::format("is more than depth, which is {}", *depth));
  if (*batch > 1 && (is_datagram() || *dpm || *pattern == Pattern::kPingpong)) {
    batch.refuse("is for a stream on RC, without dpm");
  }
}

void VerbsSpec::validate_operation() const {
  const std::string_view operation = name_of(*op);
  if (*send_inline && (*op == Op::kRead || is_atomic()))
    send_inline.refuse(fmt::format("a {} cannot be inline", operation));
  if (*send_inline && *size > hsi::kMaxInlineBytes) {
    send_inline.refuse(
        fmt::format("the limit is {} bytes, and size is {}", hsi::kMaxInlineBytes, *size));
  }
  if (is_atomic() || *op == Op::kAtomicWrite) {
    if (*size != wire::kAtomicBytes) size.refuse(fmt::format("{} works on 8 bytes", operation));
    if (*offset % wire::kAtomicBytes != 0)
      offset.refuse(fmt::format("{} needs a multiple of 8", operation));
  }
  for (const Param<Text>* file : {&source_file, &sink_file}) {
    if (is_atomic() && file->has_value()) file->refuse(fmt::format("{} moves no data", operation));
  }
  if (send_slots() * wqes_per_message() > hsi::kMaxWqes) {
    depth.refuse(fmt::format("a {} takes {} WQEs and a queue holds {}, so the limit is {}",
                             operation, wqes_per_message(), hsi::kMaxWqes,
                             hsi::kMaxWqes / wqes_per_message()));
  }
  if (is_datagram() && *op > Op::kSendImm) op.refuse("UD has only send and send_imm");
  if (is_datagram() && *size > *qp.mtu)
    size.refuse(fmt::format("a datagram holds at most the MTU, {} bytes", *qp.mtu));
  if (echoes() && *op == Op::kWrite && payload_.length_of(0) == 0) {
    size.refuse("a pingpong of writes watches their last byte, so they cannot be empty");
  }
}

void VerbsSpec::validate_for_iwarp(const std::vector<HostPair>& pairs, const Plan& plan) const {
  if (is_datagram()) transport.refuse("iWARP has no ud; it is RC alone");
  if (has_immediate() || *op > Op::kRead) {
    op.refuse(fmt::format("iWARP has no {}; it has send, send_inv, write and read", name_of(*op)));
  }
  if (*send_inline && *size > hsi::kMaxIwarpInlineBytes) {
    send_inline.refuse(fmt::format("the limit on iWARP is {} bytes, and size is {}",
                                   hsi::kMaxIwarpInlineBytes, *size));
  }
  for (const HostPair pair : pairs) {
    const HostSpec& source = plan.host_of(pair.from);
    if (!source.address.is_iwarp) from.refuse("has hosts with iWARP and hosts with RoCE");
    const bool target_may_begin = source.params->nic.iwarp.either_side_may_send_first() &&
                                  *plan.host_of(pair.to).params->nic.iwarp.mpa_revision == 2;
    if (*op == Op::kSendInv && !target_may_begin) {
      op.refuse(
          "the target of send_inv speaks first, which needs nic.iwarp's mpa_revision 2 and "
          "peer_to_peer");
    }
  }
}

void VerbsSpec::plan(Plan& plan) {
  const std::vector<HostPair> pairs = pair_hosts(plan);
  find_peer(pairs, plan);
  if (!size.is_given() && (is_atomic() || *op == Op::kAtomicWrite)) size = wire::kAtomicBytes;
  if (!size.is_given() && is_datagram()) size = *qp.mtu;
  if (*pattern == Pattern::kPingpong) depth = 1;
  if (source_file.has_value()) {
    payload_ = Payload(source_file, plan, *size);
    messages_ = payload_.file_messages();
  } else {
    const bool counts = peer_ && contents() != Contents::kRandom;
    payload_ = counts ? Payload::counter(*size) : Payload(plan.seed, *name, *size);
    if (!count.has_value() && !*background) count = 1;
    messages_ = count.has_value() ? *count : ~u64{0};
  }
  is_iwarp_ = std::ranges::any_of(
      pairs, [&](HostPair pair) { return plan.host_of(pair.from).address.is_iwarp; });
  if (peer_) plan_peer(pairs, plan);
  if (is_iwarp_) validate_for_iwarp(pairs, plan);
  validate_operation();
  claim_resources(pairs, plan);
  plan.priorities.insert(*priority);
  plan_flows(plan, pairs, *qps, sink_file, echoes() ? OwnHalf::kBoth : OwnHalf::kNeither);
}

void VerbsSpec::claim_resources(const std::vector<HostPair>& pairs, Plan& plan) const {
  constexpr u64 kPerEndpoint = 8_KiB;  // Its CQ and its region.
  std::vector<u64> qps_here(plan.fabric->hosts());
  std::array<std::vector<bool>, 2> has_endpoint;  // As a source, and as a target.
  has_endpoint.fill(std::vector<bool>(plan.fabric->hosts()));
  for (const HostPair pair : pairs) {
    for (const std::size_t end : {0U, 1U}) {
      const u32 host = end == 0 ? pair.from : pair.to;
      qps_here[host] += *qps;
      plan.claim_qps(host, *qps, qps);
      // The flows of a stream share a half, with its thread, its endpoint and its doorbell page.
      if (has_endpoint[end][host] && !echoes()) continue;
      has_endpoint[end][host] = true;
      const u64 endpoints = echoes() ? *qps : 1;
      plan.threads += endpoints;
      plan.memory_bytes += static_cast<double>(endpoints * kPerEndpoint);
      plan.claim_doorbell_pages(host, endpoints, uses_cm(), qps);
    }
    qp.claim_ethernet_mtu(plan, pair.from);
  }
  --plan.threads;  // The plan has counted one for each workload already.
  const u64 most_outstanding =
      std::ranges::max(qps_here) * (receive_slots() + (needs_credits() ? kCreditDepth : 0));
  if (most_outstanding > verbs::CompletionQueue::kMaxEntries) {
    depth.refuse(fmt::format("a host would need a CQ of {} entries, and the limit is {}",
                             most_outstanding, verbs::CompletionQueue::kMaxEntries));
  }
  const auto limit = [&](bool applies, u64 needed, u64 most, std::string_view what) {
    if (applies && needed > most)
      qps.refuse(fmt::format("a host would need {} {}, and the limit is {}", needed, what, most));
  };
  const u32 for_cm = uses_cm() ? 1 : 0;
  limit(*op == Op::kSendInv, most_outstanding, hsi::kMaxTids - 2 - for_cm, "memory keys");
  limit(*srq, most_outstanding, hsi::kMaxWqes, "receives in its SRQ");
  claim_buffers(pairs, plan);
}

/// A scenario that does not fit is refused here, or Linux would kill the run half-way.
void VerbsSpec::claim_buffers(const std::vector<HostPair>& pairs, Plan& plan) const {
  constexpr double kPerFlow = 12_KiB;
  constexpr double kIdleRingsPerFlow = 12_KiB;
  constexpr double kPerSlot = 40;  // A peer may have very many small slots, and each has a record.
  constexpr double kPerPage = 16;  // Its entries in the PBL and in the host's map of the bus.
  const std::string_view advice = peer_requests_ && uses_buffer()
                                      ? "give local.length, in which the messages wrap around"
                                      : "lower size, depth or qps";
  std::map<std::pair<u32, bool>, double> pattern_bytes;  // By endpoint.
  for (const HostPair pair : pairs) {
    plan.memory_bytes += *qps * (kPerFlow + (peer_requests_ ? kPerSlot * target_slots() : 0));
    plan.untouched_bytes += *qps * kIdleRingsPerFlow;
    for (const bool is_source : {true, false}) {
      const u32 node = is_source ? pair.from : pair.to;
      const double bytes =
          static_cast<double>(slot_bytes()) * *qps * (is_source ? send_slots() : target_slots());
      const bool fills_sink = sink_file.has_value() && is_source == (*op == Op::kRead);
      if (!keeps_patterns() || fills_sink) {
        plan.memory_bytes += bytes;
        continue;
      }
      const auto page_bytes = static_cast<double>(*plan.host_of(node).params->page_size);
      plan.memory_bytes += bytes / page_bytes * kPerPage;
      pattern_bytes[{node, is_source}] += bytes;
    }
  }
  // Linux grants no single allocation that is larger than all its memory, touched or not.
  double largest = 0;
  for (const auto& [endpoint, bytes] : pattern_bytes) largest = std::max(largest, bytes);
  plan.require_memory(size, advice, largest);
  for (const auto& [endpoint, bytes] : pattern_bytes) plan.untouched_bytes += bytes;
  plan.require_memory(size, advice);
}

void VerbsSpec::report_usage(Usage& usage) const {
  using enum HostPart;
  for (const PlannedFlow& flow : flows()) {
    if (flow.number != 0) continue;
    for (const u32 host : {flow.hosts.from, flow.hosts.to}) {
      usage.use(host, {kVerbsDriver, kPageSize});
      if (!is_datagram()) usage.use(host, {kQueuePairs, kPlainRegions});
      if (uses_cm()) usage.use(host, {kNeighbours, kCm, kEceOptions});
      if (*completion == verbs::WaitMode::kInterrupt) usage.use(host, kInterrupts);
    }
    if (*batch > 1) usage.use(flow.hosts.from, kBatches);
  }

  report_peer_usage(usage);
  if (is_datagram()) {
    usage.ignore(send_inline, "on UD, where the driver builds each packet and there is no WQE");
    usage.ignore({&qp.ack_timeout, &qp.retry_count}, "on UD, which sends nothing again");
  }
  if (is_iwarp_) {
    usage.ignore_on_iwarp(usage.host(flows().front().hosts.from), qp.mtu,
                          {&start_psn, &qp.ack_timeout, &qp.retry_count});
  }
  const u32 shortest =
      payload_.length_of(source_file.has_value() && messages_ != 0 ? messages_ - 1 : 0);
  if (shortest > verbs::QpOptions::kMaxPushedBytes) {
    usage.ignore(dpm, "on messages above 8 KiB, which are never pushed");
  }
  if (std::ranges::all_of(flows(), [](auto& flow) { return flow.hosts.from == flow.hosts.to; })) {
    usage.ignore_after_version(is_iwarp_ ? 2 : 1, dpm, "on a QP that is looped back");
  }
}

std::unique_ptr<Workload> VerbsSpec::instantiate(const Site& site) const {
  if (echoes()) {
    if (is_source(site)) return std::make_unique<Pinger>(*this, site);
    return std::make_unique<Ponger>(*this, site);
  }
  if (is_source(site)) return std::make_unique<StreamSource>(*this, site);
  if (uses_receives()) return std::make_unique<StreamReceiver>(*this, site);
  return std::make_unique<StreamTarget>(*this, site);
}

verbs::Opcode VerbsSpec::opcode() const {
  switch (*op) {
    case Op::kRead: return verbs::Opcode::kRead;
    case Op::kFetchAdd: return verbs::Opcode::kFetchAdd;
    case Op::kCmpSwap: return verbs::Opcode::kCompareSwap;
    case Op::kAtomicWrite: return verbs::Opcode::kAtomicWrite;
    default: return is_send() ? verbs::Opcode::kSend : verbs::Opcode::kWrite;
  }
}

u32 key_to_invalidate(std::span<const u32> first_keys, u64 message) {
  const u32 first = first_keys[message % first_keys.size()];
  const u64 registrations = message / first_keys.size() + 1;
  return hsi::make_key(hsi::tid_of(first), static_cast<u8>(first + registrations));
}

}  // namespace qedsim::sim
