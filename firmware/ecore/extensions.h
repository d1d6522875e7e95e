// What this ecore offers beyond the vendor's API. A driver that is meant for real hardware too
// must not use it.
#pragma once

#include "firmware/ecore/congestion_setup.h"
#include "firmware/ecore/resources.h"

namespace qedsim::ecore {

struct StartExtensions {
  /// Takes the place of `roce.dcqcn_params`, for algorithms and values that those cannot hold.
  std::optional<CongestionSetup> congestion;
  /// Leaves the ECN bits of each QP as its traffic class has them. Otherwise a reaction point makes
  /// every RoCEv2 QP ECN-capable.
  bool driver_chooses_ecn = false;
};

/// Like `ecore_rdma_start`, which is this call with no extension.
Status start_extended(void* p_hwfn, ecore_rdma_start_in_params* params,
                      const StartExtensions& extensions);

}  // namespace qedsim::ecore
