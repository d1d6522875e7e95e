#pragma once

#include "sim/workloads/halves/half.h"
#include "sim/workloads/halves/transfer_spec.h"

namespace qedsim::sim {

/// A half of a TransferSpec's workload: the sources or the targets of some of its flows. A flow
/// that fails at one end is stopped at the other too.
class TransferHalf : public Half {
 public:
  void close_files() override;

 protected:
  /// This half's end of a flow.
  struct Flow {
    u32 index;     ///< In the workload.
    u32 position;  ///< In this half.
    const TransferSpec::PlannedFlow& plan;
    /// The half at the other end, unless that is a live peer.
    std::optional<u32> peer;
    FlowResult& record;
    std::unique_ptr<SinkFile> sink;
    bool has_failed = false;  ///< At either end.
  };

  TransferHalf(const TransferSpec& spec, const Site& site);

  [[nodiscard]] bool is_source() const { return plan_.role == HalfPlan::Role::kSource; }
  /// The flow that a message names.
  Flow& flow_of(u32 index);
  /// Sends the message to the flow's other end. A live peer is not told.
  void tell_peer(const Flow& flow, const Message& message) const {
    if (flow.peer) send(*flow.peer, message);
  }

  /// For the half at which the flow's payload arrives: creates its `sink_file`, if it has one.
  void open_sink(Flow& flow);

  void fail(Flow& flow, std::string_view status);
  void fail_all(std::string_view status) override;
  /// Called as from an interrupt.
  virtual void on_peer_failure(Flow& /*flow*/) {}

  std::vector<Flow> flows_;

 private:
  const TransferSpec& transfer_spec_;
  std::filesystem::path output_folder_;
};

}  // namespace qedsim::sim
