#include "model/nic/host_if/pcie_bridge.h"

#include "hal/hsi/registers.h"

namespace qedsim::nic {

namespace {

void answer(tlm::tlm_generic_payload& read, u32 value) {
  std::copy_n(encode(hsi::Word{value}).begin(), read.get_data_length(), read.get_data_ptr());
}

tlm::tlm_response_status status_of(const tlm::tlm_generic_payload& access) {
  const u32 size = access.get_data_length();
  if (access.get_address() >= hsi::kBarSpaceBytes) return tlm::TLM_ADDRESS_ERROR_RESPONSE;
  if (size == 0 || size > sizeof(u64)) return tlm::TLM_BURST_ERROR_RESPONSE;
  if (access.get_byte_enable_ptr() != nullptr) return tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
  return tlm::TLM_OK_RESPONSE;
}

}  // namespace

PcieBridge::PcieBridge(const sc_core::sc_module_name& name, const PcieLink& link, Pcie& pcie,
                       Sockets sockets, DmaTarget target, bool is_iwarp)
    : sc_module(name),
      link_(link),
      pcie_(pcie),
      sockets_(sockets),
      target_(target),
      config_(link, is_iwarp) {
  if (target == DmaTarget::kOnAgenda) return;
  SC_THREAD(run);
  sensitive << front_arrives_;
  dont_initialize();
}

void PcieBridge::forward(Burst&& burst, Time arrival) { enqueue({arrival, std::move(burst)}); }

void PcieBridge::complete_read(u32 value, Time arrival) { enqueue({arrival, {}, value}); }

[[gnu::always_inline]] inline void PcieBridge::enqueue(InFlight&& item) {
  if (in_flight_.empty()) expect(item.arrival);
  in_flight_.extend() = std::move(item);
}

[[gnu::noinline]] void PcieBridge::expect(Time arrival) {
  target_ == DmaTarget::kOnAgenda ? ring_at(arrival) : agenda::notify_at(front_arrives_, arrival);
}

void PcieBridge::run() {
  while (true) {
    while (!in_flight_.empty() && in_flight_.front().arrival <= systemc_now()) {
      execute(in_flight_.pop());
    }
    if (!in_flight_.empty()) agenda::notify_at(front_arrives_, in_flight_.front().arrival);
    wait();
  }
}

Time PcieBridge::ring(Time /*now*/) {
  // The target does not wait, so the NIC adds nothing meanwhile, and the item can stay in place.
  execute(in_flight_.front());
  in_flight_.front().burst.data = {};
  in_flight_.drop_front();
  return in_flight_.empty() ? kForever : in_flight_.front().arrival;
}

[[gnu::always_inline]] inline void PcieBridge::execute(const InFlight& item) {
  if (item.read_data) return end_read(*item.read_data);
  const Burst& burst = item.burst;
  if (burst.kind == DmaKind::kInterrupt) {
    const auto vector = static_cast<u16>(burst.address);
    if (config_.is_bus_master() && config_.admit(vector)) sockets_.interrupts->raise(vector);
    return;
  }

  const bool is_read = burst.kind == DmaKind::kRead;
  payload_.set_command(is_read ? tlm::TLM_READ_COMMAND : tlm::TLM_WRITE_COMMAND);
  payload_.set_address(burst.address);
  payload_.set_data_ptr(burst.data.bytes().subspan(burst.offset, burst.length).data());
  payload_.set_data_length(burst.length);
  payload_.set_streaming_width(burst.length);
  payload_.set_dmi_allowed(false);
  payload_.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
  sc_core::sc_time delay;
  if (config_.is_bus_master()) sockets_.dma->b_transport(payload_, delay);

  // A write is posted: it has no completion.
  if (!is_read) return;
  pcie_.completions.deliver({burst.address, burst.length, burst.tag, payload_.is_response_ok()},
                            agenda::now() + from_systemc(delay) + *link_.latency);
}

void PcieBridge::b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  if (start_access(payload, delay) == tlm::TLM_COMPLETED) return;
  sc_core::sc_event done;
  host_reads_.push({&payload, &done});
  wait(done);
  delay = sc_core::SC_ZERO_TIME;
}

tlm::tlm_sync_enum PcieBridge::nb_transport_fw(tlm::tlm_generic_payload& payload,
                                               tlm::tlm_phase& phase, sc_core::sc_time& delay) {
  if (phase != tlm::BEGIN_REQ) return tlm::TLM_COMPLETED;
  const tlm::tlm_sync_enum progress = start_access(payload, delay);
  if (progress == tlm::TLM_ACCEPTED) host_reads_.push({&payload, nullptr});
  return progress;
}

/// Returns `TLM_ACCEPTED` for a read that the blocks will answer.
tlm::tlm_sync_enum PcieBridge::start_access(tlm::tlm_generic_payload& payload,
                                            sc_core::sc_time& delay) {
  payload.set_response_status(status_of(payload));
  if (payload.is_response_error()) return tlm::TLM_COMPLETED;
  HostAccess access{static_cast<u32>(payload.get_address()), payload.get_data_length()};
  const bool is_config = PciConfig::contains(access.offset);
  const Time arrival = agenda::now() + from_systemc(delay) + *link_.latency;

  if (payload.is_write()) {
    std::copy_n(payload.get_data_ptr(), access.size, access.bytes.begin());
    if (is_config) {
      configure(access, arrival);
    } else if (config_.decodes_bars()) {
      pcie_.host_writes.deliver(access, arrival);
    }
  } else if (payload.is_read()) {
    if (access.offset < hsi::kRegisterBarBytes && config_.decodes_bars()) {
      access.kind = HostAccess::Kind::kRead;
      pcie_.host_writes.deliver(access, arrival);
      return tlm::TLM_ACCEPTED;
    }
    // As on any PCI bus, a read that nothing claims gives all ones.
    answer(payload, is_config ? config_.read(access.offset) : ~0U);
    delay += to_systemc(2 * *link_.latency);
  }
  return tlm::TLM_COMPLETED;
}

void PcieBridge::configure(const HostAccess& write, Time arrival) {
  if (config_.write(write.offset, ByteView(write.bytes).first(write.size))) {
    config_.reset();
    pcie_.host_writes.deliver({.kind = HostAccess::Kind::kReset}, arrival);
  }
  while (const std::optional<u16> vector = config_.take_unmasked())
    pcie_.host_writes.deliver({.offset = *vector, .kind = HostAccess::Kind::kUnmasked}, arrival);
}

void PcieBridge::end_read(u32 value) {
  const auto [payload, done] = host_reads_.pop();
  answer(*payload, value);
  if (done != nullptr) return agenda::notify_at(*done, agenda::now());
  tlm::tlm_phase phase = tlm::BEGIN_RESP;
  sc_core::sc_time delay;
  sockets_.bars->nb_transport_bw(*payload, phase, delay);
}

}  // namespace qedsim::nic
