#pragma once

#include <vector>

#include "sim/linux/guest_memory.h"

namespace qedsim::uml {

/// The device's side of a split virtqueue. The guest never runs while qedsim uses the queue, so it
/// needs no memory barriers.
class Virtqueue {
 public:
  /// The buffers that the guest has offered together.
  struct Chain {
    u16 head;
    std::vector<u8> request;  ///< The contents of all the buffers that the device may read.
    ByteSpan response;        ///< The buffer that it may write, if there is one.
  };

  explicit Virtqueue(const GuestMemory& memory) : memory_(memory) {}

  void set_size(u32 entries) { entries_ = entries; }
  void place(u64 descriptors, u64 available, u64 used);
  /// Tells the guest that it need not kick the device when it adds buffers.
  void decline_kicks();

  [[nodiscard]] bool has_chain() const;
  Chain take();
  void give_back(const Chain& chain, std::size_t bytes_written);

 private:
  const GuestMemory& memory_;
  u32 entries_ = 0;
  ByteSpan descriptors_;
  ByteSpan available_;
  ByteSpan used_;
  u16 taken_ = 0;
  u16 given_back_ = 0;
};

}  // namespace qedsim::uml
