// Names an SMC-R message of version 1 or 2, for `decode` and for fault rules.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hal/base/types.h"

namespace qedsim::wire::smc {

inline constexpr std::string_view kCdcName = "cdc";

struct Summary {
  /// The word of `text` that says what it is, such as `llc_add_link`.
  std::string_view type;
  std::string text;
  bool is_reply;
};

// Nothing on the wire says what a connection carries, so each is empty unless `bytes` start with a
// well-formed message.
std::optional<Summary> summarize_clc(ByteView tcp_payload);
std::optional<Summary> summarize_send(ByteView bytes);

/// Every word that can be a `type`.
std::vector<std::string> message_types();

}  // namespace qedsim::wire::smc
