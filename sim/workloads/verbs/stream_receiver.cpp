#include "sim/workloads/verbs/stream_receiver.h"

namespace qedsim::sim {
namespace {

/// The id of a work request names its buffer. With an SRQ, any flow's message may land there.
struct BufferId {
  static constexpr u32 kCredit = ~u32{0};  ///< In place of the slot, for a credit's Send.

  static BufferId from(u64 id) { return {static_cast<u32>(id >> 32), static_cast<u32>(id)}; }
  [[nodiscard]] u64 packed() const { return u64{owner} << 32 | slot; }

  u32 owner;  ///< The position of the flow that the slot belongs to.
  u32 slot;
};

}  // namespace

StreamReceiver::StreamReceiver(const VerbsSpec& spec, const Site& site) : StreamTarget(spec, site) {
  streams_.reserve(flows_.size());
  for (Flow& flow : flows_) {
    streams_.push_back({.flow = flow,
                        .datagrams = DatagramSequence(*spec.start_psn),
                        .receivable = spec.initial_credits(),
                        .granted = spec.initial_credits()});
  }
}

verbs::QpOptions StreamReceiver::qp_options() const {
  const u32 registrations = registers_buffers() ? slots_per_flow_ : 0;
  const u32 credits = spec_.needs_credits() ? VerbsSpec::kCreditDepth : 0;
  return {.send_depth = std::min(registrations + credits, hsi::kMaxWqes),
          .receive_depth = spec_.receive_slots(),
          .privileged = registers_buffers()};
}

void StreamReceiver::open() {
  verbs::QpOptions options = qp_options();
  open_endpoint(options);
  prepare_buffers();
  if (*spec_.srq) {
    srq_ = &endpoint_->add_srq(static_cast<u32>(flows_.size()) * options.receive_depth);
    options.srq = srq_;
  }
  if (registers_buffers()) {
    for (Stream& stream : streams_) create_regions(stream);
  }
  for (Stream& stream : streams_) {
    add_qp(stream.flow, options);
    if (srq_ != nullptr) by_qp_number_[qp(stream.flow).endpoint().qp_number] = &stream;
    // A registration is a request on the send queue, and so has to wait for the connection.
    if (registers_buffers()) continue;
    for (u32 slot = 0; slot < options.receive_depth; ++slot) prepare_receive(stream, slot);
  }
}

void StreamReceiver::create_regions(Stream& stream) {
  for (u32 slot = 0; slot < slots_per_flow_; ++slot) {
    const u32 key = stream.regions.emplace_back(&endpoint_->add_fast_region())->key();
    stream.first_keys.push_back(key);
    tell_peer(stream.flow, ReceiveKey{stream.flow.index, key});
  }
}

void StreamReceiver::drive() {
  for (Stream& stream : streams_) {
    for (u32 slot = 0; slot < stream.regions.size(); ++slot) prepare_receive(stream, slot);
  }
  verbs::CompletionQueue& cq = endpoint_->cq();
  while (expects_more()) {
    const bool may_give_up = spec_.is_datagram() && sources_have_ended();
    const Time deadline = may_give_up ? cpu_.now() + datagram_timeout() : kForever;
    const std::span<const verbs::Completion> completions = cq.wait(*spec_.completion, deadline);
    for (const verbs::Completion& done : completions) on_completion(done);
    if (cq.failure() || cpu_.halted()) return fail_all("cq_error");
    if (completions.empty() && cpu_.now() >= deadline) return;
  }
}

bool StreamReceiver::expects_more() const {
  if (is_abandoned_) return false;
  return !sources_have_ended() || std::ranges::any_of(streams_, [this](const Stream& stream) {
    return !stream.has_qp_failed && stream.received < messages_sent(stream.flow);
  });
}

/// The datagrams that are still missing count as lost when none has arrived for this long.
Time StreamReceiver::datagram_timeout() const {
  Time longest{};
  for (const Flow& flow : flows_) {
    longest = std::max(longest, fabric_.route(flow.plan.hosts.from, flow.plan.hosts.to)->delay);
  }
  return 10ms + 2 * longest;
}

void StreamReceiver::finish() {
  StreamTarget::finish();
  for (Stream& stream : streams_) {
    if (stream.received >= messages_sent(stream.flow)) continue;
    fail(stream.flow, spec_.is_datagram() ? "datagrams_lost" : "data_mismatch");
  }
}

/// For `send_inv`, this registers the buffer. Its receive is posted when that has completed.
void StreamReceiver::prepare_receive(Stream& stream, u32 slot) {
  const bool is_last_posted = stream.receives_prepared == spec_.messages();
  if (is_last_posted && !spec_.is_datagram() && srq_ == nullptr) return;
  ++stream.receives_prepared;
  const u64 id = BufferId{stream.flow.position, slot}.packed();
  const u64 buffer = slot_of(stream.flow, slot);
  const u32 length = spec_.payload().length_of(0);
  if (registers_buffers()) {
    const verbs::RegionOptions range{.offset = *spec_.offset + buffer * spec_.slot_bytes(),
                                     .length = length};
    rc_qp(stream.flow).post(id, stream.regions[slot]->registration(endpoint_->memory(), range));
  } else if (srq_ != nullptr) {
    post_receive(*srq_, id, endpoint_->sge(buffer, length));
  } else {
    post_receive(qp(stream.flow), id, endpoint_->sge(buffer, length));
  }
}

void StreamReceiver::on_completion(const verbs::Completion& completion) {
  const auto [position, slot] = BufferId::from(completion.id);
  Stream& owner = streams_[position];
  Stream& stream = srq_ != nullptr ? *by_qp_number_.at(completion.qp_number) : owner;
  if (!completion.ok()) {
    stream.has_qp_failed = true;
    // A flush shows only that something else has failed, which the source will name.
    if (!completion.flushed()) fail(stream.flow, completion.status);
    if (spec_.has_peer()) on_disconnected(stream.flow);
  } else if (completion.is_receive) {
    on_message(stream, slot_of(owner.flow, slot), completion);
    prepare_receive(owner, slot);
    if (!registers_buffers()) give_credit(stream);
  } else if (slot != BufferId::kCredit) {
    const hsi::Sge registered = stream.regions[slot]->slice(0, spec_.payload().length_of(0));
    post_receive(qp(stream.flow), completion.id, registered);
    give_credit(stream);
  }
}

void StreamReceiver::on_message(Stream& stream, u64 slot, const verbs::Completion& completion) {
  const std::optional<u64> message = completion.sender
                                         ? stream.datagrams.identify({completion.sender->first_psn})
                                         : stream.received;
  if (!message || (spec_.has_peer() && (stream.flow.has_failed || *message >= spec_.messages())))
    return;
  ++stream.received;

  std::optional<u32> immediate;
  std::optional<u32> key;
  if (spec_.has_immediate()) immediate = spec_.immediate_of(*message);
  if (registers_buffers()) key = key_to_invalidate(stream.first_keys, *message);
  if (immediate && completion.immediate && completion.immediate != immediate) {
    fail_because(stream.flow, "data_mismatch",
                 fmt::format("message {} from {} has the immediate {:#x} in place of {:#x}",
                             *message, stream.flow.record.from, *completion.immediate, *immediate));
    if (spec_.has_peer()) end_peer_flow(stream.flow);
  } else if (completion.immediate != immediate || completion.invalidated != key) {
    fail(stream.flow, "data_mismatch");
  }
  if (!spec_.is_send()) return;
  const u32 header = spec_.is_datagram() ? verbs::DatagramQp::kGrhBytes : 0;
  deliver(stream.flow, *message, slot, completion.length - header);
  if (spec_.has_peer()) count_peer_message(stream.flow);
  // A datagram completes at its source as soon as it has left, so only its arrival ends the flow.
  if (spec_.is_datagram()) stream.flow.record.finish = cpu_.now();
}

void StreamReceiver::give_credit(Stream& stream) {
  if (!spec_.needs_credits() || stream.granted >= spec_.messages()) return;
  const u64 next_grant = stream.granted + spec_.credit_grant();
  if (++stream.receivable < std::min(next_grant, spec_.messages())) return;
  stream.granted = next_grant;
  qp(stream.flow).post_send({.id = BufferId{stream.flow.position, BufferId::kCredit}.packed()});
}

}  // namespace qedsim::sim
