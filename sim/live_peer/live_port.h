#pragma once

#include "hal/base/ring.h"
#include "hal/platform/ethernet.h"
#include "model/kernel/domain.h"
#include "model/transport/pause.h"
#include "sim/live_peer/frame_socket.h"

namespace qedsim::sim {

/// The fabric port of a live peer, which is a real machine behind a unix socket. The port acts as
/// the peer's MAC: it pads frames, sends them at the cable's rate, and obeys PFC pauses.
class LivePort final : public Domain, public platform::EthernetPort {
 public:
  LivePort(const sc_core::sc_module_name& name, Component* host, const wire::MacAddress& address,
           u32 ethernet_mtu, const KernelOptions& options);

  /// Connects to the peer's socket, or throws an InputError that names the cause.
  void connect(const std::string& path) { socket_.emplace(path); }
  [[nodiscard]] bool is_connected() const { return socket_.has_value(); }
  /// The events to poll for before calling `exchange`.
  [[nodiscard]] pollfd poll_entry() const;
  /// Writes buffered frames to the socket, and queues the peer's frames for transmission from the
  /// current time on. Call it between two steps of the simulation.
  void exchange();

  void tap(platform::FrameTap& tap) { tap_ = &tap; }

  [[nodiscard]] Time local_time() const override { return agenda::now(); }
  void plug(platform::Cable& outgoing) override;
  void receive(wire::Frame frame, Time arrival) override;

 private:
  struct Arrival {
    Time time;
    wire::Frame frame;
  };

  Time run_until(Time horizon) override;
  void pass_to_peer(const wire::Frame& frame, Time now);
  void take_from_peer(wire::Frame frame);
  [[nodiscard]] bool has_room() const;
  [[nodiscard]] Time next_departure(Time now) const;
  void depart(Time now);

  wire::MacAddress address_;
  u32 ethernet_mtu_;
  std::optional<FrameSocket> socket_;
  platform::Cable* cable_ = nullptr;
  platform::FrameTap* tap_ = nullptr;
  Ring<Arrival> arrivals_;
  Ring<wire::Frame> departures_;
  transport::PauseControl pause_;
  Time wire_free_{};
  bool has_warned_of_address_ = false;

  Counter frames_sent_{this, "frames_sent", "Frames of a live peer that entered the fabric"};
  Counter frames_received_{this, "frames_received", "Frames passed to a live peer"};
  Counter dropped_length_{
      this, "dropped_length",
      "Frames of a live peer that were shorter than a header or exceeded the MTU"};
  Counter dropped_unread_{this, "dropped_unread",
                          "Frames dropped because a live peer had disconnected or was not reading"};
};

}  // namespace qedsim::sim
