#pragma once

#include "model/nic/port/frame_tokens.h"
#include "model/nic/queues/payload_port.h"
#include "model/nic/waits_for.h"

namespace qedsim::nic {

/// Reads each outgoing packet's payload from host memory. Each engine has a lane of its own, and
/// the lanes take turns at the output, so an ACK does not wait behind a window of requests. On
/// RoCE, LL2's frames take turns with both, and a frame for this same port goes straight to the
/// parser.
class Gather : public Block {
 public:
  class Lane {
   public:
    Lane(Block* owner, std::string_view name, std::string_view barrier_name)
        : in(owner, name), barriers(owner, barrier_name, show_as<"result">) {}

    Input<GatherOperation> in;
    Input<BarrierResult> barriers;

   private:
    friend class Gather;

    struct Entry {
      GatherOperation operation;
      Transfers transfers;
      bool follows_failure;  ///< Its barrier has reported a failed write.
    };
    struct Ready {
      PacketPtr packet;
      Origin origin;
      bool is_withheld;  ///< A transfer of its queue has failed, so it is dropped and not sent.
    };

    void show_oldest(Fields& field) const;
    [[nodiscard]] bool can_admit() const {
      return !in.empty() && (!in.front().has_barrier || !barriers.empty());
    }

    [[nodiscard]] bool front_is_read() const {
      return !reading_.empty() && reading_.front().transfers.left == 0;
    }

    // The scheduler's window and the responder's allowance of ACKs bound these two.
    Ring<Entry> reading_;
    Ring<Ready> ready_;
    u32 read_ = 0;  ///< Operations that have left `reading_`. A DMA tag is twice an operation's
                    ///< number, plus the lane's.
  };

  using Block::Block;

  std::array<Lane, 2> lanes{{{this, "in_responder", "in_responder_barrier"},
                             {this, "in_requester", "in_requester_barrier"}}};
  PayloadPort payload{this};
  /// Bytes of the transmit window that a packet has given up, for the scheduler.
  Output<u32> window_freed{this};
  Output<platform::ControlReply> replies{this};
  Output<DmaDrained> drained{this};
  Output<platform::Incident> incidents{this};

  // On RoCE.
  Input<RawFrame> raw{this, "in_raw"};
  Output<wire::Frame> out{this};
  Output<wire::Frame> loopback{this};
  Output<FrameTag> tags{this};  ///< `tx_mac` takes one on every cycle, so there is always credit.
  /// For the responder, one for each ACK that has left without a turn.
  Output<std::monostate> acks_sent{this};
  /// For the requester, which takes one on every cycle: the payload of a resend has been read.
  Output<Origin> resends_read{this};
  // On iWARP.
  Output<Ulpdu> ulpdus{this};

 private:
  void step(Cycle now) override;
  void show_state(Fields& field) const override;
  void admit();
  void finish_reading(Lane& lane);
  void send();
  [[nodiscard]] u32 lane_to_send() const;
  bool can_send(const Lane& lane);
  void send_from(Lane& lane);
  void send_frame(wire::Frame frame, bool loops_back);

  u32 next_to_admit_ = 0;
  u32 next_to_send_ = 0;
  bool favours_raw_ = false;
  u64 frames_out_ = 0;
  FailedQueues failed_;

  Counter payload_bytes_{this, "payload_bytes", "Payload read from host memory"};
  Counter dropped_dma_failed_{this, "dropped_dma_failed",
                              "Packets withheld because payload of their QP could not be moved"};
};

}  // namespace qedsim::nic
