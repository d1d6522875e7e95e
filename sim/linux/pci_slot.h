#pragma once

#include <deque>

#include "sim/host/adapter.h"
#include "sim/linux/vhost_user.h"

namespace qedsim::uml {

/// Shows a NIC to a guest, by UML's PCI over virtio (virtio_pcidev.h). One virtqueue carries the
/// guest's accesses, and the other the NIC's interrupts.
class PciSlot {
 public:
  struct Hooks {
    AwaitReadable await;
    /// Called after the guest's accesses, while it still stands still. Reads have taken time.
    std::function<void()> after_accesses;
    /// Called when the NIC raises an interrupt. It must not block.
    std::function<void()> on_interrupt;
  };

  PciSlot(const std::filesystem::path& folder, const std::string& socket_name,
          sim::Adapter& adapter, GuestMemory& memory, Hooks hooks);
  PciSlot(const PciSlot&) = delete;
  PciSlot& operator=(const PciSlot&) = delete;
  ~PciSlot();

  VhostUser& transport() { return transport_; }

  /// Whether an interrupt is pending, and the guest has a buffer for it.
  [[nodiscard]] bool can_interrupt();
  /// Passes on as many interrupts as the guest has buffers for. It must be waiting. This wakes it
  /// even if there are none.
  void interrupt();

 private:
  void on_kick(u32 queue);
  /// Returns the number of bytes read.
  std::size_t access(const Virtqueue::Chain& chain);
  void read(u64 offset, ByteSpan bytes);
  void write(u64 offset, ByteView bytes);

  sim::Adapter& adapter_;
  Hooks hooks_;
  VhostUser transport_;
  /// The data words of the MSI-X messages that the guest has not got yet.
  std::deque<u32> pending_;
};

}  // namespace qedsim::uml
