// LL2 connections and UD QPs.
#include "firmware/ecore/hwfn.h"

namespace qedsim::ecore {
namespace {

Ll2Connection* connection_of(void* rdma_cxt, u8 handle) {
  const Resources* resources = resources_of(rdma_cxt);
  return resources != nullptr && handle < resources->ll2.size() ? resources->ll2[handle].get()
                                                                : nullptr;
}

}  // namespace
}  // namespace qedsim::ecore

using namespace qedsim;
using namespace qedsim::ecore;

Status ecore_ll2_acquire_connection(void* rdma_cxt, const ecore_ll2_acquire_data* data,
                                    u8* handle) {
  Resources* resources = resources_of(rdma_cxt);
  const auto is_depth = [](u32 count) { return count >= 1 && count <= hsi::kMaxLl2Buffers; };
  if (resources == nullptr || data == nullptr || handle == nullptr ||
      value_of(data->conn_type) > ECORE_LL2_TYPE_ETHERNET || !is_depth(data->rx_num_desc) ||
      !is_depth(data->tx_num_desc)) {
    return ECORE_INVAL;
  }
  const bool takes_datagrams = data->conn_type == ECORE_LL2_TYPE_ROCE;
  if (takes_datagrams && resources->iwarp) return ECORE_NOTIMPL;
  const u8 queues = resources->iwarp ? IwarpEndpoints::kSynQueue : u8{hsi::kLl2Queues};
  for (u8 queue = 0; queue < queues; ++queue) {
    if (resources->ll2[queue]) continue;
    resources->ll2[queue] = std::make_unique<Ll2Connection>(
        static_cast<ecore_hwfn*>(rdma_cxt)->host, queue, *data,
        takes_datagrams ? hsi::Ll2Kind::kDatagrams : hsi::Ll2Kind::kEthernet);
    *handle = queue;
    return ECORE_SUCCESS;
  }
  return ECORE_INVAL;
}

Status ecore_ll2_establish_connection(void* rdma_cxt, u8 handle) {
  Ll2Connection* connection = connection_of(rdma_cxt, handle);
  return connection != nullptr ? connection->establish(resources_of(rdma_cxt)->slow_path)
                               : ECORE_INVAL;
}

Status ecore_ll2_post_rx_buffer(void* rdma_cxt, u8 handle, dma_addr_t addr, void* cookie) {
  Ll2Connection* connection = connection_of(rdma_cxt, handle);
  return connection != nullptr ? connection->post_buffer(addr, cookie) : ECORE_INVAL;
}

Status ecore_ll2_prepare_tx_packet(void* rdma_cxt, u8 handle, const ecore_ll2_tx_pkt_info* pkt) {
  Ll2Connection* connection = connection_of(rdma_cxt, handle);
  if (connection == nullptr || pkt == nullptr ||
      value_of(pkt->tx_dest) >= ECORE_ROCE_LL2_TX_DEST_MAX)
    return ECORE_INVAL;
  return connection->send(*pkt);
}

Status ecore_ll2_terminate_connection(void* rdma_cxt, u8 handle) {
  Ll2Connection* connection = connection_of(rdma_cxt, handle);
  return connection != nullptr ? connection->terminate(resources_of(rdma_cxt)->slow_path)
                               : ECORE_INVAL;
}

void ecore_ll2_release_connection(void* rdma_cxt, u8 handle) {
  Ll2Connection* connection = connection_of(rdma_cxt, handle);
  if (connection == nullptr) return;
  connection->forget_callbacks();
  ecore_ll2_terminate_connection(rdma_cxt, handle);
  if (!connection->is_running()) resources_of(rdma_cxt)->ll2[handle].reset();
}

Status ecore_roce_create_ud_qp(void* rdma_cxt, ecore_rdma_create_qp_out_params* out_params) {
  if (resources_of(rdma_cxt) != nullptr && resources_of(rdma_cxt)->iwarp) return ECORE_NOTIMPL;
  u16 index = 0;
  if (out_params == nullptr ||
      acquire_id(rdma_cxt, &Resources::qp_indexes, &index) != ECORE_SUCCESS)
    return ECORE_INVAL;
  Resources& resources = *resources_of(rdma_cxt);
  const auto icid = static_cast<u16>(2 * index);
  const Status status = resources.slow_path.call(hsi::RamrodId::kCreateUdQp, icid).status;
  if (status == ECORE_SUCCESS) {
    resources.datagram_qps.insert(icid);
    *out_params = {.qp_id = hsi::kQpNumberPrefix | icid, .icid = icid};
  } else {
    resources.qp_indexes.release(index);
  }
  return status;
}

Status ecore_roce_destroy_ud_qp(void* rdma_cxt, u16 cid) {
  Resources* resources = resources_of(rdma_cxt);
  if (resources == nullptr || !resources->datagram_qps.contains(cid)) return ECORE_INVAL;
  const Status status = resources->slow_path.destroy(hsi::RamrodId::kDestroyUdQp, cid).status;
  if (status == ECORE_SUCCESS) {
    resources->datagram_qps.erase(cid);
    resources->qp_indexes.release(hsi::qp_index_of(cid));
  }
  return status;
}
