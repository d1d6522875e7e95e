#pragma once

#include <set>

#include "hal/platform/storm.h"
#include "model/nic/host_if/transfer.h"

namespace qedsim::nic {

/// An outgoing frame that belongs to no QP.
struct RawFrame {
  wire::Frame frame;
  bool loops_back;
  bool is_declined_syn;  ///< No iWARP listener wants it, so it is for the host's own stack.
};

/// Moves whole frames between the port and the LL2 queues: UD packets, and all that is not RoCE.
/// Each direction reads its descriptors in batches, and starts one frame a cycle.
class Ll2 : public Block {
 public:
  struct Inbound {
    wire::Frame frame;
    /// For a UD packet: the LL2 queue for datagrams, and the packet's two QP numbers.
    std::optional<u8> queue;
    u32 qp;
    u32 source_qp;
    bool is_syn;
  };

  using Block::Block;

  Input<Inbound> in{this, "in_frame"};
  Input<Inbound> from_tcp{this, "in_tcp"};  ///< On iWARP: segments that are not offloaded.
  Output<RawFrame> out{this};
  Input<RegisterWrite> buffers_posted{this, "in_buffers_posted"};
  Input<RegisterWrite> descriptors_posted{this, "in_descriptors_posted"};
  Input<platform::Control> controls{this, "in_control"};
  Output<platform::ControlReply> replies{this};
  DmaPort receive_dma{this, "in_receive_dma"};
  DmaPort send_dma{this, "in_send_dma"};

 private:
  static constexpr u32 kBatch = 32;
  static constexpr u32 kFramesInFlight = 16;
  enum Tag : u32 { kUnwatched, kRing, kFragment };

  /// The elements of one ring that have been read and not yet used. The counts are modulo 2^16.
  template <class Element>
  struct Fetched {
    u16 posted = 0;
    u16 fetched = 0;
    u16 done = 0;
    Ring<Element> elements;
  };

  struct Queue {
    std::optional<hsi::Ll2QueueData> data;
    Fetched<hsi::Ll2Buffer> receive;
    Fetched<hsi::Ll2Descriptor> send;
  };

  struct Outbound {
    u8 queue;
    hsi::Ll2Descriptor first;
    wire::Frame frame;  ///< Null if the descriptors make no sense, or the data is unreadable.
    u32 reads_left;
  };

  void step(Cycle now) override;
  void take_producers();
  void handle_order();
  template <class Element>
  bool fetch(DmaPort& dma, Fetched<Element>& ring, u64 address, u32 entries);
  template <class Element>
  static void take_fetch(const TransferDone& done, Fetched<Element>& ring);
  void report(DmaPort& dma, const Queue& queue, u8 number, u32 offset, u16 count);

  void end_receive_transfer(const TransferDone& done);
  void receive(Input<Inbound>& source);
  [[nodiscard]] std::optional<u8> queue_for(const Inbound& inbound) const;
  void place(u8 number, Inbound inbound);
  void drop(Input<Inbound>& source, Counter& reason);

  void end_send_transfer(const TransferDone& done);
  bool start_frame(u8 number);
  void finish_frame();

  std::array<Queue, hsi::kLl2Queues> queues_;
  std::set<u32> datagram_qps_{hsi::kGsiQp};
  /// The queue whose ring is being read, in each direction.
  std::optional<u8> fetching_buffers_;
  std::optional<u8> fetching_descriptors_;
  Ring<Outbound> outbound_;
  u32 writes_in_flight_ = 0;
  u8 next_sender_ = 0;

  Counter received_{this, "received", "Frames placed in a buffer"};
  Counter sent_{this, "sent", "Frames sent"};
  Counter dropped_no_queue_{this, "dropped_no_queue",
                            "Frames that no LL2 queue or UD QP is there for"};
  Counter unheard_broadcasts_{this, "unheard_broadcasts",
                              "Broadcasts and multicasts that nobody here listens for; no loss"};
  Counter dropped_no_buffer_{this, "dropped_no_buffer", "Frames that found no buffer posted"};
  Counter dropped_too_long_{this, "dropped_too_long", "Frames longer than their queue's buffers"};
  Counter dropped_descriptor_{this, "dropped_descriptor",
                              "Frames whose descriptors were unsound or unreadable"};
};

}  // namespace qedsim::nic
