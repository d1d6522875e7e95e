#pragma once

#include <tlm_utils/passthrough_target_socket.h>
#include <tlm_utils/simple_initiator_socket.h>

#include <list>

#include "model/nic/nic.h"
#include "sim/host/bus_watch.h"

namespace qedsim::sim {

/// Connects one NIC to its host. It serves the NIC's DMA from host memory, delivers MSI-X
/// interrupts to their handlers, and carries the CPU's accesses to the BARs.
class RootComplex final : public sc_core::sc_module,
                          public Component,
                          public platform::PciFunction,
                          public nic::InterruptTarget,
                          private BusListener {
 public:
  RootComplex(const sc_core::sc_module_name& name, Component* host, platform::Cpu& cpu,
              HostMemory& memory, Time memory_latency, nic::Nic& nic);

  void write(u64 offset, ByteView bytes) override;
  u32 read(u64 offset) override;
  void on_interrupt(u16 vector, std::function<void()> handler) override;
  void raise(u16 vector) override;

  BusWatch& bus() { return bus_; }

 private:
  struct Read {
    tlm::tlm_generic_payload payload;
    Bytes<kSizeOf<hsi::Word>> bytes{};
    bool is_answered = false;
    platform::WaitQueue answered;
  };

  [[nodiscard]] bool watches_dma() const override { return false; }
  void ramrod_posted(const hsi::Ramrod& ramrod, ByteView data) override;
  void serve_dma(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  /// Returns the access's delay if it is complete, and nothing if the NIC will answer it later.
  std::optional<Time> access_bars(tlm::tlm_generic_payload& payload, u64 offset, ByteSpan bytes);
  tlm::tlm_sync_enum end_read(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                              sc_core::sc_time& delay);

  platform::Cpu& cpu_;
  HostMemory& memory_;
  sc_core::sc_time memory_latency_;
  BusWatch bus_{memory_};
  tlm_utils::passthrough_target_socket<RootComplex> dma_{"dma"};
  tlm_utils::simple_initiator_socket<RootComplex> bars_{"bars"};
  std::list<Read> reads_;
  std::map<u16, std::function<void()>> handlers_;

  Counter dma_faults_{this, "dma_faults", "DMA accesses to unmapped addresses; each fails the run"};
  Counter interrupts_{this, "interrupts", "MSI-X messages received"};
};

}  // namespace qedsim::sim
