/* The host services that a `driver` workload gets in place of an operating system kernel's. This
 * header is C11 as well as C++, and docs/drivers.md is its manual.
 *
 * Simulated time passes only inside ecore's functions, and inside the functions below that wait or
 * are said to take time. Threads switch only in those calls, so they need no locks.
 */
#ifndef QEDSIM_SIM_HARNESS_QEDSIM_DRIVER_H
#define QEDSIM_SIM_HARNESS_QEDSIM_DRIVER_H

/* NOLINTBEGIN: the language is C. */
#include <stddef.h>

#include "firmware/ecore/ecore_rdma_api.h"

#ifdef __cplusplus
extern "C" {
#endif

struct qedsim_host;

/* The entry point, which the driver defines. It returns 0 on success. argv[0] is the workload's
 * name, and the rest are the workload's `args`. */
__attribute__((visibility("default"))) int qedsim_driver_main(struct qedsim_host* host, int argc,
                                                              char** argv);

/* ---- The host ---- */

struct qedsim_port {
  u8 mac[6];
  enum roce_mode roce_mode;
  union ecore_gid gid; /* in the form that ecore_rdma_modify_qp takes for this mode */
  u16 mtu;             /* the MTU of the Ethernet link */
};

/* Returns the NIC's handle, to pass to ecore_rdma_start. The NIC is not yet started. */
struct ecore_hwfn* qedsim_hwfn(struct qedsim_host* host);
/* HOST on nic0, and else HOST.nicN. */
const char* qedsim_host_name(struct qedsim_host* host);
struct qedsim_port qedsim_get_port(struct qedsim_host* host);

/* ---- Memory that the NIC can reach ---- */

/* Allocated memory, filled with zeros. `cpu` is aligned as by malloc, and is NULL if the allocation
 * has failed. */
struct qedsim_memory {
  void* cpu;
  dma_addr_t bus; /* the bus address of the first byte; page-aligned */
  u64 vaddr;      /* for regions and SGEs; page-aligned and, unlike `cpu`, the same in every run */
};

/* Allocates memory with contiguous bus addresses, for rings, PBLs and status blocks. The NIC may
 * access all of it. */
struct qedsim_memory qedsim_alloc_coherent(struct qedsim_host* host, u64 size);
/* Allocates an application's buffer. Its pages have scattered bus addresses, and the NIC may access
 * only the parts that are registered. `page_size_log` is from 12 to 31. */
struct qedsim_memory qedsim_alloc_pages(struct qedsim_host* host, u64 size, u32 page_size_log);
/* Returns the bus address of any byte that either function above has allocated. */
dma_addr_t qedsim_bus_address(struct qedsim_host* host, const void* cpu);
/* Does nothing for NULL. */
void qedsim_free(struct qedsim_host* host, void* cpu);

/* ---- Doorbells and registers ---- */

/* Offsets from the `dpi_addr` that ecore_rdma_add_user gives. */
/* 32 bits. The low half is the QP's icid + 1, and the high half counts the WQEs ever posted. */
#define QEDSIM_DB_SQ 0x210
/* 64 bits: the CQ's icid, the flags below, and from bit 32 the count of CQEs consumed. */
#define QEDSIM_DB_CQ 0x260
/* 32 bits. The low half is the QP's icid, and the high half counts the WQEs ever posted. */
#define QEDSIM_DB_RQ 0x2c8
/* On iWARP this replaces QEDSIM_DB_RQ, and QEDSIM_DB_SQ takes the icid without the + 1. */
#define QEDSIM_DB_IWARP_RQ 0x2d8
#define QEDSIM_DB_CQ_ARM_SOLICITED (1u << 19)
#define QEDSIM_DB_CQ_ARM (1u << 20)
#define QEDSIM_DB_CQ_SET (1u << 24) /* must be set in every CQ doorbell */

/* Posted writes to the NIC's BAR space. Each takes 8 ns. */
void qedsim_write16(struct qedsim_host* host, u64 address, u16 value);
void qedsim_write32(struct qedsim_host* host, u64 address, u32 value);
void qedsim_write64(struct qedsim_host* host, u64 address, u64 value);
/* Reads a register, and blocks for the PCIe round trip. */
u32 qedsim_read32(struct qedsim_host* host, u64 address);

/* ---- Status blocks and interrupts ---- */

#define QEDSIM_SB_CNQ_INDEX 3

struct qedsim_status_block {
  u16 index[12]; /* at QEDSIM_SB_CNQ_INDEX, the count of entries ever put on the CNQ */
  u32 number;
  u32 updates; /* the count of writes of this block */
};

/* Sets the status block's bus address and enables its interrupt vector. `sb_id` is from
 * ecore_rdma_get_sb_id. */
void qedsim_sb_attach(struct qedsim_host* host, u32 sb_id, dma_addr_t status_block);
/* Unmasks the vector, which is masked each time that it fires. `updates` is the value that the
 * driver last read from the status block. If the block has been written since, the vector fires at
 * once. */
void qedsim_sb_ack(struct qedsim_host* host, u32 sb_id, u32 updates);

/* ---- Waiting. A wait returns false if it times out. ---- */

#define QEDSIM_FOREVER UINT64_MAX

u64 qedsim_now_ns(struct qedsim_host* host);
void qedsim_sleep_ns(struct qedsim_host* host, u64 nanoseconds);
/* Waits for one interrupt, which may have arrived before the call. Handling it takes the time of
 * the host's key cpu.interrupt. */
bool qedsim_wait_interrupt(struct qedsim_host* host, u32 sb_id, u64 timeout_ns);
/* Waits until the NIC next writes anywhere in the allocation that contains `cpu`. Call it in every
 * polling loop. */
bool qedsim_wait_dma(struct qedsim_host* host, const void* cpu, u64 timeout_ns);
/* Starts another thread of this driver. The thread ends when qedsim_driver_main returns, if not
 * before. */
void qedsim_spawn(struct qedsim_host* host, void (*body)(void* argument), void* argument);

/* ---- Exchanging QP numbers and keys with other hosts, out of band and without delay ---- */

/* Publishing a key again replaces its bytes. */
void qedsim_publish(struct qedsim_host* host, const char* key, const void* data, size_t size);
/* Waits until the host named `peer` has published `key`, which must have `size` bytes. */
bool qedsim_lookup(struct qedsim_host* host, const char* peer, const char* key, void* data,
                   size_t size, u64 timeout_ns);

/* ---- Reporting ---- */

enum qedsim_log_level {
  QEDSIM_LOG_TRACE,
  QEDSIM_LOG_DEBUG,
  QEDSIM_LOG_INFO,
  QEDSIM_LOG_WARNING,
  QEDSIM_LOG_ERROR
};

/* Logs under the scope HOST.nic0.driver. */
__attribute__((format(printf, 3, 4))) void qedsim_log(struct qedsim_host* host,
                                                      enum qedsim_log_level level,
                                                      const char* format, ...);
/* Adds one to the workload's `messages` in results.json, and `bytes` to its `bytes`. */
void qedsim_count_message(struct qedsim_host* host, u64 bytes);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
