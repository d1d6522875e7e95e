#pragma once

#include <tlm>

#include "model/nic/host_if/pci_config.h"
#include "model/nic/host_if/pcie.h"

namespace qedsim::nic {

class InterruptTarget : public virtual sc_core::sc_interface {
 public:
  /// An MSI-X message has reached the host, after all DMA writes that were sent before it.
  virtual void raise(u16 vector) = 0;
};

/// What is bound to the DMA socket and to the interrupts.
enum class DmaTarget : u8 {
  kAny,       ///< The target is called from a thread, at exact SystemC time, and may wait.
  kOnAgenda,  ///< The target never waits, and reads the time from `agenda::now`. This is faster.
};

/// Joins the NIC's blocks, which run ahead, to its TLM sockets, which are only ever called at
/// the exact time. The link's latency lies between the two.
///
/// A read of BAR 0 goes to the blocks and back. The blocking transport waits for it, and the
/// non-blocking transport answers it on the backward path. Every other access completes at once.
class PcieBridge : public sc_core::sc_module,
                   public PcieUpstream,
                   public tlm::tlm_fw_transport_if<>,
                   public tlm::tlm_bw_transport_if<>,
                   private Alarm {
 public:
  struct Sockets {
    tlm::tlm_target_socket<>& bars;
    tlm::tlm_initiator_socket<>& dma;
    sc_core::sc_port<InterruptTarget>& interrupts;
  };

  PcieBridge(const sc_core::sc_module_name& name, const PcieLink& link, Pcie& pcie, Sockets sockets,
             DmaTarget target, bool is_iwarp);

  [[nodiscard]] const PciConfig& config() const { return config_; }

  void forward(Burst&& burst, Time arrival) override;
  void complete_read(u32 value, Time arrival) override;

  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) override;
  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;

  // Registers have side effects, so there is no direct or debug access. The NIC starts only
  // blocking transactions, and keeps no direct pointers.
  bool get_direct_mem_ptr(tlm::tlm_generic_payload&, tlm::tlm_dmi&) override { return false; }
  unsigned transport_dbg(tlm::tlm_generic_payload&) override { return 0; }
  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload&, tlm::tlm_phase&,
                                     sc_core::sc_time&) override {
    return tlm::TLM_COMPLETED;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64, sc_dt::uint64) override {}

 private:
  struct InFlight {
    Time arrival;
    Burst burst;
    std::optional<u32> read_data;  ///< If set, this is the completion of a read and no burst.
  };

  struct HostRead {
    tlm::tlm_generic_payload* payload;
    sc_core::sc_event* done;  ///< Null for the non-blocking transport.
  };

  SC_HAS_PROCESS(PcieBridge);
  void run();
  Time ring(Time now) override;
  void enqueue(InFlight&& item);
  void expect(Time arrival);
  void execute(const InFlight& item);
  void end_read(u32 value);
  tlm::tlm_sync_enum start_access(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  void configure(const HostAccess& write, Time arrival);

  const PcieLink& link_;
  Pcie& pcie_;
  Sockets sockets_;
  DmaTarget target_;
  Ring<InFlight> in_flight_;
  tlm::tlm_generic_payload payload_;
  PciConfig config_;
  Ring<HostRead> host_reads_;
  sc_core::sc_event front_arrives_;
};

}  // namespace qedsim::nic
