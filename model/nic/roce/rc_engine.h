#pragma once

#include "model/nic/port/parser.h"
#include "model/nic/queues/work_queue.h"
#include "model/nic/roce/notifier.h"
#include "model/nic/roce/qp_trail.h"

namespace qedsim::nic {

/// What RoCE's requester and responder have in common: each has its own context of a QP, checks
/// that a packet comes from the QP's peer, and builds packets for that peer.
class RcEngine : public QpEngine {
 public:
  struct Counters {
    Component* owner;
    Counter dropped_qp_state{owner, "dropped_qp_state",
                             "Packets for a QP that is absent or in error"};
    Counter dropped_stranger{owner, "dropped_stranger",
                             "Packets with the wrong address, VLAN, P_Key or service"};
    Counter errors{owner, "errors", "Times that half of a QP entered the error state"};
  };

  void list_waits(std::vector<Wait>& waits) const override;
  /// Makes the QPs that have agreed on feedback send probes, with that many slots for telemetry.
  void send_probes(u8 slots) { probe_slots_ = slots; }

  Input<Arrival> packets{this, "in_packet"};
  Output<CongestionMark> marks{this};

 protected:
  /// What the contexts of both halves begin with.
  struct Half {
    ContextHeader header;
    bool in_error;
    Generation generation;
    hsi::CreateQpData config;
    u32 probe_sequence;

    static Half created_by(const platform::control::Half& order, ContextHeader header);
  };

  RcEngine(const sc_core::sc_module_name& name, ClockDomain& domain, ContextMemory& memory);

  void open_context() override;
  void close_context() override;
  [[nodiscard]] transport::Priorities priority() const override;
  [[nodiscard]] bool own_outputs_ready() override { return marks.has_credit(); }
  /// For the stall report.
  [[nodiscard]] virtual QpTrail::Status status() const = 0;
  /// Shows the half with that icid as its last event left it.
  void show_trail(Fields& field, std::string_view state_name, u16 shown_icid) const;

  [[nodiscard]] bool is_ready() const { return half_->header.exists && !half_->in_error; }
  [[nodiscard]] const hsi::QpAttributes& attributes() const { return half_->config.attributes; }
  [[nodiscard]] u32 mtu() const { return half_->config.mtu; }
  [[nodiscard]] bool peer_is_this_port() const {
    return attributes().path.destination_mac == attributes().path.source_mac;
  }

  /// Whether a packet is for a live half, and from its peer. Ask once: either way it is counted.
  bool accepts(const Arrival& packet);
  /// Completes the headers and builds a packet for the peer, with room for its payload.
  PacketPtr build_packet(wire::TransportHeaders& headers, u32 payload_bytes);
  /// Counts it against the turn.
  PacketPtr charged_to_turn(PacketPtr packet, u32 payload_bytes);
  void announce(hsi::AsyncEvent event);
  void enter_error_state(hsi::AsyncEvent event);
  QpTrail& trail() { return trails_[hsi::qp_index_of(icid())]; }

 private:
  /// A QP that talks to its own port needs no congestion control.
  [[nodiscard]] bool uses_feedback() const {
    return probe_slots_ && attributes().extensions.feedback && !peer_is_this_port();
  }
  void add_probe(wire::TransportHeaders& headers, u32 payload_bytes);

  std::optional<u8> probe_slots_;
  Half* half_ = nullptr;
  std::vector<QpTrail> trails_;  ///< By QP.
  Counters rc_counters_{this};
};

}  // namespace qedsim::nic
