// Classifies and describes an SMC-R message of version 1 or 2, for `qedsim decode` and for fault
// rules.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hal/base/types.h"

namespace qedsim::wire::smc {

inline constexpr std::string_view kCdcName = "cdc";

struct Summary {
  /// The type name that appears in `text`, such as `llc_add_link`.
  std::string_view type;
  std::string text;
  bool is_reply;
};

// Nothing on the wire identifies the protocol that a connection carries, so each function returns
// nothing unless its bytes start with a well-formed message.
std::optional<Summary> summarize_clc(ByteView tcp_payload);
std::optional<Summary> summarize_send(ByteView bytes);

/// Returns every name that `Summary::type` can have.
std::vector<std::string> message_types();

}  // namespace qedsim::wire::smc
