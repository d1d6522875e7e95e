// TIDs, and the regions that are registered under them.
#include "firmware/ecore/hwfn.h"
#include "hal/hsi/dif.h"

namespace qedsim::ecore {
namespace {

/// Whether the parameters leave out everything that a memory window gets from its bind WQE.
bool is_bare_window(const ecore_rdma_register_tid_in_params& in) {
  return !(in.remote_read || in.remote_write || in.remote_atomic || in.mw_bind || in.zbva ||
           in.phy_mr || in.dma_mr || in.dif_enabled || in.pbl_two_level) &&
         (in.length | in.vaddr | in.fbo | in.pbl_ptr) == 0;
}

/// Whether the parameters give bounds, pages or an offset that such a region cannot have.
bool contradicts_itself(const ecore_rdma_register_tid_in_params& in) {
  if (in.dma_mr)
    return in.zbva || in.pbl_two_level || (in.length | in.vaddr | in.fbo | in.pbl_ptr) != 0;
  const u32 page_shift = std::min<u32>(in.page_size_log, hsi::kMaxPageShift);
  return !in.zbva && in.fbo != 0 && in.fbo != (in.vaddr & low_bits(page_shift));
}

Status check_registration(const ecore_rdma_register_tid_in_params& in) {
  if (in.length > hsi::kMaxRegionBytes || value_of(in.tid_type) > ECORE_RDMA_TID_MW_TYPE2A)
    return ECORE_INVAL;
  if (!in.dif_enabled && (in.dif_error_addr | in.dif_runt_addr) != 0) return ECORE_INVAL;
  if (in.tid_type >= ECORE_RDMA_TID_MW_TYPE1)
    return is_bare_window(in) ? ECORE_SUCCESS : ECORE_INVAL;
  if (contradicts_itself(in)) return ECORE_INVAL;
  if (!in.dif_enabled) return ECORE_SUCCESS;
  if (in.tid_type == ECORE_RDMA_TID_FMR || in.phy_mr || in.dma_mr || in.mw_bind || in.remote_atomic)
    return ECORE_NOTIMPL;
  return in.length % hsi::kDifBlockBytes != 0 && in.dif_runt_addr == 0 ? ECORE_INVAL
                                                                       : ECORE_SUCCESS;
}

/// A size that no page can have becomes the largest code, which the firmware refuses.
u8 page_size_code(u32 size_log) {
  return static_cast<u8>(std::min(size_log - hsi::kMinPageShift, 31U));
}

hsi::RegisterMrData region_of(const ecore_rdma_register_tid_in_params& in) {
  using Type = hsi::RegisterMrData::Type;
  if (in.tid_type >= ECORE_RDMA_TID_MW_TYPE1) {
    return {.type = Type::kWindow,
            .x_window_is_type_1 = in.tid_type == ECORE_RDMA_TID_MW_TYPE1,
            .tag = in.key,
            .pd = in.pd,
            .tid = in.itid};
  }
  const bool is_fast = in.tid_type == ECORE_RDMA_TID_FMR;
  // An empty FMR gets its page size from the WQE that registers it.
  const bool is_empty_fmr = (is_fast || in.phy_mr) && in.length == 0;
  return {.page_size_log = is_empty_fmr ? u8{0} : page_size_code(in.page_size_log),
          .two_level = in.pbl_two_level,
          .zero_based = in.zbva,
          .is_physical = in.phy_mr,
          .remote_read = in.remote_read,
          .remote_write = in.remote_write,
          .remote_atomic = in.remote_atomic,
          .local_write = in.local_write,
          .local_read = in.local_read,
          .binding_allowed = in.mw_bind,
          .pbl_page_size_log = page_size_code(in.pbl_page_size_log),
          .type = is_fast ? Type::kFastRegion : Type::kRegion,
          .is_dma_region = in.dma_mr,
          .has_dif = in.dif_enabled,
          .tag = in.key,
          .length_high = static_cast<u8>(in.length >> 32),
          .pd = in.pd,
          .length_low = static_cast<u32>(in.length),
          .tid = in.itid,
          .origin = in.zbva ? in.fbo : in.vaddr,
          .pbl_address = in.pbl_ptr,
          .dif_error_address = in.dif_error_addr,
          .x_dif_runt_address = in.dif_runt_addr};
}

}  // namespace
}  // namespace qedsim::ecore

using namespace qedsim;
using namespace qedsim::ecore;

Status ecore_rdma_alloc_tid(void* rdma_cxt, u32* tid) {
  const Status status = acquire_id(rdma_cxt, &Resources::tids, tid);
  if (status == ECORE_SUCCESS) resources_of(rdma_cxt)->tid_contexts.provide(*tid);
  return status;
}

void ecore_rdma_free_tid(void* rdma_cxt, u32 tid) {
  Resources* resources = resources_of(rdma_cxt);
  if (resources != nullptr && tid != 0 && !resources->registered_tids.contains(tid))
    resources->tids.release(tid);
}

Status ecore_rdma_register_tid(void* rdma_cxt, ecore_rdma_register_tid_in_params* params) {
  Resources* resources = resources_of(rdma_cxt);
  if (resources == nullptr || params == nullptr) return ECORE_INVAL;
  const ecore_rdma_register_tid_in_params& in = *params;
  if (in.itid == 0 || !resources->tids.in_use(in.itid)) return ECORE_INVAL;
  if (const Status status = check_registration(in); status != ECORE_SUCCESS) return status;
  const Status status =
      resources->slow_path.call(hsi::RamrodId::kRegisterMr, 0, encode(region_of(in))).status;
  if (status == ECORE_SUCCESS) resources->registered_tids.insert(in.itid);
  return status;
}

Status ecore_rdma_deregister_tid(void* rdma_cxt, u32 tid) {
  Resources* resources = resources_of(rdma_cxt);
  if (resources == nullptr || !resources->registered_tids.contains(tid)) return ECORE_INVAL;
  const hsi::DeregisterMrData region{tid};
  const Status status =
      resources->slow_path.destroy(hsi::RamrodId::kDeregisterMr, 0, encode(region)).status;
  if (status == ECORE_SUCCESS) resources->registered_tids.erase(tid);
  return status;
}
