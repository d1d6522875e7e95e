// The Ethernet edge of a NIC or a switch.
#pragma once

#include "hal/base/units.h"
#include "hal/wire/net/ethernet.h"

namespace qedsim::platform {

/// One direction of a cable, as its sender sees it.
class Cable {
 public:
  virtual ~Cable() = default;

  [[nodiscard]] virtual BitRate rate() const = 0;
  /// Never zero, and the same in both directions. It bounds how far the port's owner runs ahead.
  [[nodiscard]] virtual Time delay() const = 0;
  /// The frame's last bit leaves at `sent`, which may lie ahead of SystemC time.
  virtual void carry(wire::Frame frame, Time sent) = 0;
};

class EthernetPort {
 public:
  virtual ~EthernetPort() = default;

  /// Before the simulation starts.
  virtual void plug(Cable& outgoing) = 0;
  /// The frame's last bit comes at `arrival`: at least the cable's delay after SystemC time, and
  /// not before that of the previous frame.
  virtual void receive(wire::Frame frame, Time arrival) = 0;
  /// The carrier comes or goes at `arrival`, to which the rules of `receive` apply. A plugged port
  /// starts with it.
  virtual void set_carrier(bool /*up*/, Time /*arrival*/) {}
};

/// Sees every frame at a port, with the time of its first bit if sent and its last if received.
class FrameTap {
 public:
  virtual ~FrameTap() = default;
  virtual void sent(const wire::Frame& frame, Time time) = 0;
  virtual void received(const wire::Frame& frame, Time time) = 0;
};

}  // namespace qedsim::platform
