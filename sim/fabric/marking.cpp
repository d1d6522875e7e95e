#include "sim/fabric/marking.h"

namespace qedsim::sim {
namespace {

// The HPCC ns-3 model's thresholds: 400 KB and 1600 KB at 100 Gb/s, in proportion to the rate.
constexpr double kKminAt100Gbps = 400'000;
constexpr double kKmaxOverKmin = 4;
/// The DCQCN paper's kmin. A slow port's threshold still holds a few frames.
constexpr double kLeastKmin = 5'000;

double ratio(BitRate rate, BitRate reference) {
  return static_cast<double>(rate.bits_per_second) / static_cast<double>(reference.bits_per_second);
}

}  // namespace

double highest_useful_kmin(const SwitchParams& params) {
  const double share = *params.pfc ? *params.pause_threshold : *params.drop_threshold;
  return *params.buffer * share / (1 + share) / 2;
}

MarkingThresholds marking_thresholds(const SwitchParams& params, BitRate port_rate) {
  const EcnParams& ecn = params.ecn;
  const bool has_reference = ecn.reference_rate.has_value();
  const double scale = has_reference ? ratio(port_rate, *ecn.reference_rate) : 1;
  const double kmin = *ecn.kmin * scale;
  const double kmax = *ecn.kmax * scale;
  if (ecn.kmin.has_value()) return {kmin, ecn.kmax.has_value() ? kmax : kmin * kKmaxOverKmin};
  if (ecn.kmax.has_value()) return {kmax / kKmaxOverKmin, kmax};

  const double scaled = kKminAt100Gbps * (has_reference ? scale : ratio(port_rate, 100_gbps));
  const double usual = std::min(std::max(scaled, kLeastKmin), highest_useful_kmin(params));
  return {usual, usual * kKmaxOverKmin};
}

}  // namespace qedsim::sim
