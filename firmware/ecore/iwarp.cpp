// The iWARP functions of the API.
#include "firmware/ecore/hwfn.h"

namespace qedsim::ecore {
namespace {

/// Runs `call` on the function's endpoints and returns its status. Fails without running it if the
/// function is not started, `has_arguments` is false, or the NIC is not iWARP.
template <class Call>
Status with_endpoints(void* rdma_cxt, bool has_arguments, const Call& call) {
  const Resources* resources = resources_of(rdma_cxt);
  if (resources == nullptr || !has_arguments) return ECORE_INVAL;
  return resources->iwarp ? call(*resources->iwarp) : ECORE_NOTIMPL;
}

bool is_qp_of(void* rdma_cxt, const ecore_rdma_qp* qp) {
  const Resources* resources = resources_of(rdma_cxt);
  return resources != nullptr && resources->qps.contains(qp);
}

}  // namespace
}  // namespace qedsim::ecore

using namespace qedsim;
using namespace qedsim::ecore;

Status ecore_iwarp_connect(void* rdma_cxt, ecore_iwarp_connect_in* iparams,
                           ecore_iwarp_connect_out* oparams) {
  const bool has_arguments =
      iparams != nullptr && oparams != nullptr && is_qp_of(rdma_cxt, iparams->qp);
  return with_endpoints(rdma_cxt, has_arguments, [&](IwarpEndpoints& endpoints) {
    u32 number = 0;
    const Status status = endpoints.connect(*iparams, number);
    if (status == ECORE_SUCCESS) oparams->ep_context = handle_of(number);
    return status;
  });
}

Status ecore_iwarp_create_listen(void* rdma_cxt, ecore_iwarp_listen_in* iparams,
                                 ecore_iwarp_listen_out* oparams) {
  const bool has_arguments = iparams != nullptr && oparams != nullptr;
  return with_endpoints(rdma_cxt, has_arguments, [&](IwarpEndpoints& endpoints) {
    u32 number = 0;
    const Status status = endpoints.listen(*iparams, number);
    if (status == ECORE_SUCCESS) oparams->handle = handle_of(number);
    return status;
  });
}

Status ecore_iwarp_destroy_listen(void* rdma_cxt, void* handle) {
  return with_endpoints(rdma_cxt, true, [&](IwarpEndpoints& endpoints) {
    return endpoints.stop_listening(number_in(handle));
  });
}

Status ecore_iwarp_accept(void* rdma_cxt, ecore_iwarp_accept_in* iparams) {
  const bool has_arguments = iparams != nullptr && is_qp_of(rdma_cxt, iparams->qp);
  return with_endpoints(rdma_cxt, has_arguments, [&](IwarpEndpoints& endpoints) {
    return endpoints.accept(number_in(iparams->ep_context), *iparams);
  });
}

Status ecore_iwarp_reject(void* rdma_cxt, ecore_iwarp_reject_in* iparams) {
  return with_endpoints(rdma_cxt, iparams != nullptr, [&](IwarpEndpoints& endpoints) {
    return endpoints.reject(number_in(iparams->ep_context), *iparams);
  });
}

Status ecore_iwarp_send_rtr(void* rdma_cxt, ecore_iwarp_send_rtr_in* iparams) {
  return with_endpoints(rdma_cxt, iparams != nullptr, [&](IwarpEndpoints& endpoints) {
    return endpoints.send_rtr(number_in(iparams->ep_context));
  });
}

Status ecore_iwarp_tcp_abort(void* rdma_cxt, ecore_iwarp_tcp_abort_in* iparams) {
  return with_endpoints(rdma_cxt, iparams != nullptr, [&](IwarpEndpoints& endpoints) {
    return endpoints.abort(number_in(iparams->ep_context));
  });
}
