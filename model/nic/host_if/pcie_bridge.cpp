#include "model/nic/host_if/pcie_bridge.h"

#include "hal/hsi/registers.h"

namespace qedsim::nic {

PcieBridge::PcieBridge(const sc_core::sc_module_name& name, const PcieLink& link, Pcie& pcie,
                       tlm::tlm_initiator_socket<>& dma,
                       sc_core::sc_port<InterruptTarget>& interrupts, DmaTarget target)
    : sc_module(name),
      link_(link),
      pcie_(pcie),
      dma_(dma),
      interrupts_(interrupts),
      target_(target) {
  if (target == DmaTarget::kOnAgenda) return;
  SC_THREAD(run);
  sensitive << front_arrives_;
  dont_initialize();
}

void PcieBridge::forward(Burst burst, Time arrival) {
  in_flight_.push({arrival, std::move(burst)});
  if (in_flight_.size() > 1) return;
  target_ == DmaTarget::kOnAgenda ? ring_at(arrival) : agenda::notify_at(front_arrives_, arrival);
}

void PcieBridge::run() {
  while (true) {
    while (!in_flight_.empty() && in_flight_.front().arrival <= systemc_now()) {
      execute(in_flight_.pop().burst);
    }
    if (!in_flight_.empty()) agenda::notify_at(front_arrives_, in_flight_.front().arrival);
    wait();
  }
}

Time PcieBridge::ring(Time /*now*/) {
  execute(in_flight_.pop().burst);
  return in_flight_.empty() ? kForever : in_flight_.front().arrival;
}

void PcieBridge::execute(const Burst& burst) {
  if (burst.kind == DmaKind::kInterrupt) return interrupts_->raise(static_cast<u16>(burst.address));

  const bool is_read = burst.kind == DmaKind::kRead;
  payload_.set_command(is_read ? tlm::TLM_READ_COMMAND : tlm::TLM_WRITE_COMMAND);
  payload_.set_address(burst.address);
  payload_.set_data_ptr(burst.data.bytes().subspan(burst.offset, burst.length).data());
  payload_.set_data_length(burst.length);
  payload_.set_streaming_width(burst.length);
  payload_.set_dmi_allowed(false);
  payload_.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
  sc_core::sc_time delay;
  dma_->b_transport(payload_, delay);

  // A write is posted: it has no completion.
  if (!is_read) return;
  pcie_.completions.deliver({burst.address, burst.length, burst.tag, payload_.is_response_ok()},
                            agenda::now() + from_systemc(delay) + *link_.latency);
}

void PcieBridge::b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  const u64 offset = payload.get_address();
  const u32 size = payload.get_data_length();
  MmioWrite write{static_cast<u32>(offset), size};
  if (offset >= hsi::kBarSpaceBytes) {
    return payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
  }
  if (size == 0 || size > write.bytes.size()) {
    return payload.set_response_status(tlm::TLM_BURST_ERROR_RESPONSE);
  }
  if (payload.get_byte_enable_ptr() != nullptr) {
    return payload.set_response_status(tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
  }

  if (payload.is_write()) {
    std::copy_n(payload.get_data_ptr(), size, write.bytes.begin());
    pcie_.host_writes.deliver(write, agenda::now() + from_systemc(delay) + *link_.latency);
  } else if (payload.is_read()) {
    std::copy_n(encode(hsi::Word{read_register(offset, size)}).begin(), size,
                payload.get_data_ptr());
    delay += to_systemc(2 * *link_.latency);
  }
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
}

tlm::tlm_sync_enum PcieBridge::nb_transport_fw(tlm::tlm_generic_payload& payload,
                                               tlm::tlm_phase& /*phase*/, sc_core::sc_time& delay) {
  b_transport(payload, delay);
  return tlm::TLM_COMPLETED;
}

/// The readable registers are constant, so they can be answered without entering the domain.
u32 PcieBridge::read_register(u64 offset, u32 size) const {
  if (hsi::reg::kIdentity.index_of(offset, size))
    return is_iwarp_ ? hsi::kIwarpIdentityValue : hsi::kIdentityValue;
  if (hsi::reg::kPortMbps.index_of(offset, size)) {
    return static_cast<u32>(port_rate_.bits_per_second / 1'000'000);
  }
  return 0;
}

}  // namespace qedsim::nic
