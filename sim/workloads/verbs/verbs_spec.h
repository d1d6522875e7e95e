#pragma once

#include "sim/drivers/verbs/queue_pair.h"
#include "sim/workloads/halves/transfer_spec.h"
#include "sim/workloads/qp_params.h"
#include "sim/workloads/verbs/peer_params.h"

namespace qedsim::sim {

/// The `verbs` workload, which repeats one operation on each of its QPs.
class VerbsSpec final : public TransferSpec {
 public:
  enum class Op : u8 {
    kSend,
    kSendImm,
    kSendInv,
    kWrite,
    kWriteImm,
    kRead,
    kFetchAdd,
    kCmpSwap,
    kAtomicWrite,
    kFlush
  };
  enum class Transport : u8 { kRc, kUd };
  enum class Pattern : u8 { kStream, kPingpong };
  enum class Contents : u8 { kCounter, kRandom, kAny };

  Param<Choice<Op>> op{this, "op", Op::kWrite,
                       "The operation; flush is a WRITE and then a FLUSH of it"};
  Param<Size> size{this,
                   "size",
                   64_KiB,
                   {0, hsi::kMaxMessageBytes},
                   "Of each message; for an atomic 8, and on UD by default the MTU"};
  Param<LargeCount> count{this,
                          "count",
                          std::nullopt,
                          {1, u64{1} << 48},
                          "Messages per QP; by default 1, or in the background no limit"};
  Param<Count> depth{this,
                     "depth",
                     16,
                     {1, hsi::kMaxWqes},
                     "Messages outstanding on each QP; READs and atomics beyond the device's ORD "
                     "wait in its queue"};
  Param<Count> qps{this, "qps", 1, {1, hsi::kMaxQps}, "QPs for each pair of hosts"};
  Param<Count> batch{
      this, "batch", 1, {1, hsi::kMaxWqes}, "Messages that are posted together, with one doorbell"};
  Param<Count> priority{
      this, "priority", 0, {0, 7}, "The top three bits of the traffic class, in both directions"};
  QpParams qp{this};
  Param<Flag> send_inline{this, "inline", false,
                          "Put the data in the WQE; up to 256 bytes, or 128 on iWARP"};
  Param<Flag> dpm{this, "dpm", false,
                  "Push a WQE through the doorbell when the send queue is empty"};
  Param<Flag> srq{this, "srq", false, "Each target has one shared receive queue for its QPs"};
  Param<Size> offset{
      this, "offset", 0, {0, 2_GiB - 1}, "Where the buffers start, counted from a page boundary"};
  Param<Count> start_psn{this, "start_psn", 0, {0, 0xffffff}, "The first PSN in each direction"};
  Param<Choice<Transport>> transport{this, "transport", Transport::kRc, "The service type"};
  Param<Choice<Pattern>> pattern{this, "pattern", Pattern::kStream,
                                 "With pingpong, each waits for the answer to the last"};
  Param<Choice<Connect>> connect{
      this, "connect", Connect::kStatic,
      "QP numbers and keys are traded out of band, or by the CM; on iWARP always by MPA"};
  Param<Choice<verbs::WaitMode>> completion{this, "completion", verbs::WaitMode::kPoll,
                                            "How both ends learn of completions"};
  Param<Text> source_file{this, "source_file", std::nullopt,
                          "Each flow moves this file, in pieces of size, in place of a pattern"};
  Param<Text> sink_file{this, "sink_file", std::nullopt,
                        "Written in the output folder from what arrived; @flow@ is FROM-TO-QP"};

  // These are for a peer, as `from` or `to`.
  EndParams peer{this, "peer"};
  EndParams local{this, "local"};
  Param<Choice<Contents>> payload_kind{
      this, "payload", std::nullopt,
      "With a peer: by default counter, or random with read_back; any is not compared"};
  Param<Flag> read_back{this, "read_back", false,
                        "READ what was written to a peer, and compare it"};
  Param<Hexadecimal<u32>> immediate{this,
                                    "immediate",
                                    std::nullopt,
                                    {0, 0xffffffff},
                                    "With a peer: of every message; by default its number"};
  Param<Duration> linger{this,
                         "linger",
                         std::nullopt,
                         {0ns, 24h},
                         "How long our responder outlasts the peer's last packet; by default "
                         "200us, or 200ms for a live peer"};
  Param<Count> port{this,
                    "port",
                    std::nullopt,
                    {1, 65535},
                    "With a peer and connect: cm, the responder's port; by default 7471"};

  void validate() const override;
  void plan(Plan& plan) override;
  void report_usage(Usage& usage) const override;
  [[nodiscard]] double planned_messages() const override {
    return static_cast<double>(flows().size()) * static_cast<double>(messages_);
  }
  [[nodiscard]] std::unique_ptr<Workload> instantiate(const Site& site) const override;

  [[nodiscard]] bool uses_cm() const { return *connect == Connect::kCm || is_iwarp_; }
  [[nodiscard]] bool is_send() const { return *op <= Op::kSendInv; }
  [[nodiscard]] bool is_atomic() const { return *op == Op::kFetchAdd || *op == Op::kCmpSwap; }
  [[nodiscard]] bool is_write() const { return !is_send() && !is_atomic() && *op != Op::kRead; }
  /// For `flush`, that of the WRITE.
  [[nodiscard]] verbs::Opcode opcode() const;
  [[nodiscard]] bool is_datagram() const { return *transport == Transport::kUd; }
  /// Whether the target sends each message back. In a pingpong of any other operation, the source
  /// only waits for each completion, which is a stream of depth 1.
  [[nodiscard]] bool echoes() const {
    return *pattern == Pattern::kPingpong && *op <= Op::kWriteImm && *op != Op::kSendInv;
  }
  [[nodiscard]] u32 wqes_per_message() const { return *op == Op::kFlush ? 2 : 1; }
  [[nodiscard]] bool has_immediate() const { return *op == Op::kSendImm || *op == Op::kWriteImm; }
  [[nodiscard]] bool uses_receives() const { return is_send() || has_immediate(); }

  [[nodiscard]] u32 immediate_of(u64 message) const {
    return immediate.has_value() ? *immediate : static_cast<u32>(message);
  }

  // These are known once it is planned.
  /// For each flow.
  [[nodiscard]] u64 messages() const { return messages_; }
  [[nodiscard]] u32 send_slots() const {
    if (*pattern == Pattern::kPingpong) return 1;
    return static_cast<u32>(std::min<u64>(*depth, messages_));
  }
  [[nodiscard]] bool is_endless() const { return messages_ == ~u64{0}; }
  /// A flow has twice its depth of receives, so that some are still posted while the receiver is a
  /// batch behind. UD has no flow control, and so gets more.
  [[nodiscard]] u32 receive_slots() const {
    const u64 wanted = std::max<u64>(2 * send_slots(), is_datagram() ? 256 : 0);
    return static_cast<u32>(std::min<u64>({wanted, messages_, hsi::kMaxWqes}));
  }
  [[nodiscard]] u32 target_slots() const {
    if (is_send()) return receive_slots();
    return peer_requests_ ? static_cast<u32>(buffer_slots_) : send_slots();
  }
  /// iWARP has no RNR NAK, so the receive for the first ping is posted before connecting.
  [[nodiscard]] bool expects_ping_early() const { return is_iwarp_ && is_send() && echoes(); }
  /// For the same reason, a stream of sends on iWARP waits for credits from its target.
  [[nodiscard]] bool needs_credits() const { return is_iwarp_ && is_send() && !echoes(); }
  /// The number of messages that one credit allows.
  [[nodiscard]] u32 credit_grant() const { return divide_up(std::max(receive_slots(), 1U), 4); }
  /// The receives that are posted before connecting. With `send_inv`, none has a key by then.
  [[nodiscard]] u32 initial_credits() const { return *op == Op::kSendInv ? 0 : receive_slots(); }
  /// The queue entries for credits. Four credits cover all receives, and the other entries are for
  /// credits whose completions have not been polled yet.
  static constexpr u32 kCreditDepth = 8;
  /// Each buffer starts on a cache line of its own, unless a peer addresses it.
  [[nodiscard]] u64 slot_bytes() const {
    if (peer_requests_ && uses_buffer()) return buffer_stride();
    return round_up<u64>(std::max(payload_.length_of(0), *op >= Op::kFetchAdd ? 1U : 0U), 64);
  }
  /// Whether the buffers are kept as patterns, and so take no memory. A pingpong and the driver of
  /// a UD QP need the bytes themselves.
  [[nodiscard]] bool keeps_patterns() const {
    return payload_.is_seeded() && !echoes() && !is_datagram() && !is_atomic();
  }

  [[nodiscard]] bool has_peer() const { return peer_.has_value(); }
  [[nodiscard]] const HostSpec& peer_host() const { return *peer_; }
  /// Whether `from` is a peer.
  [[nodiscard]] bool peer_requests() const { return peer_requests_; }
  [[nodiscard]] Contents contents() const;
  /// With a peer: whether our end gets a payload, which it can compare.
  [[nodiscard]] bool payload_arrives_here() const {
    return !is_atomic() && (*read_back || peer_requests_ != (*op == Op::kRead));
  }
  /// The PSNs of the first requests that we and the peer send.
  [[nodiscard]] u32 local_psn() const { return psn_of(local, peer); }
  [[nodiscard]] u32 peer_psn() const { return psn_of(peer, local); }
  [[nodiscard]] u16 cm_port() const { return static_cast<u16>(port.has_value() ? *port : 7471); }
  [[nodiscard]] Time linger_time() const;

  // With a peer, each flow has a buffer at the responder. Its messages lie there side by side, and
  // wrap around after `buffer_slots`.
  [[nodiscard]] u64 buffer_slots() const { return buffer_slots_; }
  [[nodiscard]] u64 buffer_offset(u64 message) const {
    return message % buffer_slots_ * buffer_stride();
  }
  [[nodiscard]] u64 buffer_bytes() const { return buffer_slots_ * buffer_stride(); }

 private:
  [[nodiscard]] bool supports_live_peers() const override { return true; }
  [[nodiscard]] bool supports_linux() const override { return false; }
  [[nodiscard]] bool uses_buffer() const { return !is_send(); }
  [[nodiscard]] u64 buffer_stride() const {
    return *op == Op::kAtomicWrite ? wire::kAtomicBytes : std::max(payload_.length_of(0), 1U);
  }
  [[nodiscard]] u32 psn_of(const EndParams& end, const EndParams& other) const {
    if (end.psn.has_value()) return *end.psn;
    return other.psn.has_value() ? *other.psn : *start_psn;
  }

  // These are in verbs_spec_peer.cpp.
  void find_peer(const std::vector<HostPair>& pairs, const Plan& plan);
  void validate_for_peer() const;
  void validate_payload_for_peer() const;
  void plan_peer(const std::vector<HostPair>& pairs, Plan& plan);
  void plan_buffer(u64 all_flows);
  void claim_local_numbers(u32 host, Plan& plan) const;
  void report_peer_usage(Usage& usage) const;

  void validate_operation() const;
  void validate_for_iwarp(const std::vector<HostPair>& pairs, const Plan& plan) const;
  void claim_resources(const std::vector<HostPair>& pairs, Plan& plan) const;
  void claim_buffers(const std::vector<HostPair>& pairs, Plan& plan) const;

  u64 messages_ = 0;
  bool is_iwarp_ = false;
  std::optional<HostSpec> peer_;
  bool peer_requests_ = false;
  u64 buffer_slots_ = 1;
};

/// The key that a message of `send_inv` invalidates, given the first key of each receive buffer.
/// Each registration gives a buffer's key the next tag, so both ends can work it out.
u32 key_to_invalidate(std::span<const u32> first_keys, u64 message);

}  // namespace qedsim::sim
