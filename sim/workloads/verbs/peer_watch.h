#pragma once

#include "hal/platform/ethernet.h"
#include "model/kernel/agenda.h"
#include "sim/workloads/halves/connector.h"
#include "sim/workloads/verbs/request_check.h"

namespace qedsim::sim {

/// Watches the RC packets between a half's NIC and its peer. A peer has no half that could say out
/// of band what it has posted, so the packets stand in for that. The watch changes nothing in the
/// NIC, and no payload passes through it.
class PeerWatch final : private platform::FrameTap, private Alarm {
 public:
  /// Its methods are called as from an interrupt. `position` counts the calls of `add`.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void on_breach(u32 position, const Breach& breach) = 0;
    virtual void on_first_request(u32 /*position*/) {}
    /// We have answered a message that leaves no trace on the host.
    virtual void on_answered(u32 /*position*/) {}
  };

  PeerWatch(const VerbsSpec& spec, Adapter& adapter, const Connector& connector,
            Listener& listener);

  void add(u32 qp_number, RemoteBuffers buffer);
  /// Our QPs can take requests from this time on.
  void mark_ready() { is_ready_ = true; }
  void stop() { is_stopped_ = true; }
  /// When a packet of these QPs last came or left.
  [[nodiscard]] Time last_packet() const { return last_packet_; }

 private:
  struct Packet {
    Time due;
    bool is_ours;
    wire::Gid source;
    wire::Gid destination;
    u16 vlan;
    wire::TransportHeaders headers;
    u32 payload_bytes;
  };

  void sent(const wire::Frame& frame, Time /*time*/) override { note(frame, true); }
  void received(const wire::Frame& frame, Time /*time*/) override { note(frame, false); }
  /// The NIC may be running ahead, so this only queues the packet until its time has come.
  void note(const wire::Frame& frame, bool is_ours);
  Time ring(Time now) override;

  void on_our_packet(const Packet& packet);
  void on_peer_packet(const Packet& packet);
  [[nodiscard]] std::optional<std::string> check_path(const Packet& packet) const;
  void on_request(u32 position, const Packet& packet);
  void warn_once(const std::string& text);
  void report(u32 position, const Packet& packet, Breach breach);

  const VerbsSpec& spec_;
  Adapter& adapter_;
  const Connector& connector_;
  Listener& listener_;
  Ring<Packet> packets_;
  std::map<u32, u32> positions_;  ///< By our QP number.
  std::vector<RequestCheck> checks_;
  Time last_packet_{};
  bool is_ready_ = false;
  bool is_stopped_ = false;
  bool has_warned_ = false;
};

}  // namespace qedsim::sim
