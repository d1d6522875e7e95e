// A pingpong in which the target sends each message back. Each end of each flow is a half.
#pragma once

#include "sim/workloads/verbs/flow_meter.h"
#include "sim/workloads/verbs/verbs_half.h"

namespace qedsim::sim {

/// What both ends do alike. Each has one slot to send from, and one to receive into.
class PingpongEnd : public VerbsHalf {
 protected:
  static constexpr u64 kOutgoing = 0;
  static constexpr u64 kIncoming = 1;

  PingpongEnd(const VerbsSpec& spec, const Site& site);

  void open_qp(StageClock* clock);
  ByteSpan outgoing(u32 length) { return endpoint_->bytes(kOutgoing, length); }
  ByteSpan incoming(u32 length) { return endpoint_->bytes(kIncoming, length); }

  /// Must come before the other end can send `message`.
  void expect(u64 message);
  // Each blocks, and returns false if the flow has ended instead.
  bool send_message(u64 message, u32 length);
  bool receive_message(u32 length);

  virtual void on_send_completion() {}
  /// Ends the flow at the other end too.
  void end();

  Flow& flow_;

 private:
  /// Polls until `completions`, which is one of the two counts below, is above 0, and takes one.
  bool take_completion(u32& completions);
  void end_with(std::string_view failure);

  u32 sends_completed_ = 0;
  u32 receives_completed_ = 0;
  u8 last_byte_ = 0;  ///< Of the WRITE that is expected.
  bool has_ended_ = false;
};

class Pinger final : public PingpongEnd {
 public:
  Pinger(const VerbsSpec& spec, const Site& site);

 private:
  void open() override { open_qp(&meter_.clock()); }
  void drive() override;
  void finish() override;
  void on_send_completion() override { stages_ = meter_.polled(cpu_.now(), endpoint_->cq()); }

  FlowMeter meter_;
  StageTimes stages_{};
};

class Ponger final : public PingpongEnd {
 public:
  Ponger(const VerbsSpec& spec, const Site& site) : PingpongEnd(spec, site) {}

 private:
  void open() override;
  void drive() override;
  void finish() override;
};

}  // namespace qedsim::sim
