#pragma once

#include <unordered_map>

#include "firmware/ecore/doorbell_recovery.h"
#include "firmware/ecore/id_pool.h"
#include "firmware/ecore/iwarp_endpoints.h"
#include "firmware/ecore/ll2_connection.h"
#include "firmware/ecore/slow_path_queue.h"
#include "hal/hsi/registers.h"

/// ecore's copy of a QP. The device holds only the halves that have been created.
struct ecore_rdma_qp {  // NOLINT(readability-identifier-naming): the API's name.
  u16 icid;
  ecore_rdma_create_qp_in_params created_with;
  ecore_rdma_modify_qp_in_params attributes;  ///< `new_state` holds the current state.
  std::array<bool, 2> half_exists;            ///< The responder, then the requester.
  /// iWARP only: the PBLs of the two rings, and the number of the QP's connection. `stream` is set
  /// when the handshake starts, and is 0 while there is no connection.
  std::unique_ptr<qedsim::platform::DmaMemory> page_lists;
  u32 stream;
  qedsim::wire::Extensions extensions;

  [[nodiscard]] bool is_xrc() const { return created_with.qp_type != ECORE_RDMA_QP_TYPE_RC; }
  /// The Ethernet MTU that its packets need with those attributes, or 0 if they have no path MTU.
  [[nodiscard]] u32 ethernet_mtu_with(const ecore_rdma_modify_qp_in_params& wanted) const;
};

namespace qedsim::ecore {

/// The host memory in which the device keeps one kind of context.
class ContextPool {
 public:
  /// The pool's pages take the ILT's lines from `first_line` on.
  ContextPool(const platform::Host& host, hsi::ContextTable table, u32 first_line)
      : host_(host), table_(table), first_line_(first_line) {}

  /// Makes sure that the device has a page for context number `index`. Returns that context.
  ByteSpan provide(u32 index);

 private:
  platform::Host host_;
  hsi::ContextTable table_;
  u32 first_line_;
  std::unordered_map<u32, std::unique_ptr<platform::DmaMemory>> pages_;
};

/// The ILT has the lines of all connections, and then those of the TIDs.
inline constexpr u32 kFirstTidLine = hsi::kConnectionContexts.pages();

/// Everything that exists between `ecore_rdma_start` and `ecore_rdma_stop`. The device uses this
/// memory until the function is reset.
struct Resources {
  Resources(const platform::Host& host, const ecore_rdma_start_in_params& params, bool is_iwarp);

  void on_async_event(hsi::Event event);
  void set_port_state(bool up);

  ecore_rdma_device device;
  ecore_rdma_port port;
  u16 partition_key = wire::kDefaultPartitionKey;
  u32 port_mbps;
  wire::MacAddress mac;
  u16 ethernet_mtu;
  u8 cnqs;
  bool forces_ecn = false;

  ContextPool connection_contexts;
  ContextPool tid_contexts;
  SlowPathQueue slow_path;
  DoorbellRecovery doorbells;

  IdPool dpis{hsi::kMaxDpis};
  IdPool pds{hsi::kMaxPds};
  IdPool tids{hsi::kMaxTids};
  IdPool cqs{hsi::kMaxCqs};
  IdPool qp_indexes{hsi::kMaxQps};
  IdPool srqs{hsi::kMaxSrqs};
  IdPool xrc_domains{hsi::kMaxXrcDomains};
  std::set<u32> registered_tids;
  std::set<u16> datagram_qps;
  std::array<std::unique_ptr<Ll2Connection>, hsi::kLl2Queues> ll2;
  /// Keyed by address, so the order of iteration differs between runs.
  std::unordered_map<const ecore_rdma_qp*, std::unique_ptr<ecore_rdma_qp>> qps;
  std::unique_ptr<IwarpEndpoints> iwarp;  ///< Null on RoCE.
};

ecore_rdma_device describe_device(const ecore_rdma_start_in_params& params, bool is_iwarp);

constexpr u64 join_words(u32 low, u32 high) { return u64{high} << 32 | low; }

}  // namespace qedsim::ecore
