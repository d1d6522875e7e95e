#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "hal/base/enum_names.h"

namespace qedsim::wire_rules {

/// Users match on these names, so they never change. docs/checkers.md describes each rule.
enum class Rule : u8 {
  kIpHeader,
  kIpLength,
  kUdpLength,
  kUdpChecksum,
  kIcrc,
  kBthVersion,
  kOpcode,
  kPadding,
  kPayloadLength,
  kSyndrome,
  kPathMtu,
  kOpcodeSequence,
  kWriteLength,
  kPsnSequence,
  kResendDiffers,
  kGoBack,
  kWrongQp,
  kAckUnsent,
  kAckGap,
  kNakPsn,
  kNakCause,
  kNakRepeated,
  kMsn,
  kResponseOpcode,
  kReadLength,
  kUnanswered,
  kPlacement,
  kWindow,
  kSack,
};

/// A frame's place in a capture.
struct Stamp {
  u64 number = 0;  ///< Counted from 1, over both directions and all protocols.
  i64 nanoseconds = 0;
};

struct Violation {
  Stamp frame;
  Rule rule;
  std::string detail;

  /// Formats it as `frame 7 at 0.000021480 s: RULE: DETAIL`, with the time as `decode` prints it.
  [[nodiscard]] std::string text() const {
    constexpr i64 kPerSecond = 1'000'000'000;
    return fmt::format("frame {} at {}.{:09} s: {}: {}", frame.number,
                       frame.nanoseconds / kPerSecond, frame.nanoseconds % kPerSecond,
                       name_of(rule), detail);
  }
};

template <class... Args>
Violation violation(Stamp frame, Rule rule, fmt::format_string<Args...> format, Args&&... args) {
  return {frame, rule, fmt::format(format, std::forward<Args>(args)...)};
}

using Violations = std::vector<Violation>;

}  // namespace qedsim::wire_rules
