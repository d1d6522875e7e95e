#pragma once

#include "hal/base/param.h"
#include "hal/platform/storm.h"
#include "model/nic/host_if/transfer.h"
#include "model/nic/port/frame_tokens.h"

namespace qedsim::nic {

/// An RC packet whose ICRC is right.
struct Arrival {
  u16 icid;
  wire::Frame frame;
  wire::TransportHeaders headers;
  wire::Gid source;
  wire::Gid destination;
  u32 payload_offset;
  u32 payload_bytes;
  u16 vlan;
  /// A switch has set its ECN mark.
  bool met_congestion;

  /// The slots of `headers.telemetry`.
  [[nodiscard]] ByteView slots() const {
    return frame.bytes().first(payload_offset).last(headers.slot_bytes());
  }

  static void fields(auto& arrival, auto&& field) {
    show_frame(field, arrival.frame);
    field("payload_bytes", arrival.payload_bytes);
    field("met_congestion", arrival.met_congestion);
  }
};

/// A frame that holds a TCP segment. The two layers are views of its bytes.
struct TcpArrival {
  wire::Frame frame;
  wire::LinkLayer link;
  wire::NetworkLayer network;

  static void fields(auto& arrival, auto&& field) { show_frame(field, arrival.frame); }
};

/// Decodes each frame, verifies its ICRC and steers it. A frame takes a cycle per 64 bytes.
class Parser : public Block {
 public:
  struct Params : ParamGroup {
    using ParamGroup::ParamGroup;
    Param<Cycles> latency{this, "latency", 6, {0, 1000}, "After a frame's last beat"};
  };

  Parser(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params,
         bool is_iwarp = false, wire::Extensions extensions = {});

  Input<wire::Frame> in{this, "in_frame", show_frame};
  /// Frames from this same NIC, which have no ICRC yet.
  Input<wire::Frame> loopback{this, "in_loopback", show_frame};
  Input<platform::Control> controls{this, "in_control"};
  Output<platform::ControlReply> replies{this};
  Output<InboundFrame> to_ll2{this};
  /// On iWARP.
  Output<TcpArrival> segments{this};
  /// These three are for RoCE.
  Output<Arrival> requests{this};
  Output<Arrival> responses{this};
  Output<u8> cnps{this};  ///< The limiter that a CNP is for.
  /// Only in a NIC with a congestion controller.
  Output<Arrival> feedback{this};

 private:
  void step(Cycle now) override;
  void handle_order(const platform::Control& control);
  bool can_steer();
  void parse(wire::Frame frame, bool is_looped, Cycle due);
  void steer_datagram(Arrival&& arrival, Cycle due);
  void steer(Arrival&& arrival, Cycle due);
  void drop(Counter& reason);

  const Params& params_;
  bool is_iwarp_;
  wire::Dialect dialect_;
  bool takes_feedback_;
  std::optional<platform::control::OpenPort> port_;
  Cycle busy_until_ = 0;
  bool favours_loopback_ = false;
  hsi::Statistics totals_{};

  Counter packets_{this, "packets", "RoCE packets passed on"};
  Counter dropped_address_{this, "dropped_address", "Frames for another MAC, or for a closed port"};
  Counter dropped_too_long_{this, "dropped_too_long", "Frames beyond the Ethernet MTU"};
  Counter dropped_malformed_{this, "dropped_malformed", "Frames with a bad header or IP checksum"};
  Counter dropped_icrc_{this, "dropped_icrc", "Packets with a wrong ICRC"};
  Counter dropped_service_{this, "dropped_service",
                           "Packets that are neither RC, XRC, a UD SEND nor a CNP"};
  Counter dropped_qp_number_{this, "dropped_qp_number", "Packets for a number that no QP can have"};
};

}  // namespace qedsim::nic
