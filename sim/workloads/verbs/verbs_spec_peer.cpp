// The part of the `verbs` workload's plan that is about a peer.
#include "sim/drivers/verbs/reserved_numbers.h"
#include "sim/workloads/verbs/verbs_spec.h"

namespace qedsim::sim {
namespace {

/// Returns the first number from `wanted` on that begins `count` free numbers below `end`. The
/// search goes on from `begin` when it reaches `end`.
u32 first_free_run(const std::set<u32>& taken, u32 wanted, u32 count, u32 begin, u32 end) {
  for (u32 first : {wanted, begin}) {
    for (auto next = taken.lower_bound(first); next != taken.end() && *next < first + count; ++next)
      first = *next + 1;
    if (first >= begin && first + count <= end) return first;
  }
  return begin;
}

void require_room(const EndParams& end, u128 bytes) {
  if (*end.address + bytes > u128{1} << 64) {
    end.address.refuse("leaves no room for the messages below 2^64; lower it, or give length");
  }
}

}  // namespace

void VerbsSpec::find_peer(const std::vector<HostPair>& pairs, const Plan& plan) {
  for (const HostPair pair : pairs) {
    const bool is_from = plan.host_of(pair.from).is_peer();
    if (!is_from && !plan.host_of(pair.to).is_peer()) continue;
    peer_ = plan.host_of(is_from ? pair.from : pair.to);
    peer_requests_ = is_from;
    const auto has_same_peer = [&](HostPair other) {
      return is_from ? other.from == pair.from : other.to == pair.to;
    };
    if (!std::ranges::all_of(pairs, has_same_peer)) {
      (is_from ? from : to).refuse("is a group with a peer, which must be named alone");
    }
    return;
  }
}

VerbsSpec::Contents VerbsSpec::contents() const {
  if (payload_kind.has_value()) return *payload_kind;
  // The counter is mostly zeros, and so is a memory that has lost a byte.
  return peer_ && !*read_back ? Contents::kCounter : Contents::kRandom;
}

void VerbsSpec::validate_for_peer() const {
  const Param<Text>& end = peer_requests_ ? from : to;
  if (peer_->address.is_iwarp) {
    end.refuse(fmt::format("'{}' is {} on iWARP, and verbs can talk to one only on RoCE",
                           peer_->name, peer_->kind_of_peer()));
  }
  if (is_datagram()) transport.refuse("must be rc with a peer");
  if (echoes()) pattern.refuse("needs a host of ours to echo; with a peer, use depth: 1");
  if (*op == Op::kSendInv) op.refuse("send_inv needs a host of ours at both ends");
  if (*op == Op::kFlush && peer_requests_)
    op.refuse("flush can go to a peer, but not come from one");
  validate_payload_for_peer();
  if (start_psn.is_given() && *start_psn != 0 && (peer.psn.has_value() || local.psn.has_value())) {
    start_psn.refuse("cannot stand beside peer.psn or local.psn");
  }
  if (uses_cm() && local.psn.has_value()) {
    local.psn.refuse(
        "the peer's CM chooses the first PSN that we send; peer.psn is the one that ours asks for");
  }
  if (!uses_cm() && !peer.qp.has_value()) {
    end.refuse(fmt::format("'{}' is {}, so give its QP number as peer.qp, or use connect: cm",
                           peer_->name, peer_->kind_of_peer()));
  }
}

void VerbsSpec::validate_payload_for_peer() const {
  if (*read_back && (peer_requests_ || !is_write())) read_back.refuse("is for WRITEs to a peer");
  if (sink_file.has_value() && !payload_arrives_here()) {
    sink_file.refuse("the payload does not arrive here");
  }
  if (payload_kind.has_value() && source_file.has_value()) {
    payload_kind.refuse("cannot stand beside source_file, which is the payload");
  }
  if (contents() == Contents::kAny && (*read_back || !payload_arrives_here())) {
    payload_kind.refuse("any is for a payload that the peer makes");
  }
  if (contents() == Contents::kRandom && !*read_back && payload_arrives_here()) {
    payload_kind.refuse("a peer cannot know the random payload; use counter, any or source_file");
  }
}

void VerbsSpec::plan_peer(const std::vector<HostPair>& pairs, Plan& plan) {
  validate_for_peer();
  const u64 all_flows = pairs.size() * *qps;
  if (*peer.qp + all_flows - 1 > 0xffffff) peer.qp.refuse("leaves too few numbers for the QPs");
  if (uses_buffer()) plan_buffer(all_flows);
  if (peer_requests_ && uses_receives() && !depth.is_given() && (is_send() || !is_endless())) {
    // A design can send small messages faster than a CPU posts receives, and may not know RNR NAKs.
    depth = static_cast<u32>(
        std::clamp<u64>(16_MiB / (*qps * (buffer_stride() + 1_KiB)), *depth, 2048));
  }
  if (!peer_requests_ || !uses_buffer()) {
    require_room(local, u128{*qps} * receive_slots() * slot_bytes() + 64);
  }
  if (local.address.has_value() && *offset != 0) {
    offset.refuse("cannot stand beside local.address, which decides it");
  }
  for (const HostPair pair : pairs) claim_local_numbers(peer_requests_ ? pair.to : pair.from, plan);
}

void VerbsSpec::plan_buffer(u64 all_flows) {
  const EndParams& end = peer_requests_ ? local : peer;
  const bool needs_alignment = is_atomic() || *op == Op::kAtomicWrite;
  if (needs_alignment && *end.address % wire::kAtomicBytes != 0) {
    end.address.refuse(fmt::format("{} needs a multiple of 8, such as {:#x}", name_of(*op),
                                   *end.address / wire::kAtomicBytes * wire::kAtomicBytes));
  }
  const bool holds_file = source_file.has_value() && *end.length >= payload_.total_bytes();
  if (is_atomic()) {
    buffer_slots_ = 1;
  } else if (!end.length.has_value() || holds_file) {
    buffer_slots_ = is_endless() ? *depth : messages_;
  } else if (*end.length < buffer_stride()) {
    end.length.refuse(fmt::format("is less than one message of {} bytes", buffer_stride()));
  } else if (*op == Op::kRead && source_file.has_value()) {
    end.length.refuse(fmt::format("is less than the {} bytes of source_file, which is to be read",
                                  payload_.total_bytes()));
  } else {
    buffer_slots_ = std::min(messages_, *end.length / buffer_stride());
  }
  require_room(end, u128{peer_requests_ ? *qps : all_flows} * buffer_slots_ * buffer_stride());
  if (peer_requests_ && buffer_slots_ > std::numeric_limits<u32>::max()) {
    count.refuse("is too many messages for one buffer; give local.length, in which they wrap");
  }
}

void VerbsSpec::claim_local_numbers(u32 host, Plan& plan) const {
  Plan::ChosenNumbers& taken = plan.chosen_numbers[host];
  if (local.qp.has_value()) {
    const u32 wanted = hsi::qp_index_of(static_cast<u16>(*local.qp));
    const u32 first = first_free_run(taken.qp_indexes, wanted, *qps, 0, hsi::kMaxQps);
    const u32 number = hsi::kQpNumberPrefix | first * verbs::ReservedQpNumbers::kStep;
    if (number != *local.qp) {
      local.qp.refuse(fmt::format(
          "we cannot give {:#x}, but can give {:#x}; our QP numbers are even, from 0xff0000 to "
          "0xfffffe, and each QP of a host has its own",
          *local.qp, number));
    }
    for (u32 i = 0; i < *qps; ++i) taken.qp_indexes.insert(first + i);
  }
  if (local.rkey.has_value()) {
    const u32 wanted = std::max(hsi::tid_of(*local.rkey) % hsi::kMaxTids, 1U);
    const u32 tid = first_free_run(taken.tids, wanted, 1, 1, hsi::kMaxTids);
    const u32 key = hsi::make_key(tid, static_cast<u8>(*local.rkey));
    if (key != *local.rkey) {
      local.rkey.refuse(fmt::format(
          "we cannot give {:#x}, but can give {:#x}; our keys are from 0x100 to {:#x}, and those "
          "of a host must differ above their low byte",
          *local.rkey, key, hsi::make_key(hsi::kMaxTids - 1, 0xff)));
    }
    taken.tids.insert(tid);
  }
  if (uses_cm() && peer_requests_ && !taken.cm_ports.insert(cm_port()).second) {
    port.refuse(fmt::format("another workload listens on port {} of '{}'", cm_port(),
                            plan.fabric->name(host)));
  }
}

Time VerbsSpec::linger_time() const {
  if (linger.has_value()) return *linger;
  return peer_->follows_wall_clock() ? Time{200ms} : Time{200us};
}

void VerbsSpec::report_peer_usage(Usage& usage) const {
  if (!peer_) {
    constexpr std::string_view kCause = "where both ends are hosts of ours";
    usage.ignore(peer, kCause);
    usage.ignore(local, kCause);
    return usage.ignore({&read_back, &payload_kind, &immediate, &linger, &port}, kCause);
  }
  if (uses_cm()) {
    usage.ignore(peer.qp, "with connect: cm, where the peer names its QP itself");
  } else {
    usage.ignore(port, "without connect: cm");
  }
  if (!has_immediate()) usage.ignore(immediate, "unless op is send_imm or write_imm");
  if (is_atomic()) {
    usage.ignore({&payload_kind, &peer.length, &local.length}, "on atomics, which use one word");
  }
  if (peer_requests_ || !uses_buffer()) {
    constexpr std::string_view kCause = "unless we WRITE, READ or send atomics to the peer";
    if (*peer.rkey != 0) usage.ignore(peer.rkey, kCause);
    if (*peer.address != 0) usage.ignore(peer.address, kCause);
    usage.ignore(peer.length, kCause);
  }
  if (!peer_requests_ || !uses_buffer()) {
    usage.ignore(local.length, "unless the peer WRITEs or READs");
  }
  if (!peer_requests_) {
    return usage.ignore({&srq, &linger}, "where the peer is the responder");
  }
  constexpr std::string_view kCause = "where the peer is the requester";
  usage.ignore({&batch, &send_inline, &dpm, &pattern, &qp.ack_timeout, &qp.retry_count}, kCause);
  if (uses_cm()) usage.ignore(priority, "where the peer's CM chooses it");
  if (uses_receives()) return;
  usage.ignore(completion, "where the peer's requests give us no completion");
  if (!is_endless() || local.length.has_value() || is_atomic()) usage.ignore(depth, kCause);
}

}  // namespace qedsim::sim
