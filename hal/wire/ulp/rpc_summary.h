// Names an RPC-over-RDMA message, for `decode` and for fault rules.
#pragma once

#include <string_view>

#include "hal/wire/ulp/rpc_rdma.h"

namespace qedsim::wire::rpc {

struct Summary {
  std::string text;
  /// The words of `text` that say what it is, outermost first: `rdma_msg rpc_call nfs_write`.
  std::vector<std::string_view> types;
  /// Empty if the message alone does not tell.
  std::optional<bool> is_reply;
};

/// `bytes` are the start of a SEND. Nothing on the wire says what a QP carries, so the result is
/// empty unless they are a well-formed message.
std::optional<Summary> summarize(ByteView bytes);

/// The types of a message whose RPC body is known, wherever that travelled. A reply is named after
/// the procedure that it answers.
std::vector<std::string_view> types_of(RdmaProc proc, Direction direction,
                                       const ProcedureId& procedure);

/// Every word that can stand among the types.
std::vector<std::string> message_types();

}  // namespace qedsim::wire::rpc
