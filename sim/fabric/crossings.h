#pragma once

#include <deque>

#include "hal/platform/ethernet.h"
#include "sim/ranks/border.h"

namespace qedsim::sim {

/// The strands that lead from one rank to another. A strand is known by its index in the fabric.
class Crossings {
 public:
  Crossings(Border& border, std::size_t strands);

  /// Returns a stand-in for the port at the strand's far end, which is on the rank of `node`.
  platform::EthernetPort& exit_to(u32 node, u32 strand);
  /// Passes what the strand brings from another rank to `port`.
  void enter_at(platform::EthernetPort& port, u32 strand) { entrances_[strand] = &port; }

 private:
  struct FrameArrives {
    static constexpr Topic kTopic = Topic::kFrame;
    Time due;
    u32 strand;
  };

  struct CarrierChanges {
    static constexpr Topic kTopic = Topic::kCarrier;
    Time due;
    u32 strand;
    bool up;
  };

  struct Exit final : platform::EthernetPort {
    Exit(Border& to_ranks, u32 far_node, u32 index)
        : border(to_ranks), node(far_node), strand(index) {}

    void plug(platform::Cable& /*outgoing*/) override {}
    void receive(wire::Frame frame, Time arrival) override {
      border.send(node, FrameArrives{arrival, strand}, frame.bytes());
    }
    void set_carrier(bool up, Time arrival) override {
      border.send(node, CarrierChanges{arrival, strand, up});
    }

    Border& border;
    u32 node;
    u32 strand;
  };

  Border& border_;
  std::deque<Exit> exits_;
  std::vector<platform::EthernetPort*> entrances_;  ///< By strand.
};

}  // namespace qedsim::sim
