// The `verbs` workload's streams, in which the source keeps `depth` messages outstanding.
#include <numeric>

#include "model/transport/psn.h"
#include "sim/workloads/verbs/verbs_workload.h"

namespace qedsim::sim {

void VerbsWorkload::drive_source(Endpoint& endpoint) {
  u64 outstanding = 0;
  for (u32 slot = 0; slot < spec_.send_slots(); ++slot) {
    for (Flow* flow : endpoint.flows) outstanding += refill(*flow);
  }
  std::vector<Flow*> freed;
  std::vector<verbs::Completion> credits;
  while (outstanding != 0) {
    const std::span<const verbs::Completion> completions = endpoint.cq->wait(*spec_.completion);
    if (completions.empty()) return fail(endpoint, "cq_error");
    // Posting takes time, which must not count against the rest of the batch.
    freed.clear();
    credits.clear();
    for (const verbs::Completion& done : completions) {
      if (done.is_receive) {
        credits.push_back(done);
      } else if (on_send_completion(flows_[done.id], done)) {
        freed.push_back(&flows_[done.id]);
      }
    }
    for (const verbs::Completion& done : credits) outstanding -= take_credit(flows_[done.id], done);
    for (Flow* flow : freed) outstanding = outstanding - 1 + refill(*flow);
  }
}

u32 VerbsWorkload::refill(Flow& flow) {
  const u32 batch = std::min(*spec_.batch, spec_.send_slots());
  if (batch == 1) return post_next(flow) ? 1 : 0;
  if (++flow.free_slots < batch) return 0;
  flow.free_slots = 0;
  u32 posted = 0;
  flow.source.rc().begin_batch();
  while (posted < batch && post_next(flow)) ++posted;
  flow.source.rc().end_batch();
  return posted;
}

bool VerbsWorkload::post_next(Flow& flow) {
  using Op = VerbsSpec::Op;
  FlowResult& record = result_.flows[flow.index];
  if (flow.posted == spec_.messages() || winding_down_ || !record.status.empty() ||
      site_.cpu.halted())
    return false;
  if (flow.posted == flow.credits.allowed) {
    ++flow.credits.waiting_slots;
    return true;
  }
  const u64 message = flow.posted++;
  const Side& holder = *spec_.op == Op::kRead ? flow.target : flow.source;
  u32 length = spec_.payload().length_of(message);
  if (!spec_.is_atomic())
    spec_.payload().fill(flow.index, message, buffer(holder, message, length));
  if (*spec_.op == Op::kAtomicWrite)
    length = wire::kAtomicBytes;  // Also for a file's short last piece.

  const RemoteBuffers& target = flow.target.known;
  const hsi::Sge remote = spec_.is_atomic() ? hsi::Sge{target.word, length, target.key}
                                            : remote_slice(flow.target, message, length);
  if (!record.start) record.start = site_.cpu.now();
  flow.clock.posted(site_.cpu.now());
  if (spec_.is_datagram()) ++datagrams_due_;
  post_message(flow, flow.source, message, slice(flow.source, message, length), remote,
               buffer(holder, message, length));
  if (*spec_.op == Op::kFlush) {
    flow.clock.posted(site_.cpu.now());
    flow.source.qp().post_send(
        {.id = flow.index, .opcode = verbs::Opcode::kFlush, .remote = remote});
  }
  return true;
}

bool VerbsWorkload::on_send_completion(Flow& flow, const verbs::Completion& completion) {
  const StageTimes stages = stages_of_oldest(flow);
  result_.flows[flow.index].finish = site_.cpu.now();
  if (!completion.ok()) fail(flow, completion.status);
  flow.awaits_flush = *spec_.op == VerbsSpec::Op::kFlush && !flow.awaits_flush;
  if (flow.awaits_flush || !completion.ok()) return !flow.awaits_flush;

  const u64 message = flow.succeeded;
  count_message(flow, completion.length, std::accumulate(stages.begin(), stages.end(), Time{}),
                stages);
  if (spec_.is_atomic()) {
    on_atomic_result(flow, message);
  } else if (!spec_.is_send()) {
    const Side& receiver = *spec_.op == VerbsSpec::Op::kRead ? flow.source : flow.target;
    deliver(flow, message, buffer(receiver, message, spec_.payload().length_of(message)));
  }
  return true;
}

void VerbsWorkload::on_atomic_result(Flow& flow, u64 message) {
  const ByteView words = buffer(flow.source, message, 2 * wire::kAtomicBytes);
  const u64 found = decode_whole<hsi::Word>(words).value;
  const u64 expected = decode_whole<hsi::Word>(words.last(wire::kAtomicBytes)).value;
  result_.bytes += wire::kAtomicBytes;
  result_.flows[flow.index].bytes += wire::kAtomicBytes;
  if (*spec_.op == VerbsSpec::Op::kCmpSwap && found != expected) {
    flow.guess = found;  // Another flow came first.
    return;
  }
  ++flow.target.endpoint->word_changes;
  flow.target.endpoint->sum_of_originals += found;
}

/// A datagram is taken for lost when none has come for this long.
void VerbsWorkload::await_datagrams() {
  Time patience{};
  for (const Flow& flow : flows_) patience = std::max(patience, 10ms + 2 * flow.route.delay);
  while (datagrams_due_ != 0 && site_.cpu.wait(datagram_came_, site_.cpu.now() + patience)) {
  }
}

void VerbsWorkload::drive_target(Endpoint& endpoint) {
  for (Flow* flow : endpoint.flows) {
    for (u32 slot = 0; !endpoint.keys.empty() && slot < flow->target.slots; ++slot)
      prepare_receive(*flow, slot);
  }
  const auto has_all = [&](const Flow* flow) {
    return flow->target_failed || flow->received >= flow->succeeded || spec_.is_datagram();
  };
  while (spec_.uses_receives() &&
         (sources_running_ != 0 || !std::ranges::all_of(endpoint.flows, has_all))) {
    for (const verbs::Completion& done : endpoint.cq->wait(*spec_.completion))
      on_target_completion(endpoint, done);
    if (endpoint.cq->failure() || site_.cpu.halted()) return fail(endpoint, "cq_error");
  }
}

/// A receive's id is the flow that owns its buffer, above the buffer's slot. With an SRQ, any
/// flow's message may land there. For `send_inv`, the buffer first gets the key that the message
/// takes away.
void VerbsWorkload::prepare_receive(Flow& flow, u64 slot) {
  if (flow.receives_posted == spec_.messages() && !spec_.is_datagram() && !*spec_.srq) return;
  ++flow.receives_posted;
  Endpoint& endpoint = *flow.target.endpoint;
  const u64 id = flow.index << 32 | slot;
  const u32 length = spec_.payload().length_of(0);
  if (endpoint.keys.empty()) return post_receive(flow.target, id, slice(flow.target, slot, length));

  verbs::FastRegion& key = endpoint.keys[u64{flow.target.position} * flow.target.slots + slot];
  flow.target.rc().post(
      id,
      key.registration(*endpoint.memory,
                       {.offset = *spec_.offset + offset_of(flow.target, slot), .length = length}));
}

/// Each registration gives a buffer's key the next tag, so the source can work it out.
u32 VerbsWorkload::key_for(const Flow& flow, u64 message) const {
  const Side& side = flow.target;
  const u32 first =
      side.endpoint->first_keys[u64{side.position} * side.slots + message % side.slots];
  return hsi::make_key(hsi::tid_of(first), static_cast<u8>(first + 1 + message / side.slots));
}

void VerbsWorkload::on_target_completion(Endpoint& endpoint, const verbs::Completion& completion) {
  Flow& owner = flows_[completion.id >> 32];
  const u64 slot = static_cast<u32>(completion.id);
  Flow& flow = endpoint.srq ? *endpoint.flow_of_qp.at(completion.qp_number) : owner;
  if (!completion.ok()) {
    flow.target_failed = true;
    // A flush says only that something else has failed, which the source will name.
    if (!completion.flushed()) fail(flow, completion.status);
    return;
  }
  if (slot == kCreditSlot) return;
  if (!completion.is_receive) {
    const verbs::FastRegion& key =
        endpoint.keys[u64{flow.target.position} * flow.target.slots + slot];
    post_receive(flow.target, completion.id, key.slice(0, spec_.payload().length_of(0)));
    return give_credit(flow);
  }

  if (const std::optional<u64> message = identify(flow, completion)) {
    ++flow.received;
    const auto immediate =
        spec_.has_immediate() ? std::optional(static_cast<u32>(*message)) : std::nullopt;
    const auto key = endpoint.keys.empty() ? std::nullopt : std::optional(key_for(flow, *message));
    if (completion.immediate != immediate || completion.invalidated != key)
      fail(flow, "data_mismatch");
    const u32 header = spec_.is_datagram() ? verbs::DatagramQp::kGrhBytes : 0;
    if (spec_.is_send())
      deliver(flow, *message, buffer(owner.target, slot, completion.length - header));
    if (spec_.is_datagram()) {
      --datagrams_due_;
      result_.flows[flow.index].finish = site_.cpu.now();
      site_.cpu.wake_all(datagram_came_);
    }
  }
  prepare_receive(owner, slot);
  if (endpoint.keys.empty()) give_credit(flow);
}

/// Which message has come. Empty for a datagram that had come before.
std::optional<u64> VerbsWorkload::identify(Flow& flow, const verbs::Completion& completion) const {
  if (!completion.sender) return flow.received;
  const transport::Psn next =
      transport::Psn{*spec_.start_psn} + static_cast<u32>(flow.next_datagram);
  const transport::Psn psn{completion.sender->first_psn};
  if (psn.precedes(next)) {
    const u64 message = flow.next_datagram - (next - psn);
    return flow.missing_datagrams.erase(message) != 0 ? std::optional(message) : std::nullopt;
  }
  for (u32 gap = psn - next; gap != 0; --gap) flow.missing_datagrams.insert(flow.next_datagram++);
  return flow.next_datagram++;
}

}  // namespace qedsim::sim
