/* LL2 ("light L2") carries whole Ethernet frames: UD packets, and all traffic that is not RoCE.
 * This header is C11 as well as C++. The calls have the vendor's names but simpler arguments, and
 * work only after ecore_rdma_start. */
#ifndef QEDSIM_FIRMWARE_ECORE_ECORE_LL2_API_H
#define QEDSIM_FIRMWARE_ECORE_ECORE_LL2_API_H

/* NOLINTBEGIN: the language is C. */
#include "ecore_rdma_api.h"

#ifdef __cplusplus
extern "C" {
#endif

#define ECORE_LL2_MAX_FRAGMENTS 5

enum ecore_ll2_conn_type {
  ECORE_LL2_TYPE_ROCE,    /* receives UD packets, if ecore_rdma_start was given its handle */
  ECORE_LL2_TYPE_ETHERNET /* the first connection of this type receives non-RoCE frames */
};

/* The buffer holds the whole frame, from its Ethernet header on. */
struct ecore_ll2_comp_rx_data {
  void* cookie;
  u16 length;
  u16 vlan;
  u8 src_mac[6];
  u16 qp_id; /* UD only, like src_qp: the destination QP's icid, or 1 for QP1 */
  u32 src_qp;
};

/* The callbacks run in interrupt context, so they must not block. They may post buffers and send
 * frames. */
struct ecore_ll2_cbs {
  void* context;
  void (*rx_comp_cb)(void* context, const struct ecore_ll2_comp_rx_data* data);
  void (*tx_comp_cb)(void* context, void* cookie);
};

struct ecore_ll2_acquire_data {
  enum ecore_ll2_conn_type conn_type;
  u16 rx_buffer_size; /* a longer frame is dropped, as is one that finds no buffer */
  u16 rx_num_desc;    /* the most receive buffers that may be posted: 1 to 4096 */
  u16 tx_num_desc;    /* the most frames that may be outstanding: 1 to 4096 */
  struct ecore_ll2_cbs cbs;
};

struct ecore_ll2_fragment {
  dma_addr_t addr;
  u16 length;
};

struct ecore_ll2_tx_pkt_info {
  void* cookie;
  struct ecore_ll2_fragment fragments[ECORE_LL2_MAX_FRAGMENTS];
  u8 num_of_bds;
  u16 vlan; /* if not 0, the tag that the device inserts */
  enum ecore_roce_ll2_tx_dest tx_dest;
  bool enable_ip_cksum;
  bool calc_icrc; /* the device appends the ICRC; the IP and UDP lengths must include it */
};

/* There are four handles. The lowest free handle is allocated. */
enum _ecore_status_t ecore_ll2_acquire_connection(void* rdma_cxt,
                                                  const struct ecore_ll2_acquire_data* data,
                                                  u8* handle);
enum _ecore_status_t ecore_ll2_establish_connection(void* rdma_cxt, u8 handle);
/* Posting a buffer and sending a packet do not block. Each returns ECORE_BUSY if its ring is
 * full. */
enum _ecore_status_t ecore_ll2_post_rx_buffer(void* rdma_cxt, u8 handle, dma_addr_t addr,
                                              void* cookie);
enum _ecore_status_t ecore_ll2_prepare_tx_packet(void* rdma_cxt, u8 handle,
                                                 const struct ecore_ll2_tx_pkt_info* pkt);
/* On success, the caller again owns the buffers and frames that have had no callback. After
 * a failure the connection carries nothing more, and the call may be repeated. */
enum _ecore_status_t ecore_ll2_terminate_connection(void* rdma_cxt, u8 handle);
/* Terminates the connection first if it is running. If that fails, the handle stays in use, but
 * there are no more callbacks. */
void ecore_ll2_release_connection(void* rdma_cxt, u8 handle);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
