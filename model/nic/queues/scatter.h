#pragma once

#include "model/nic/queues/payload_port.h"

namespace qedsim::nic {

/// Writes received payload to host memory, and holds back what follows it. A completion goes on
/// when the writes before it have left, since PCIe keeps them in order. A packet goes on when they
/// have landed, so an ACK means that the data is there.
///
/// An atomic is a read and then a write. Nothing is admitted between the two.
class Scatter : public Block {
 public:
  using Block::Block;

  std::array<Input<WorkPtr>, 2> in{{{this, "in_responder"}, {this, "in_requester"}}};
  Output<WorkPtr> out{this};
  Output<Completion> completions{this};
  Output<platform::Incident> incidents{this};
  Output<u64> originals{this};
  Output<Placed> placed{this};
  PayloadPort payload{this};

 private:
  static constexpr u32 kDepth = 64;

  void step(Cycle now) override;
  void end_transfer(const TransferDone& done);
  void finish_atomic();
  void admit();
  void retire();

  Ring<WorkInTransfer> queue_;
  u32 retired_ = 0;     ///< A transfer's tag is the number of its work.
  Buffer atomic_word_;  ///< Not null while the newest work is an atomic that has yet to write.
  u32 favoured_input_ = 0;
  Cycle landed_at_ = 0;
  FailedHalves failed_;

  Counter payload_bytes_{this, "payload_bytes", "Payload written to host memory"};
};

}  // namespace qedsim::nic
