// The interfaces between a cable and the Ethernet port of a NIC or a switch.
#pragma once

#include "hal/base/units.h"
#include "hal/wire/net/ethernet.h"

namespace qedsim::platform {

/// One direction of a cable, as its sender sees it.
class Cable {
 public:
  virtual ~Cable() = default;

  [[nodiscard]] virtual BitRate rate() const = 0;
  /// The propagation delay, which is never zero and is the same in both directions. It limits how
  /// far the port's owner may run ahead.
  [[nodiscard]] virtual Time delay() const = 0;
  /// The frame's last bit leaves at `sent`, which may lie ahead of SystemC time.
  virtual void carry(wire::Frame frame, Time sent) = 0;
};

class EthernetPort {
 public:
  virtual ~EthernetPort() = default;

  /// Connects the cable. Must be called before the simulation starts.
  virtual void plug(Cable& outgoing) = 0;
  /// The frame's last bit arrives at `arrival`. That time is at least the cable's delay after
  /// SystemC time, and is not before the previous frame's arrival.
  virtual void receive(wire::Frame frame, Time arrival) = 0;
  /// The link goes up or down at `arrival`, which follows the same rules as in `receive`. A port
  /// that is plugged in starts with its link up.
  virtual void set_carrier(bool /*up*/, Time /*arrival*/) {}
};

/// Observes every frame at a port. The time is that of the first bit for a sent frame, and of the
/// last bit for a received frame.
class FrameTap {
 public:
  virtual ~FrameTap() = default;
  virtual void sent(const wire::Frame& frame, Time time) = 0;
  virtual void received(const wire::Frame& frame, Time time) = 0;
};

}  // namespace qedsim::platform
