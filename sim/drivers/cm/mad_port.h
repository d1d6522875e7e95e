#pragma once

#include "sim/drivers/cm/ib_cm.h"
#include "sim/drivers/verbs/datagram_qp.h"
#include "sim/drivers/verbs/memory_region.h"

namespace qedsim::cm {

/// Sends and receives management datagrams (MADs) on QP1, and owns the receive buffers.
class MadPort {
 public:
  using Receiver = std::function<void(const IbCm::Peer& from, ByteView payload)>;

  explicit MadPort(verbs::Device& device);

  void send(const IbCm::Peer& to, ByteView mad);
  /// Passes each received payload to `receiver` until the run ends. A payload that is too long for
  /// a MAD is passed as an empty one.
  void receive_all(const Receiver& receiver);

 private:
  static constexpr u32 kBuffers = 1024;
  static constexpr u32 kBufferBytes = verbs::DatagramQp::kGrhBytes + wire::kMadBytes;

  void post(u64 buffer);

  verbs::UserContext user_;
  verbs::ProtectionDomain domain_{user_};
  std::unique_ptr<platform::DmaMemory> memory_;
  verbs::MemoryRegion region_{domain_, *memory_};
  verbs::CompletionQueue cq_{user_, kBuffers};
  verbs::DatagramQp qp_;
};

}  // namespace qedsim::cm
