#pragma once

#include <memory>

#include "hal/base/object_aliases.h"
#include "hal/platform/ethernet.h"
#include "hal/platform/milestones.h"
#include "hal/platform/storm.h"
#include "model/nic/host_if/pcie_bridge.h"

namespace qedsim::nic {

struct NicParams;

/// The whole NIC. Its edge is two TLM-2.0 sockets, an interrupt port and an Ethernet port.
/// Bad input on any of them gives an error status, an event or a counted drop, and never a crash.
class Nic : public ClockDomain,
            public platform::EthernetPort,
            public platform::QpNumbers,
            public ObjectAliases {
 public:
  /// `params` and `firmware` must outlive it.
  Nic(const sc_core::sc_module_name& name, Component* parent, const NicParams& params,
      platform::StormFirmware& firmware, const KernelOptions& options = {},
      DmaTarget target = DmaTarget::kAny);
  ~Nic() override;

  /// The BARs and configuration space, laid out as in `hal/hsi/registers.h`.
  tlm::tlm_target_socket<> bars{"bars"};
  tlm::tlm_initiator_socket<> dma{"dma_socket"};
  sc_core::sc_port<InterruptTarget> interrupts{"interrupts"};

  void plug(platform::Cable& outgoing) override;
  void receive(wire::Frame frame, Time arrival) override;
  void set_carrier(bool up, Time arrival) override;

  /// The data word that the host has put in the MSI-X table for this vector.
  [[nodiscard]] u32 message_data(u16 vector) const;

  void tap(platform::FrameTap& tap);
  void observe(platform::MilestoneObserver& observer);

  [[nodiscard]] u32 qp_number_of(u16 icid) const override;
  [[nodiscard]] u32 qp_number_of(platform::StreamId stream) const override;
  [[nodiscard]] std::optional<u32> qp_number_of(const wire::TcpPath& path) const override;
  [[nodiscard]] std::string alias_of(ObjectId object) const override;

 private:
  struct Blocks;
  struct RoceBlocks;
  struct IwarpBlocks;
  std::unique_ptr<Blocks> blocks_;
};

}  // namespace qedsim::nic
