#pragma once

#include "sim/linux/virtqueue.h"

namespace qedsim::uml {

/// The back end of a vhost-user device with two virtqueues. Notifications are messages in both
/// directions, and each is acknowledged, so the guest and the device never run at the same time.
class VhostUser {
 public:
  /// `on_kick` is given the queue's number. The guest stands still until it returns.
  VhostUser(const std::filesystem::path& folder, const std::string& socket_name,
            GuestMemory& memory, AwaitReadable await, std::function<void(u32)> on_kick);

  [[nodiscard]] int descriptor() const { return link_.descriptor(); }
  /// Call this when the descriptor is readable.
  void serve();

  Virtqueue& queue(u32 number);
  /// Interrupts a guest that is waiting, to say that the queue has used buffers. Returns when the
  /// guest has put the interrupt in its calendar.
  void notify(u32 number);

 private:
  struct Header;

  /// Returns the number to reply with.
  u64 execute(const Header& header, ByteView payload, Descriptor attached);

  Link link_;
  std::optional<Link> back_channel_;
  GuestMemory& memory_;
  AwaitReadable await_;
  std::function<void(u32)> on_kick_;
  std::array<Virtqueue, 2> queues_{Virtqueue(memory_), Virtqueue(memory_)};
};

}  // namespace qedsim::uml
