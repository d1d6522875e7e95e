/* Two hosts run this driver, each with the other's name as its argument. Each brings up a QP,
 * sends the other a greeting, and learns of its completions by CNQ interrupts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "firmware/ecore/ecore_rdma_api.h"
#include "sim/harness/qedsim_driver.h"

enum { PAGE_LOG = 12, PAGE = 1 << PAGE_LOG, GREETING_BYTES = 64, PATIENCE_NS = 1000000000 };

/* ---- What the device reads and writes. It is little-endian, like the host. ---- */

enum { WQE_SEND = 0, WQE_SIGNALLED = 1, CQE_TOGGLE = 1, CQE_TYPE = 6, CQE_REQUESTER = 0 };

struct send_wqe {
  u32 immediate, length, xrc_srq;
  u8 type, flags, elements, previous_elements; /* an element is 16 bytes */
  u8 unused[16];                               /* a WRITE or READ has its remote address here */
  struct {
    u32 length, address_lo, address_hi, lkey;
  } sge;
};

struct receive_wqe {
  u64 address;
  u32 length;
  u32 lkey_and_sges; /* the count of SGEs is from bit 26 */
};

struct cqe {
  u64 sq_consumer, qp_handle;
  u32 immediate, length, immediate_hi;
  u16 rq_consumer;
  u8 flags, status;
};

/* ---- The driver ---- */

struct ring {
  struct qedsim_memory page, pbl;
};

/* The values that the peer needs in order to connect. */
struct endpoint {
  struct qedsim_port port;
  u32 qp_id;
};

/* Each host loads its own copy of the driver, so these variables are per host. */
static struct qedsim_host* host;
static struct ecore_hwfn* nic;
static struct ring cnq, cq, sq, rq;
static struct qedsim_memory status_block, buffer, buffer_pbl;
static struct ecore_rdma_add_user_out_params user;
static struct ecore_rdma_create_qp_out_params created;
static struct ecore_rdma_qp* qp;
static u32 sb_id, tid, lkey;
static u16 pd, cq_icid;

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition))
#define CALL(call) REQUIRE((call) == ECORE_SUCCESS)
#define VALID(field) (1u << field##_SHIFT)

static void give_up(const char* condition) {
  qedsim_log(host, QEDSIM_LOG_ERROR, "failed: %s", condition);
  exit(1);
}

/* Builds a page buffer list (PBL), a table of the bus addresses of pages, for a single page. */
static struct qedsim_memory pbl_of(struct qedsim_memory page) {
  struct qedsim_memory pbl = qedsim_alloc_coherent(host, PAGE);
  *(u64*)pbl.cpu = page.bus;
  return pbl;
}

static struct ring new_ring(void) {
  struct qedsim_memory page = qedsim_alloc_coherent(host, PAGE);
  return (struct ring){page, pbl_of(page)};
}

static void start_device(const struct qedsim_port* port) {
  struct ecore_rdma_events events = {0};
  struct ecore_rdma_start_in_params start = {.events = &events,
                                             .desired_cnq = 1,
                                             .max_mtu = port->mtu,
                                             .roce.cq_mode = ECORE_RDMA_CQ_MODE_32_BITS};
  cnq = new_ring();
  start.cnq_pbl_list[0] = (struct ecore_rdma_cnq_params){1, cnq.pbl.bus};
  memcpy(start.mac_addr, port->mac, sizeof start.mac_addr);
  CALL(ecore_rdma_start(nic, &start));

  status_block = qedsim_alloc_coherent(host, sizeof(struct qedsim_status_block));
  sb_id = ecore_rdma_get_sb_id(nic, 0);
  qedsim_sb_attach(host, sb_id, status_block.bus);
  CALL(ecore_rdma_add_user(nic, &user));
  CALL(ecore_rdma_alloc_pd(nic, &pd));
}

static void register_buffer(void) {
  buffer = qedsim_alloc_pages(host, PAGE, PAGE_LOG);
  buffer_pbl = pbl_of(buffer);
  CALL(ecore_rdma_alloc_tid(nic, &tid));
  struct ecore_rdma_register_tid_in_params region = {.itid = tid,
                                                     .pd = pd,
                                                     .local_read = true,
                                                     .local_write = true,
                                                     .pbl_ptr = buffer_pbl.bus,
                                                     .pbl_page_size_log = PAGE_LOG,
                                                     .page_size_log = PAGE_LOG,
                                                     .length = PAGE,
                                                     .vaddr = buffer.vaddr};
  CALL(ecore_rdma_register_tid(nic, &region));
  lkey = tid << 8 | region.key;
}

static void create_queues(void) {
  cq = new_ring();
  struct ecore_rdma_create_cq_in_params cq_params = {.cq_handle_lo = 0xc0ffee,
                                                     .cq_size = PAGE / sizeof(struct cqe) - 1,
                                                     .dpi = user.dpi,
                                                     .pbl_ptr = cq.pbl.bus,
                                                     .pbl_num_pages = 1,
                                                     .pbl_page_size_log = PAGE_LOG};
  CALL(ecore_rdma_create_cq(nic, &cq_params, &cq_icid));

  sq = new_ring();
  rq = new_ring();
  struct ecore_rdma_create_qp_in_params qp_params = {.qp_handle_lo = 1,
                                                     .pd = pd,
                                                     .dpi = user.dpi,
                                                     .sq_cq_id = cq_icid,
                                                     .sq_num_pages = 1,
                                                     .sq_pbl_ptr = sq.pbl.bus,
                                                     .max_sq_sges = 1,
                                                     .rq_cq_id = cq_icid,
                                                     .rq_num_pages = 1,
                                                     .rq_pbl_ptr = rq.pbl.bus};
  qp = ecore_rdma_create_qp(nic, &qp_params, &created);
  REQUIRE(qp != NULL);
}

static void move_to(enum ecore_roce_qp_state state) {
  struct ecore_rdma_modify_qp_in_params change = {
      .modify_flags = VALID(ECORE_RDMA_MODIFY_QP_VALID_NEW_STATE), .new_state = state};
  CALL(ecore_rdma_modify_qp(nic, qp, &change));
}

static void connect_to(const struct qedsim_port* port, const struct endpoint* peer) {
  struct ecore_rdma_modify_qp_in_params path = {
      .modify_flags =
          VALID(ECORE_ROCE_MODIFY_QP_VALID_DEST_QP) | VALID(ECORE_ROCE_MODIFY_QP_VALID_ROCE_MODE) |
          VALID(ECORE_ROCE_MODIFY_QP_VALID_ADDRESS_VECTOR) |
          VALID(ECORE_ROCE_MODIFY_QP_VALID_ACK_TIMEOUT) |
          VALID(ECORE_ROCE_MODIFY_QP_VALID_RETRY_CNT) | VALID(ECORE_RDMA_MODIFY_QP_VALID_NEW_STATE),
      .new_state = ECORE_ROCE_QP_STATE_INIT,
      .dest_qp = peer->qp_id,
      .mtu = 1024,
      .hop_limit_ttl = 64,
      .sgid = port->gid,
      .dgid = peer->port.gid,
      .udp_src_port = 0xc000,
      .ack_timeout = 1,
      .retry_cnt = 7,
      .roce_mode = port->roce_mode};
  memcpy(path.remote_mac_addr, peer->port.mac, sizeof path.remote_mac_addr);
  CALL(ecore_rdma_modify_qp(nic, qp, &path));
  move_to(ECORE_ROCE_QP_STATE_RTR);
  move_to(ECORE_ROCE_QP_STATE_RTS);
}

static void post_receive(u64 address, u32 length) {
  *(struct receive_wqe*)rq.page.cpu = (struct receive_wqe){address, length, lkey | 1u << 26};
  qedsim_write32(host, user.dpi_addr + QEDSIM_DB_RQ, created.icid | 1u << 16);
}

static void post_send(u64 address, u32 length) {
  *(struct send_wqe*)sq.page.cpu =
      (struct send_wqe){.length = length,
                        .type = WQE_SEND,
                        .flags = WQE_SIGNALLED,
                        .elements = 3,
                        .sge = {length, (u32)address, (u32)(address >> 32), lkey}};
  qedsim_write32(host, user.dpi_addr + QEDSIM_DB_SQ, (created.icid + 1u) | 1u << 16);
}

/* The interrupt identifies a status block. The status block holds the CNQ's producer index, and
 * each new CNQ entry holds the handle of a CQ. */
static void await_notification(void) {
  static u16 cnq_consumed;
  const struct qedsim_status_block* status = status_block.cpu;
  REQUIRE(qedsim_wait_interrupt(host, sb_id, PATIENCE_NS));
  for (; cnq_consumed != status->index[QEDSIM_SB_CNQ_INDEX]; ++cnq_consumed) {
    const u64 handle = ((const u64*)cnq.page.cpu)[cnq_consumed % (PAGE / sizeof handle)];
    qedsim_log(host, QEDSIM_LOG_INFO, "interrupt for the CQ with handle %#x", (unsigned)handle);
  }
  ecore_rdma_cnq_prod_update(nic, 0, cnq_consumed);
  qedsim_sb_ack(host, sb_id, status->updates);
}

static void await_completions(u64 wanted) {
  const struct cqe* entries = cq.page.cpu;
  for (u64 consumed = 0; consumed < wanted;) {
    qedsim_write64(host, user.dpi_addr + QEDSIM_DB_CQ,
                   cq_icid | QEDSIM_DB_CQ_SET | QEDSIM_DB_CQ_ARM | consumed << 32);
    await_notification();
    /* A valid CQE has its toggle bit set on the first pass over the ring. This driver never wraps
     * around. */
    for (; entries[consumed].flags & CQE_TOGGLE; ++consumed) {
      REQUIRE(entries[consumed].status == 0);
      if ((entries[consumed].flags & CQE_TYPE) != CQE_REQUESTER) {
        qedsim_count_message(host, entries[consumed].length);
      }
    }
  }
}

static void meet(const char* peer, const char* step) {
  qedsim_publish(host, step, NULL, 0);
  REQUIRE(qedsim_lookup(host, peer, step, NULL, 0, PATIENCE_NS));
}

/* Any device object that is not destroyed by the end fails the run as a leak. */
static void tear_down(void) {
  struct ecore_rdma_destroy_cq_in_params doomed = {cq_icid};
  struct ecore_rdma_destroy_cq_out_params last;
  move_to(ECORE_ROCE_QP_STATE_ERR);
  CALL(ecore_rdma_destroy_qp(nic, qp));
  CALL(ecore_rdma_destroy_cq(nic, &doomed, &last));
  CALL(ecore_rdma_deregister_tid(nic, tid));
  ecore_rdma_free_tid(nic, tid);
  ecore_rdma_free_pd(nic, pd);
  ecore_rdma_remove_user(nic, user.dpi);
  CALL(ecore_rdma_stop(nic));

  const struct qedsim_memory all[] = {cnq.page, cnq.pbl, cq.page,      cq.pbl, sq.page,   sq.pbl,
                                      rq.page,  rq.pbl,  status_block, buffer, buffer_pbl};
  for (size_t i = 0; i < sizeof all / sizeof *all; ++i) qedsim_free(host, all[i].cpu);
}

int qedsim_driver_main(struct qedsim_host* this_host, int argc, char** argv) {
  host = this_host;
  nic = qedsim_hwfn(host);
  REQUIRE(argc == 2);
  const char* peer_name = argv[1];

  struct endpoint self = {.port = qedsim_get_port(host)}, peer;
  start_device(&self.port);
  register_buffer();
  create_queues();
  self.qp_id = created.qp_id;
  qedsim_publish(host, "endpoint", &self, sizeof self);
  REQUIRE(qedsim_lookup(host, peer_name, "endpoint", &peer, sizeof peer, PATIENCE_NS));
  connect_to(&self.port, &peer);

  char* outgoing = buffer.cpu;
  const char* incoming = outgoing + GREETING_BYTES;
  post_receive(buffer.vaddr + GREETING_BYTES, GREETING_BYTES);
  meet(peer_name, "ready");
  snprintf(outgoing, GREETING_BYTES, "hello from %s", qedsim_host_name(host));
  post_send(buffer.vaddr, (u32)strlen(outgoing) + 1);
  await_completions(2);
  qedsim_log(host, QEDSIM_LOG_INFO, "received '%s'", incoming);

  /* Keep the QP until the peer is done too, because it retransmits if our ACK was lost. */
  meet(peer_name, "done");
  tear_down();
  return 0;
}
