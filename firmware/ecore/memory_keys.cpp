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

hsi::RegionData region_of(const ecore_rdma_register_tid_in_params& in) {
  const u32 key = hsi::make_key(in.itid, in.key);
  if (in.tid_type == ECORE_RDMA_TID_MW_TYPE1)
    return {.key = key, .pd = in.pd, .kind = hsi::KeyKind::kWindowType1};
  if (in.tid_type == ECORE_RDMA_TID_MW_TYPE2A)
    return {.key = key, .pd = in.pd, .kind = hsi::KeyKind::kWindowType2a};
  const bool is_fast = in.tid_type == ECORE_RDMA_TID_FMR || in.phy_mr;
  const u8 levels = in.pbl_two_level ? 2 : 1;
  return {
      .key = key,
      .pd = in.pd,
      .access = {in.remote_read, in.remote_write, in.remote_atomic, in.local_read, in.local_write},
      .levels = in.dma_mr ? u8{0} : levels,
      // An empty FMR gets its page size from the WQE that registers it.
      .page_shift = is_fast && in.length == 0 ? u8{hsi::kMinPageShift} : in.page_size_log,
      .table_shift = in.pbl_page_size_log,
      .zero_based = in.zbva,
      .origin = in.zbva ? in.fbo : in.vaddr,
      .length = in.length,
      .pbl_address = in.pbl_ptr,
      .kind = is_fast ? hsi::KeyKind::kFastRegion : hsi::KeyKind::kRegion,
      .binding_allowed = in.mw_bind,
      .has_dif = in.dif_enabled,
      .dif_error_address = in.dif_error_addr,
      .dif_runt_address = in.dif_runt_addr};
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
  const hsi::RegionData region{.key = hsi::make_key(tid, 0)};
  const Status status =
      resources->slow_path.destroy(hsi::RamrodId::kDeregisterMr, 0, encode(region)).status;
  if (status == ECORE_SUCCESS) resources->registered_tids.erase(tid);
  return status;
}
