#include "sim/workloads/verbs/pingpong.h"

namespace qedsim::sim {

PingpongEnd::PingpongEnd(const VerbsSpec& spec, const Site& site)
    : VerbsHalf(spec, site, 2), flow_(flows_.front()) {
  on<FlowEnded>([this](const FlowEnded&) {
    has_ended_ = true;
    endpoint_->cq().cancel_wait();
    cpu_.wake_all(endpoint_->memory().written());
  });
}

void PingpongEnd::open_qp(StageClock* clock) {
  const verbs::QpOptions options{
      .send_depth = 1, .receive_depth = spec_.uses_receives() ? spec_.receive_slots() : 0};
  open_endpoint(options);
  add_qp(flow_, options, clock);
}

void PingpongEnd::expect(u64 message) {
  if (message == spec_.messages()) return;
  const u32 length = spec_.payload().length_of(message);
  if (spec_.uses_receives()) return post_receive(qp(flow_), 0, endpoint_->sge(kIncoming, length));
  // A WRITE gives no completion, so this watches its last byte, as latency tests do. Until then
  // each byte is the complement of what it should become.
  const ByteSpan bytes = incoming(length);
  spec_.payload().fill(flow_.index, message, bytes);
  last_byte_ = bytes.back();
  for (u8& byte : bytes) byte = static_cast<u8>(~byte);
}

bool PingpongEnd::send_message(u64 message, u32 length) {
  post(flow_, message, kOutgoing, length, {.remote = peer_slot(flow_, kIncoming, length)});
  return take_completion(sends_completed_);
}

bool PingpongEnd::receive_message(u32 length) {
  if (spec_.uses_receives()) return take_completion(receives_completed_);
  const ByteView bytes = incoming(length);
  const auto is_over = [&] { return bytes.back() == last_byte_ || has_ended_; };
  return cpu_.wait_until(endpoint_->memory().written(), is_over) && !has_ended_;
}

bool PingpongEnd::take_completion(u32& completions) {
  verbs::CompletionQueue& cq = endpoint_->cq();
  while (completions == 0 && !has_ended_) {
    const std::span<const verbs::Completion> polled = cq.wait(*spec_.completion);
    if (cq.failure() || cpu_.halted()) end_with("cq_error");
    for (const verbs::Completion& done : polled) {
      if (!done.ok()) end_with(done.status);
      ++(done.is_receive ? receives_completed_ : sends_completed_);
      if (!done.is_receive) on_send_completion();
    }
  }
  if (!has_ended_) --completions;
  return !has_ended_;
}

void PingpongEnd::end_with(std::string_view failure) {
  if (!has_ended_) fail(flow_, failure);
  end();
}

void PingpongEnd::end() {
  if (!std::exchange(has_ended_, true)) tell_peer(flow_, FlowEnded{flow_.index});
}

Pinger::Pinger(const VerbsSpec& spec, const Site& site)
    : PingpongEnd(spec, site),
      meter_(spec, host(), *fabric_.route(flow_.plan.hosts.from, flow_.plan.hosts.to), result_,
             flow_.record) {}

void Pinger::drive() {
  for (u64 message = 0; message < spec_.messages(); ++message) {
    if (is_winding_down_ || flow_.has_failed) return;
    const u32 length = spec_.payload().length_of(message);
    spec_.payload().fill(flow_.index, message, outgoing(length));
    expect(message);
    const Time start = cpu_.now();
    meter_.posted(start);
    const bool is_answered = send_message(message, length) && receive_message(length);
    flow_.record.finish = cpu_.now();
    if (!is_answered) return;
    meter_.count_message(length, cpu_.now() - start, stages_);
    compare(flow_, message, kIncoming, length);
  }
}

void Pinger::finish() {
  end();
  if (!flow_.has_failed) flow_.record.status = "ok";
}

void Ponger::open() {
  open_qp(nullptr);
  if (spec_.expects_ping_early()) expect(0);
}

void Ponger::drive() {
  if (!spec_.expects_ping_early()) expect(0);
  for (u64 message = 0; message < spec_.messages(); ++message) {
    const u32 length = spec_.payload().length_of(message);
    if (!receive_message(length)) return;
    deliver(flow_, message, kIncoming, length);
    copy_bytes(incoming(length), outgoing(length).begin());
    expect(message + 1);
    if (!send_message(message, length)) return;
  }
}

/// Unless the flow has failed, its last echo may still be on its way, so the source ends it.
void Ponger::finish() {
  if (has_failed()) end();
}

}  // namespace qedsim::sim
