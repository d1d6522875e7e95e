#include "sim/output/report/load_probe.h"

namespace qedsim::sim {
namespace {

double gbps_of(BitRate rate) { return static_cast<double>(rate.bits_per_second) / 1e9; }

bool has_backlog(const Block& block, Time now) {
  // A short wait is not a backlog, since a new token may be queued behind a few others.
  const Time minimum_wait = block.clock().time_of(4);
  return std::ranges::any_of(block.waiting_tokens(),
                             [&](const auto& input) { return input.second + minimum_wait < now; });
}

}  // namespace

LoadProbe::LoadProbe(const Host& host, const Adapter& adapter, BitRate link)
    : nic_(adapter.nic), path_(nic_.path()), link_gbps_(gbps_of(link)) {
  const double wire_byte = 8 / link_gbps_;
  for (const auto& [metric, mac] :
       {std::pair(load::kLinkOut, "tx_mac"), {load::kLinkIn, "rx_mac"}}) {
    meters_.push_back({metric,
                       {{counter(mac, "bytes"), wire_byte},
                        {counter(mac, "frames"), wire::kFramingBytes * wire_byte}}});
  }
  const double pcie_byte = 8 / gbps_of(host.params().nic.pcie.rate());
  meters_.push_back({load::kPcieUp, {{counter("pcie", "upstream_bytes"), pcie_byte}}});
  meters_.push_back({load::kPcieDown, {{counter("pcie", "downstream_bytes"), pcie_byte}}});
  if (adapter.device) {
    // Estimate posting time from NIC counters. The driver's own counter is not on this domain's
    // time.
    const verbs::CpuCosts& cpu = host.params().cpu;
    meters_.push_back(
        {load::kPosting,
         {{counter("wqe_fetch", "wqes"), to_nanoseconds(*cpu.batched_post)},
          {counter("requester", "pushed_wqes"), to_nanoseconds(*cpu.batched_post)},
          {counter("doorbell", "sq"), to_nanoseconds(*cpu.post - *cpu.batched_post)}}});
  }
  for (const Component* part : nic_.parts()) {
    if (const auto* scheduler = dynamic_cast<const nic::Scheduler*>(part)) scheduler_ = scheduler;
    if (const auto* limiters = dynamic_cast<const nic::RateLimiter*>(part)) limiters_ = limiters;
    if (const auto* pacer = dynamic_cast<const nic::Pacer*>(part)) pacer_ = pacer;
    if (const auto* block = dynamic_cast<const Block*>(part)) {
      blocks_.emplace_back(block, dynamic_cast<const nic::Cache*>(part));
    }
  }
}

void LoadProbe::sample(Time now, Time interval, std::vector<SeriesRow>& rows) {
  if (is_throttled()) rows.push_back({path_, load::kPacing, 1});
  for (Meter& meter : meters_) {
    const double busy = meter.growth();
    if (busy != 0) rows.push_back({path_, meter.metric, busy / to_nanoseconds(interval)});
  }
  for (const auto& [block, cache] : blocks_) {
    if (cache != nullptr && cache->is_held_up())
      rows.push_back({block->path(), load::kCacheMiss, 1});
    if (has_backlog(*block, now)) rows.push_back({block->path(), load::kBacklog, 1});
  }
}

/// A limiter at the link's rate, which firmware rounds, only does what the link would do.
bool LoadProbe::is_throttled() const {
  if (pacer_ != nullptr && pacer_->holds_a_qp_back()) return true;
  return std::ranges::any_of(scheduler_->awaited_limiters(), [&](u8 index) {
    return gbps_of(limiters_->rate_of(index)) < 0.99 * link_gbps_;
  });
}

const Counter* LoadProbe::counter(std::string_view block, std::string_view name) const {
  const Component* part = *std::ranges::find(nic_.parts(), block, &Component::label);
  return *std::ranges::find(part->counters(), name, &Counter::name);
}

double LoadProbe::Meter::growth() {
  double total = 0;
  for (const auto& [counter, weight] : nanoseconds_each) {
    total += static_cast<double>(**counter) * weight;
  }
  return total - std::exchange(reading, total);
}

}  // namespace qedsim::sim
