#include "sim/workloads/flows/arrivals.h"

#include <cmath>

#include "hal/base/random.h"

namespace qedsim::sim {

u64 parse_flow_size(std::string_view word) {
  const u64 bytes = parse_size(word);
  if (bytes > SizeDistribution::kMaxFlowBytes) throw InputError("a flow is at most 256TiB");
  return bytes;
}

Time start_after(double nanoseconds) {
  constexpr Time kLatest = 24h;
  if (nanoseconds > to_nanoseconds(kLatest)) throw InputError("a flow starts within 24 hours");
  return std::llround(nanoseconds) * 1ns;
}

double OfferedLoad::mean_gap(const Plan& plan, u32 sender) const {
  const auto link_rate = static_cast<double>(plan.fabric->link_of(sender).rate.bits_per_second);
  return sizes.mean() * BitRate::kBitPicosecondsPerByte / (load * link_rate);
}

std::vector<Arrival> draw_arrivals(const OfferedLoad& offer, const Plan& plan,
                                   const std::string& workload) {
  std::vector<Arrival> arrivals;
  for (const u32 sender : offer.senders) {
    std::vector<u32> receivers = offer.receivers;
    std::erase(receivers, sender);
    Random random(plan.seed, workload + ".arrivals." + plan.fabric->name(sender));
    const double mean_gap = offer.mean_gap(plan, sender);
    const auto gap = [&] { return -std::log(1 - random.fraction()) * mean_gap; };
    const auto end = static_cast<double>(offer.duration.count());

    double time = gap();
    while (time < end) {
      const u32 receiver = receivers[random.below(receivers.size())];
      // Whole nanoseconds hide the last bit of the logarithm, which may differ between machines.
      arrivals.push_back({{sender, receiver},
                          offer.priority,
                          offer.sizes.size_at(random.fraction()),
                          static_cast<i64>(time / 1000) * 1ns});
      time += gap();
    }
  }
  return arrivals;
}

}  // namespace qedsim::sim
