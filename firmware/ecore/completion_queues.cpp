// The API's calls for CQs, and for the CNQs on which the device lists CQs that have new CQEs.
#include "firmware/ecore/hwfn.h"

namespace qedsim::ecore {
namespace {

/// Whether the ring has a one-level PBL with 4 KiB pages. The vendor's firmware has no two-level
/// PBLs for CQs either, and the vendor's drivers leave the page size at 0.
template <class Params>
bool is_plain_cq_ring(const Params& params) {
  return !params.pbl_two_level &&
         (params.pbl_page_size_log == 0 || params.pbl_page_size_log == hsi::kRingPageShift);
}

}  // namespace
}  // namespace qedsim::ecore

using namespace qedsim;
using namespace qedsim::ecore;

Status ecore_rdma_create_cq(void* rdma_cxt, ecore_rdma_create_cq_in_params* params, u16* icid) {
  if (params == nullptr) return ECORE_INVAL;
  if (!is_plain_cq_ring(*params)) return ECORE_NOTIMPL;
  if (const Status status = acquire_id(rdma_cxt, &Resources::cqs, icid); status != ECORE_SUCCESS) {
    return status;
  }
  Resources& resources = *resources_of(rdma_cxt);
  const hsi::CreateCqData data{.handle = join_words(params->cq_handle_lo, params->cq_handle_hi),
                               .pbl_address = params->pbl_ptr,
                               .max_cqes = params->cq_size,
                               .pages = params->pbl_num_pages,
                               .dpi = params->dpi,
                               .cnq = params->cnq_id,
                               .interrupt_timeout_us = params->int_timeout};
  const Status status =
      resources.slow_path.call(hsi::RamrodId::kCreateCq, *icid, encode(data)).status;
  if (status != ECORE_SUCCESS) resources.cqs.release(*icid);
  return status;
}

Status ecore_rdma_resize_cq(void* rdma_cxt, ecore_rdma_resize_cq_in_params* in_params,
                            ecore_rdma_resize_cq_out_params* out_params) {
  Resources* resources = resources_of(rdma_cxt);
  if (resources == nullptr || in_params == nullptr || out_params == nullptr ||
      !resources->cqs.in_use(in_params->icid)) {
    return ECORE_INVAL;
  }
  if (!is_plain_cq_ring(*in_params)) return ECORE_NOTIMPL;
  const hsi::ResizeCqData data{.pages = in_params->pbl_num_pages,
                               .max_cqes = in_params->cq_size,
                               .pbl_address = in_params->pbl_ptr};
  const auto answer =
      resources->slow_path.call(hsi::RamrodId::kResizeCq, in_params->icid, encode(data));
  const auto counts = answer.as<hsi::ResizeCqOutput>();
  if (answer.status == ECORE_SUCCESS) *out_params = {counts.produced, counts.consumed};
  return answer.status;
}

Status ecore_rdma_destroy_cq(void* rdma_cxt, ecore_rdma_destroy_cq_in_params* in_params,
                             ecore_rdma_destroy_cq_out_params* out_params) {
  Resources* resources = resources_of(rdma_cxt);
  if (resources == nullptr || in_params == nullptr || out_params == nullptr ||
      !resources->cqs.in_use(in_params->icid)) {
    return ECORE_INVAL;
  }
  const auto answer = resources->slow_path.destroy(hsi::RamrodId::kDestroyCq, in_params->icid);
  if (answer.status == ECORE_SUCCESS) {
    out_params->num_cq_notif = answer.as<hsi::DestroyCqOutput>().notifications;
    resources->cqs.release(in_params->icid);
  }
  return answer.status;
}

/// The firmware counts the pages, since only the device can read the list by its bus address.
Status ecore_rdma_resize_cnq(void* rdma_cxt, ecore_rdma_resize_cnq_in_params* in_params) {
  Resources* resources = resources_of(rdma_cxt);
  if (resources == nullptr || in_params == nullptr || in_params->cnq_id >= resources->cnqs ||
      in_params->pbl_page_size_log > hsi::kMaxPageShift) {
    return ECORE_INVAL;
  }
  const auto cnq = static_cast<u16>(in_params->cnq_id);
  const u32 room = (1U << in_params->pbl_page_size_log) / hsi::kPblEntryBytes;
  const hsi::CnqEntry ring{static_cast<u16>(hsi::kFirstCnqStatusBlock + cnq), hsi::kCnqStatusIndex,
                           static_cast<u8>(std::min(room, hsi::kMaxCnqPages)), in_params->pbl_ptr,
                           cnq};
  return resources->slow_path.call(hsi::RamrodId::kResizeCnq, cnq, encode(ring)).status;
}

u32 ecore_rdma_query_cau_timer_res(void* /*p_hwfn*/) { return 0; }

u32 ecore_rdma_get_sb_id(void* /*p_hwfn*/, u32 rel_sb_id) {
  return hsi::kFirstCnqStatusBlock + rel_sb_id;
}

void ecore_rdma_cnq_prod_update(void* rdma_cxt, u8 cnq_index, u16 prod) {
  const Resources* resources = resources_of(rdma_cxt);
  if (resources == nullptr || cnq_index >= resources->cnqs) return;
  static_cast<ecore_hwfn*>(rdma_cxt)->host.function.set(hsi::reg::kCnqConsumer, cnq_index, prod);
}
