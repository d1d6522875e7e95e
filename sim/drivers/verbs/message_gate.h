#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "hal/base/types.h"

namespace qedsim::verbs {

/// A hook for fault injection. A driver passes each received protocol message to the gate before it
/// handles the message, so that an `ignore` fault can discard it. All drivers of a host share one
/// gate.
class MessageGate {
 public:
  struct Message {
    /// The type names that `decode` prints for the message, such as `cm_rep`.
    std::span<const std::string_view> types;
    bool is_reply;
    /// An ID that only retransmissions of the same message share.
    std::optional<u64> transaction;
  };
  using Guard = std::function<bool(const Message&)>;

  void guard_with(Guard guard) { guard_ = std::move(guard); }
  /// Returns true if the driver must behave as if the message had never arrived.
  [[nodiscard]] bool ignores(const Message& message) const { return guard_ && guard_(message); }

 private:
  Guard guard_;
};

}  // namespace qedsim::verbs
