#pragma once

#include "model/nic/port/ll2.h"
#include "model/nic/queues/payload_port.h"

namespace qedsim::nic {

/// Reads each outgoing packet's payload from host memory into its frame. Requests and responses
/// queue apart and take turns at the output, so an ACK does not wait behind a window of requests.
/// LL2's frames take turns with both. A frame for this same port goes straight to the parser.
class Gather : public Block {
 public:
  using Block::Block;

  Input<WorkPtr> in{this, "in_work"};
  Input<RawFrame> raw{this, "in_raw"};
  Output<wire::Frame> out{this};
  /// `tx_mac` takes one on every cycle, so there is always credit.
  Output<FrameTag> tags{this};
  Output<wire::Frame> loopback{this};
  /// Bytes of the transmit window that a packet has given up, for the scheduler.
  Output<u32> window_freed{this};
  /// For the responder, one for each of its unscheduled ACKs that has left.
  Output<std::monostate> acks_sent{this};
  Output<platform::ControlReply> replies{this};
  Output<platform::Incident> incidents{this};
  Output<Drained> drained{this};
  /// On iWARP, all that is sent goes to `mpa`.
  Output<Ulpdu> ulpdus{this};
  PayloadPort payload{this};

 private:
  struct Lane {
    Ring<WorkInTransfer> fetching;
    u32 promoted = 0;  ///< A read's tag is the number of its work above that of the lane.
    Ring<WorkPtr> ready;
  };

  void step(Cycle now) override;
  void end_read(const TransferDone& done);
  void admit();
  void promote(Lane& lane);
  void send();
  void send_from(Lane& lane);
  void send_frame(wire::Frame frame, bool loops_back);
  bool has_way(const Work& work) {
    return work.stream != StreamId::kNone
               ? ulpdus.has_credit()
               : way_for(work.loops_back).has_credit() && acks_sent.has_credit();
  }
  Output<wire::Frame>& way_for(bool loops_back) { return loops_back ? loopback : out; }

  /// Indexed by the icid's parity: responses, then requests. The scheduler's window and the
  /// responder's allowance of ACKs bound them.
  std::array<Lane, 2> lanes_;
  u32 favoured_lane_ = 0;
  bool favours_raw_ = false;
  u64 frames_out_ = 0;
  FailedHalves failed_;

  Counter payload_bytes_{this, "payload_bytes", "Payload read from host memory"};
  Counter dropped_dma_failed_{this, "dropped_dma_failed",
                              "Packets withheld because payload of their QP could not be moved"};
};

}  // namespace qedsim::nic
