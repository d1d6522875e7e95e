#include "sim/workloads/verbs/stream_source.h"

#include <numeric>

namespace qedsim::sim {
namespace {

/// The id of a work request is its flow's position, with this added for a READ of `read_back`.
constexpr u64 kReadBackId = u64{1} << 32;

}  // namespace

StreamSource::StreamSource(const VerbsSpec& spec, const Site& site)
    : VerbsHalf(spec, site, spec.send_slots()) {
  streams_.reserve(flows_.size());
  for (Flow& flow : flows_) {
    const FabricLayout::Route route = *fabric_.route(flow.plan.hosts.from, flow.plan.hosts.to);
    streams_.push_back({.flow = flow,
                        .meter = FlowMeter(spec, host(), route, result_, flow.record),
                        .allowed = spec.needs_credits() ? spec.initial_credits() : ~u64{0}});
  }
  on<ReceiveKey>([this](ReceiveKey buffer) {
    streams_[flow_of(buffer.flow).position].first_keys.push_back(buffer.key);
  });
}

void StreamSource::open() {
  const verbs::QpOptions options{
      .send_depth = spec_.send_slots() * spec_.wqes_per_message(),
      .receive_depth = spec_.needs_credits() ? VerbsSpec::kCreditDepth : 0};
  open_endpoint(options);
  for (Stream& stream : streams_) {
    add_qp(stream.flow, options, &stream.meter.clock());
    for (u32 i = 0; i < options.receive_depth; ++i) {
      qp(stream.flow).post_receive(stream.flow.position, {});
    }
  }
}

void StreamSource::drive() {
  u64 slots_in_use = 0;
  for (u32 slot = 0; slot < slots_per_flow_; ++slot) {
    for (Stream& stream : streams_) slots_in_use += refill(stream);
  }
  std::vector<Stream*> freed;
  std::vector<verbs::Completion> credits;
  while (slots_in_use != 0) {
    if (is_abandoned_) return;
    const std::span<const verbs::Completion> completions = endpoint_->cq().wait(*spec_.completion);
    if (completions.empty() && !is_abandoned_) return fail_all("cq_error");
    // Posting takes CPU time, so it waits until all of these completions have been timed.
    freed.clear();
    credits.clear();
    for (const verbs::Completion& done : completions) {
      Stream& stream = streams_[done.id % kReadBackId];
      if (done.is_receive) {
        credits.push_back(done);
      } else if (on_completion(stream, done)) {
        freed.push_back(&stream);
      }
    }
    for (const verbs::Completion& done : credits) {
      slots_in_use -= on_credit(streams_[done.id], done);
    }
    for (Stream* stream : freed) slots_in_use = slots_in_use - 1 + refill(*stream);
  }
}

void StreamSource::finish() {
  for (const Stream& stream : streams_) {
    tell_peer(stream.flow, FlowEnded{stream.flow.index, stream.meter.messages(), stream.atomics});
    if (spec_.has_peer() && !stream.flow.has_failed) stream.flow.record.status = "ok";
  }
}

u32 StreamSource::refill(Stream& stream) {
  const u32 batch = std::min(*spec_.batch, slots_per_flow_);
  if (batch == 1) return use_slot(stream) ? 1 : 0;
  if (++stream.free_slots < batch) return 0;
  stream.free_slots = 0;
  u32 used = 0;
  rc_qp(stream.flow).begin_batch();
  while (used < batch && use_slot(stream)) ++used;
  rc_qp(stream.flow).end_batch();
  return used;
}

bool StreamSource::use_slot(Stream& stream) {
  if (stream.flow.has_failed || cpu_.halted()) return false;
  if (is_read_back_due(stream)) {
    post_read_back(stream);
    return true;
  }
  if (stream.posted == spec_.messages() || is_winding_down_) return false;
  if (stream.posted == stream.allowed) {
    ++stream.slots_without_credit;
  } else {
    post_message(stream, stream.posted++);
  }
  return true;
}

/// The peer's buffer is filled before any of it is read, so that a WRITE which has landed on
/// another message is found too.
bool StreamSource::is_read_back_due(const Stream& stream) const {
  if (!*spec_.read_back || stream.read_backs_posted == stream.posted) return false;
  return stream.posted % spec_.buffer_slots() == 0 || stream.posted == spec_.messages() ||
         is_winding_down_;
}

void StreamSource::post_read_back(Stream& stream) {
  const Flow& flow = stream.flow;
  const u64 message = stream.read_backs_posted++;
  const u32 length = spec_.payload().length_of(message);
  const hsi::Sge local = endpoint_->sge(read_back_slot_of(flow, message), length);
  stream.meter.posted(cpu_.now());
  qp(flow).post_send({.id = kReadBackId + flow.position,
                      .opcode = verbs::Opcode::kRead,
                      .local = {&local, 1},
                      .remote = peer_slot(flow, message, length)});
}

void StreamSource::post_message(Stream& stream, u64 message) {
  const Flow& flow = stream.flow;
  const u64 slot = slot_of(flow, message);
  stream.meter.posted(cpu_.now());
  if (spec_.is_atomic()) return post_atomic(stream, slot);

  u32 length = spec_.payload().length_of(message);
  if (*spec_.op == Op::kRead) {
    tell_peer(flow, ReadPosted{flow.index, message});
  } else {
    endpoint_->fill(slot, spec_.payload(), flow.index, message);
  }
  // An ATOMIC WRITE has 8 bytes, even if the last piece of a file has fewer.
  if (*spec_.op == Op::kAtomicWrite) length = wire::kAtomicBytes;

  verbs::SendWork work{.remote = peer_slot(flow, message, length)};
  // A WRITE could overtake the READs of what it overwrites.
  work.fenced = *spec_.read_back && message != 0 && message % spec_.buffer_slots() == 0;
  if (*spec_.op == Op::kSendInv) work.invalidate = key_to_invalidate(stream.first_keys, message);
  post(flow, message, slot, length, work);
  if (*spec_.op == Op::kFlush) {
    stream.meter.posted(cpu_.now());
    qp(flow).post_send(
        {.id = flow.position, .opcode = verbs::Opcode::kFlush, .remote = work.remote});
  }
}

/// The slot's first word gets the value that the atomic finds. The second keeps what it expects.
void StreamSource::post_atomic(Stream& stream, u64 slot) {
  constexpr u32 kWord = wire::kAtomicBytes;
  const RemoteBuffers& target = peer_buffers(stream.flow);
  const u64 expected = stream.guess++;
  encode_into(endpoint_->bytes(slot, 2 * kWord).last(kWord), hsi::Word{expected});
  post(stream.flow, 0, slot, kWord,
       {.remote = {target.atomic_word, kWord, target.key},
        .atomic = {expected, *spec_.op == Op::kFetchAdd ? 1 : expected + 1}});
}

bool StreamSource::on_completion(Stream& stream, const verbs::Completion& completion) {
  Flow& flow = stream.flow;
  const Time now = cpu_.now();
  const StageTimes stages = stream.meter.polled(now, endpoint_->cq());
  if (completion.id >= kReadBackId) {
    on_read_back(stream, completion);
    return true;
  }
  flow.record.finish = now;
  const bool ok = completion.ok();
  if (!ok) fail(flow, completion.status);
  stream.awaits_flush = *spec_.op == Op::kFlush && !stream.awaits_flush;
  if (stream.awaits_flush || !ok) return !stream.awaits_flush;

  const u64 message = stream.meter.messages();
  stream.meter.count_message(completion.length,
                             std::accumulate(stages.begin(), stages.end(), Time{}), stages);
  if (spec_.has_peer() && (spec_.is_send() || spec_.is_write())) {
    count_uncompared(flow, spec_.payload().length_of(message));
  } else if (spec_.is_write()) {
    const auto slot = static_cast<u32>(message % slots_per_flow_);
    tell_peer(flow, WriteCompleted{flow.index, slot, message, now});
  } else if (*spec_.op == Op::kRead) {
    deliver(flow, message, slot_of(flow, message), spec_.payload().length_of(message));
  } else if (spec_.is_atomic()) {
    on_atomic_result(stream, slot_of(flow, message));
  }
  return true;
}

void StreamSource::on_read_back(Stream& stream, const verbs::Completion& completion) {
  Flow& flow = stream.flow;
  if (flow.has_failed) return;
  const u64 message = stream.read_backs++;
  if (!completion.ok()) {
    return fail_because(flow, completion.status,
                        fmt::format("the READ that was to read message {} back has ended with {}",
                                    message, completion.status));
  }
  const u64 slot = read_back_slot_of(flow, message);
  const u32 length = spec_.payload().length_of(message);
  if (flow.sink) flow.sink->append(endpoint_->bytes(slot, length));
  compare(flow, message, slot, length);
  u64& uncompared = result_.extra_counts["uncompared_bytes"];
  uncompared -= length;
  if (uncompared == 0) result_.extra_words["uncompared"].clear();
}

/// No other QP uses the word, so each atomic must find what the one before has left.
void StreamSource::check_peer_word(Stream& stream, u64 found, u64 compared_with) {
  if (!stream.peer_word) {
    note_uncompared(wire::kAtomicBytes);
  } else if (found != *stream.peer_word && !stream.flow.has_failed) {
    result_.mismatched_bytes += wire::kAtomicBytes;
    fail_because(
        stream.flow, "data_mismatch",
        fmt::format("message {} has found {:#x} in the word of {}, which should hold {:#x}",
                    stream.meter.messages() - 1, found, stream.flow.record.to, *stream.peer_word));
  }
  stream.peer_word = *spec_.op == Op::kFetchAdd || found == compared_with ? found + 1 : found;
}

void StreamSource::on_atomic_result(Stream& stream, u64 slot) {
  const ByteView words = endpoint_->bytes(slot, 2 * wire::kAtomicBytes);
  const u64 found = decode_whole<hsi::Word>(words).value;
  const u64 expected = decode_whole<hsi::Word>(words.last(wire::kAtomicBytes)).value;
  result_.bytes += wire::kAtomicBytes;
  stream.flow.record.bytes += wire::kAtomicBytes;
  if (spec_.has_peer()) check_peer_word(stream, found, expected);
  if (*spec_.op == Op::kCmpSwap && found != expected) {
    stream.guess = found;  // Another flow has changed the word first.
    return;
  }
  ++stream.atomics.changes;
  stream.atomics.sum_of_originals += found;
}

u32 StreamSource::on_credit(Stream& stream, const verbs::Completion& completion) {
  if (completion.ok()) {
    qp(stream.flow).post_receive(stream.flow.position, {});
    stream.allowed += spec_.credit_grant();
  } else if (stream.slots_without_credit != 0) {
    fail(stream.flow, completion.status);
  }
  u32 given_up = 0;
  for (u32 slots = std::exchange(stream.slots_without_credit, 0); slots != 0; --slots) {
    if (!use_slot(stream)) ++given_up;
  }
  // The QP has failed, so no credit will come. Further sends are flushed, which ends the flow.
  if (!completion.ok()) stream.allowed = spec_.messages();
  return given_up;
}

}  // namespace qedsim::sim
