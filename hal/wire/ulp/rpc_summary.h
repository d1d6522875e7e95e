// Classifies and describes an RPC-over-RDMA message, for `qedsim decode` and for fault rules.
#pragma once

#include <string_view>

#include "hal/wire/ulp/rpc_rdma.h"

namespace qedsim::wire::rpc {

struct Summary {
  std::string text;
  /// The type names in `text`, outermost layer first: `rdma_msg rpc_call nfs_write`.
  std::vector<std::string_view> types;
  /// Empty if the direction cannot be determined from this message alone.
  std::optional<bool> is_reply;
};

/// `bytes` are the start of a SEND. Nothing on the wire identifies the protocol that a QP carries,
/// so this returns nothing unless they are a well-formed message.
std::optional<Summary> summarize(ByteView bytes);

/// Returns the type names of a message whose RPC body is known, whether it was inline or in a
/// chunk. A reply is named after the procedure that it answers.
std::vector<std::string_view> types_of(RdmaProc proc, Direction direction,
                                       const ProcedureId& procedure);

/// Returns every name that can appear in `Summary::types`.
std::vector<std::string> message_types();

}  // namespace qedsim::wire::rpc
