#pragma once

#include "sim/drivers/rpc/chunks.h"
#include "sim/drivers/verbs/work.h"

namespace qedsim::rpc {

/// The settings of an RPC-over-RDMA client or server.
struct Settings {
  static constexpr u32 kMaxCredits = 4096;

  Dialect dialect = Dialect::kRfc8166;
  /// The longest SEND that this end sends or receives, in whole KiB up to 256 KiB. The peer may
  /// negotiate it down.
  u32 inline_threshold = 4_KiB;
  /// The credits that a client requests, and the most that a server grants.
  u32 credits = 32;
  bool remote_invalidation = true;
  /// The most bytes that one registration covers.
  u32 segment_bytes = 256_KiB;
  /// The longest message that this end fetches through Read chunks.
  u32 max_message = 1_MiB + 4_KiB;
  u32 page_shift = 12;
  verbs::ConnectOptions qp;
  verbs::WaitMode completion = verbs::WaitMode::kPoll;

  /// A client reconnects once its oldest call has waited this long.
  Time timeout = 2s;
  /// A client fails its calls after this many consecutive connections without a reply.
  u32 attempts = 8;
  /// The CPU time that a server spends on each call.
  Time service_time = 1us;

  /// Throws std::invalid_argument if a setting is out of range.
  void validate() const;
};

}  // namespace qedsim::rpc
