#include "model/nic/params.h"

namespace qedsim::nic {
namespace {

/// Calls `row` with each key that differs from a qed's, and its defaults for `200g` and `400g`.
void list_model_defaults(auto& nic, auto&& row) {
  // The data path keeps a qed's margin over the link, which small frames need.
  row(nic.clock, 750_mhz, 750_mhz);
  row(nic.data_path, 64U, 128U);
  // These count cycles, and last as long as a qed's.
  row(nic.tx_mac.latency, 60U, 60U);
  row(nic.rx_mac.latency, 60U, 60U);
  row(nic.rate_limiter.catch_up, 750U, 750U);

  row(nic.pcie.gen, 4U, 5U);
  // A DMA read takes as long as ever, so more must be in flight.
  row(nic.pcie.tags, 256U, 512U);
  row(nic.dma.transfers, 128U, 256U);
  row(nic.scheduler.window, u32{64_KiB}, u32{128_KiB});
  row(nic.pbl_walker.misses, 16U, 32U);
  row(nic.pbl_walker.queue, 128U, 256U);
  // PFC's headroom grows with the rate.
  row(nic.rx_mac.buffer, u32{1_MiB}, u32{2_MiB});
  // iWARP's window covers the same round trip.
  row(nic.tcp_offload.receive_window, u32{400_KiB}, u32{800_KiB});
}

}  // namespace

void NicParams::validate() const {
  if (*rate_limiter.max_rate <= port_rate()) return;
  rate_limiter.max_rate.refuse(fmt::format(
      "is above the {} of this NIC's port; nic.model has faster ones", format_rate(port_rate())));
}

void NicParams::apply_model() {
  list_model_defaults(*this, [&](auto& key, auto for_200g, auto for_400g) {
    if (*model != Model::kQed) key.set_default(*model == Model::k200g ? for_200g : for_400g);
  });
  rate_limiter.max_rate.set_default(port_rate());
}

std::vector<const ParamBase*> NicParams::keys_of_models() const {
  std::vector<const ParamBase*> keys{&rate_limiter.max_rate};
  list_model_defaults(*this, [&](const ParamBase& key, auto, auto) { keys.push_back(&key); });
  return keys;
}

BitRate NicParams::nominal_rate() const {
  switch (*model) {
    case Model::k200g: return 200_gbps;
    case Model::k400g: return 400_gbps;
    case Model::kQed: break;
  }
  return kQedPort;
}

BitRate NicParams::port_rate() const {
  const u64 most = std::min(clock->hertz * *data_path * 8, kFastestPort.bits_per_second);
  u64 rate = nominal_rate().bits_per_second;
  while (2 * rate <= most) rate *= 2;
  return {rate};
}

}  // namespace qedsim::nic
