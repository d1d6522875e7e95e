// The `verbs` workload's pingpong, in which the target sends each message back.
#include "sim/workloads/verbs/verbs_workload.h"

namespace qedsim::sim {

struct VerbsWorkload::Player {
  static constexpr u64 kOut = 0;
  static constexpr u64 kIn = 1;

  /// Before the other end can send `message`.
  void expect(u64 message) {
    if (message == work.spec_.messages()) return;
    const u32 length = work.spec_.payload().length_of(message);
    if (work.spec_.uses_receives())
      return work.post_receive(here, flow.index, work.slice(here, kIn, length));
    // Nothing announces a WRITE, so its last byte is watched, as latency tests do.
    const ByteSpan incoming = work.buffer(here, kIn, length);
    work.spec_.payload().fill(flow.index, message, incoming);
    last_byte = incoming.back();
    for (u8& byte : incoming) byte = static_cast<u8>(~byte);
  }

  /// This and the next are false if the flow has ended instead.
  bool send(u64 message, u32 length) {
    work.post_message(flow, here, message, work.slice(here, kOut, length),
                      work.remote_slice(there, kIn, length), work.buffer(here, kOut, length));
    return take_completions(sent);
  }

  bool receive(u32 length) {
    if (work.spec_.uses_receives()) return take_completions(received);
    const ByteView incoming = work.buffer(here, kIn, length);
    return work.site_.cpu.wait_until(here.endpoint->memory->written(), [&] {
      return incoming.back() == last_byte || flow.has_ended;
    }) && !flow.has_ended;
  }

  /// Until `awaited` has one to take.
  bool take_completions(u32& awaited) {
    verbs::CompletionQueue& cq = *here.endpoint->cq;
    while (awaited == 0 && !flow.has_ended) {
      const std::span<const verbs::Completion> completions = cq.wait(*work.spec_.completion);
      if (cq.failure() || work.site_.cpu.halted()) end("cq_error");
      for (const verbs::Completion& done : completions) {
        if (!done.ok()) end(done.status);
        ++(done.is_receive ? received : sent);
        if (!done.is_receive && here.endpoint->is_source) stages = work.stages_of_oldest(flow);
      }
    }
    if (!flow.has_ended) --awaited;
    return !flow.has_ended;
  }

  /// Also lets the other end know.
  void end(std::string_view failure = {}) {
    if (std::exchange(flow.has_ended, true)) return;
    if (!failure.empty()) work.fail(flow, failure);
    there.endpoint->cq->cancel_wait();
    work.site_.cpu.wake_all(there.endpoint->memory->written());
  }

  VerbsWorkload& work;
  Flow& flow;
  const Side& here;
  const Side& there;
  u32 sent = 0;
  u32 received = 0;
  u8 last_byte = 0;
  StageTimes stages{};
};

void VerbsWorkload::ping(Flow& flow) {
  Player player{*this, flow, flow.source, flow.target};
  FlowResult& record = result_.flows[flow.index];
  for (u64 message = 0; message < spec_.messages() && !winding_down_ && record.status.empty();
       ++message) {
    const u32 length = spec_.payload().length_of(message);
    spec_.payload().fill(flow.index, message, buffer(flow.source, Player::kOut, length));
    player.expect(message);
    const Time start = site_.cpu.now();
    if (!record.start) record.start = start;
    flow.clock.posted(start);
    const bool is_answered = player.send(message, length) && player.receive(length);
    record.finish = site_.cpu.now();
    if (!is_answered) break;

    count_message(flow, length, site_.cpu.now() - start, player.stages);
    const u64 wrong =
        spec_.payload().mismatches(flow.index, message, buffer(flow.source, Player::kIn, length));
    result_.mismatched_bytes += wrong;
    if (wrong != 0) fail(flow, "data_mismatch");
  }
  player.end();
}

void VerbsWorkload::expect_first_ping(Flow& flow) {
  Player{*this, flow, flow.target, flow.source}.expect(0);
}

void VerbsWorkload::pong(Flow& flow) {
  Player player{*this, flow, flow.target, flow.source};
  if (!spec_.expects_ping_early()) player.expect(0);
  for (u64 message = 0; message < spec_.messages(); ++message) {
    const u32 length = spec_.payload().length_of(message);
    if (!player.receive(length)) return;
    const ByteView incoming = buffer(flow.target, Player::kIn, length);
    ++flow.received;
    deliver(flow, message, incoming);
    copy_bytes(incoming, buffer(flow.target, Player::kOut, length).begin());
    player.expect(message + 1);
    if (!player.send(message, length)) return;
  }
}

}  // namespace qedsim::sim
