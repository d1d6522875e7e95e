// The code that RoCE and iWARP QPs share. On the device a QP has two halves: the responder, which
// serves the receive queue, and the requester, which serves the send queue.
#pragma once

#include "firmware/ecore/resources.h"

namespace qedsim::ecore {

using Attributes = ecore_rdma_modify_qp_in_params;

/// The value is an index into `half_exists`, and the offset of the half's icid from the QP's.
enum Half : u16 { kResponder, kRequester };

// iwarp_queue_pairs.cpp
Status create_iwarp_qp(Resources& resources, ecore_rdma_qp& qp,
                       ecore_rdma_create_qp_out_params& out);
Status modify_iwarp_qp(Resources& resources, ecore_rdma_qp& qp, Attributes wanted);
/// Resets the QP's connection, if it has one, and destroys the QP on the device.
Status remove_iwarp_qp(Resources& resources, ecore_rdma_qp& qp);

}  // namespace qedsim::ecore
