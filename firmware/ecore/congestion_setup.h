// Converts between the API's `ecore_roce_dcqcn_params` and the firmware's congestion settings.
#pragma once

#include "firmware/ecore/ecore_rdma_api.h"
#include "hal/hsi/limiter_data.h"

namespace qedsim::ecore {

struct CongestionSetup {
  /// The minimum time between a QP's CNPs. Empty if the notification point is disabled.
  std::optional<u32> cnp_interval_us;
  /// The settings of the rate limiters. Empty if the reaction point is disabled.
  std::optional<hsi::LimiterData> limiters;
};

/// Returns nothing if a value is outside the API's range.
std::optional<CongestionSetup> setup_of(const ecore_roce_dcqcn_params& params);

/// Returns nothing if the API's fields cannot represent `setup` exactly.
std::optional<ecore_roce_dcqcn_params> api_params_for(const CongestionSetup& setup);

}  // namespace qedsim::ecore
