#pragma once

#include "hal/platform/storm.h"
#include "model/nic/port/frame_receiver.h"
#include "model/nic/port/frame_sender.h"

namespace qedsim::nic {

/// Moves whole frames between the port and the host's LL2 queues and Ethernet queues: UD packets,
/// and all that is not RDMA. Each direction reads its descriptors in batches, and starts one
/// transfer a cycle.
class Ll2 : public Block {
 public:
  using Block::Block;

  Input<InboundFrame> in{this, "in_frame"};
  Input<InboundFrame> from_tcp{this, "in_tcp"};  ///< On iWARP: segments that are not offloaded.
  Input<QueueProducer> written_producers{this, "in_written_producer"};
  Input<QueueProducer> rung_producers{this, "in_rung_producer"};
  Input<platform::Control> controls{this, "in_control"};
  Output<platform::ControlReply> replies{this};

  FrameCounters counters{this};
  platform::frames::Vport vport{};
  FrameReceiver receiver{this, counters, vport};
  FrameSender sender{this, counters, vport};

 private:
  void step(Cycle now) override;
  void take_producer(Input<QueueProducer>& source);
  bool start_frames();
  bool handle_order();
  bool obey(const platform::frames::Order& order);
};

}  // namespace qedsim::nic
