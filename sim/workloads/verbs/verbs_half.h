#pragma once

#include "sim/drivers/verbs/reserved_numbers.h"
#include "sim/workloads/halves/connector.h"
#include "sim/workloads/halves/endpoint.h"
#include "sim/workloads/halves/transfer_half.h"
#include "sim/workloads/verbs/peer_watch.h"

namespace qedsim::sim {

/// What all halves of the `verbs` workload have: an endpoint, with a QP and some slots for each
/// flow. A flow's messages use its slots in turn.
///
/// If the other end is a peer, which is no host of ours, this is the flow's only half.
class VerbsHalf : public TransferHalf, protected PeerWatch::Listener {
 public:
  void set_up() final;
  void tear_down() final;

 protected:
  using Op = VerbsSpec::Op;

  VerbsHalf(const VerbsSpec& spec, const Site& site, u32 slots_per_flow);

  /// Calls `open_endpoint`, and then `add_qp` for each flow.
  virtual void open() = 0;
  /// Posts and polls, once every flow of the workload is connected.
  virtual void drive() = 0;
  /// Follows `drive`, even if that has thrown.
  virtual void finish() = 0;

  /// `options` gives the depths of each flow's queues.
  void open_endpoint(const verbs::QpOptions& options);
  void add_qp(const Flow& flow, verbs::QpOptions options, StageClock* clock = nullptr);
  [[nodiscard]] verbs::AnyQp& qp(const Flow& flow) const { return *qps_[flow.position]; }
  [[nodiscard]] verbs::QueuePair& rc_qp(const Flow& flow) const {
    return static_cast<verbs::QueuePair&>(qp(flow));
  }

  /// The endpoint's slot for the flow's `n`th message.
  [[nodiscard]] u64 slot_of(const Flow& flow, u64 n) const {
    return u64{flow.position} * slots_per_flow_ + n % slots_per_flow_;
  }
  [[nodiscard]] const RemoteBuffers& peer_buffers(const Flow& flow) const {
    return connector_.peer_buffers(flow.position);
  }
  /// With `read_back`, each slot has a second one, into which its message is read.
  [[nodiscard]] u64 read_back_slot_of(const Flow& flow, u64 n) const {
    return flows_.size() * slots_per_flow_ + slot_of(flow, n);
  }
  /// The other end's slot for the flow's `n`th message. A half of ours has as many as this end.
  [[nodiscard]] hsi::Sge peer_slot(const Flow& flow, u64 n, u32 length) const {
    if (spec_.has_peer()) return peer_buffers(flow).at(spec_.buffer_offset(n), length);
    return peer_buffers(flow).at(n % slots_per_flow_ * spec_.slot_bytes(), length);
  }

  /// Posts the workload's operation on the bytes in `slot`. `work` has the peer's address, and the
  /// operands that only some operations have.
  void post(const Flow& flow, u64 message, u64 slot, u32 length, verbs::SendWork work);
  /// `queue` is a QP or an SRQ. A WRITE with immediate takes a receive, but not its buffer.
  void post_receive(auto& queue, u64 id, hsi::Sge buffer) {
    const std::array with_header{endpoint_->spare_sge(verbs::DatagramQp::kGrhBytes), buffer};
    const std::size_t count = spec_.is_datagram() ? 2 : spec_.is_send() ? 1 : 0;
    queue.post_receive(id, std::span(with_header).last(count));
  }

  /// Counts the `length` bytes of a message that has arrived in `slot`, stores them in the sink,
  /// and compares them. Returns whether they are right.
  bool deliver(Flow& flow, u64 message, u64 slot, u32 length);
  /// Only compares them.
  bool compare(Flow& flow, u64 message, u64 slot, u32 length);

  /// Counts a message's bytes that nobody compares, since they do not arrive at a host of ours.
  void count_uncompared(Flow& flow, u64 bytes);
  /// Only says that they were not compared.
  void note_uncompared(u64 bytes);

  /// Logs the cause of the flow's failure, and fails it. With a peer, the results keep the cause.
  void fail_because(Flow& flow, std::string_view status, const std::string& cause);
  void on_breach(u32 position, const Breach& breach) override;

  const VerbsSpec& spec_;
  const u32 slots_per_flow_;
  std::optional<Endpoint> endpoint_;
  Connector connector_;
  std::optional<PeerWatch> watch_;  ///< Only with a peer.
  /// A breach has ended all flows, so nothing is to be waited for.
  bool is_abandoned_ = false;

 private:
  void transfer() final;
  void on_cm_event(Flow& flow, const cm::Event& event);

  void prepare_for_peer();
  void add_peer(Connector::End& end, const Flow& flow);

  std::vector<verbs::AnyQp*> qps_;
  std::optional<verbs::ReservedQpNumbers> qp_numbers_;
  std::optional<verbs::ReservedKey> key_;
  bool is_connected_ = false;
};

}  // namespace qedsim::sim
