// What this ecore offers beyond the vendor's API. A driver that is meant for real hardware too
// must not use it.
#pragma once

#include "firmware/ecore/congestion_setup.h"
#include "firmware/ecore/resources.h"

namespace qedsim::ecore {

struct StartExtensions {
  /// Replaces `roce.dcqcn_params`, for algorithms and values that its fields cannot represent.
  std::optional<CongestionSetup> congestion;
  /// If true, each QP's ECN bits come from its traffic class. If false, enabling the reaction point
  /// makes every RoCEv2 QP ECN-capable.
  bool driver_chooses_ecn = false;
};

/// `ecore_rdma_start` with extensions. With default `extensions` the two calls are the same.
Status start_extended(void* p_hwfn, ecore_rdma_start_in_params* params,
                      const StartExtensions& extensions);

/// Chooses what the QP adds to RoCE from its next move to RTR on. The peer must choose the same.
Status set_qp_extensions(void* rdma_cxt, ecore_rdma_qp* qp, wire::Extensions extensions);

}  // namespace qedsim::ecore
