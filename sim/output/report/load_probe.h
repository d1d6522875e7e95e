#pragma once

#include "model/nic/queues/scheduler.h"
#include "model/nic/roce/pacer.h"
#include "model/nic/state/cache.h"
#include "sim/host/host.h"
#include "sim/output/recorders/series_source.h"

namespace qedsim::sim {

/// The metrics of a LoadProbe. Each is a fraction of the time, from 0 to 1.
namespace load {

/// These metrics apply to a whole NIC, and give the utilisation of one resource.
inline constexpr std::string_view kLinkOut = "link_out";
inline constexpr std::string_view kLinkIn = "link_in";
inline constexpr std::string_view kPcieUp = "pcie_up";
inline constexpr std::string_view kPcieDown = "pcie_down";
inline constexpr std::string_view kPosting = "posting";
/// It is set while any QP of the NIC waits for its rate limiter or its congestion controller.
inline constexpr std::string_view kPacing = "pacing";
/// These metrics apply to one block. The first is set while the block's oldest request waits for a
/// cache miss, and the second while a token waits at one of its inputs.
inline constexpr std::string_view kCacheMiss = "missing";
inline constexpr std::string_view kBacklog = "backlog";

}  // namespace load

/// Samples the utilisation of the parts of one NIC.
class LoadProbe {
 public:
  LoadProbe(const Host& host, const Adapter& adapter, BitRate link);

  /// Appends the load metrics to the NIC's `rows`, for the `interval` that ends at `now`.
  void sample(Time now, Time interval, std::vector<SeriesRow>& rows);

 private:
  /// Measures busy time as a weighted sum of counters.
  struct Meter {
    std::string_view metric;
    std::vector<std::pair<const Counter*, double>> nanoseconds_each;
    double reading = 0;

    /// Returns the increase since the previous call.
    double growth();
  };

  [[nodiscard]] const Counter* counter(std::string_view block, std::string_view name) const;
  [[nodiscard]] bool is_throttled() const;

  const nic::Nic& nic_;
  std::string path_;
  const nic::Scheduler* scheduler_ = nullptr;
  const nic::RateLimiter* limiters_ = nullptr;
  const nic::Pacer* pacer_ = nullptr;
  double link_gbps_;
  std::vector<Meter> meters_;
  std::vector<std::pair<const Block*, const nic::Cache*>> blocks_;
};

}  // namespace qedsim::sim
