// Decides whether a frame satisfies a rule's `match`.
#pragma once

#include <deque>

#include "sim/faults/qp_directories.h"
#include "sim/faults/rule.h"
#include "sim/output/decode/decode.h"

namespace qedsim::sim {

/// Counts how often each PSN has been seen in one stream of packets.
class AttemptCounter {
 public:
  /// Counts one more packet with `psn` and returns the total, which saturates at 255.
  u8 count(u32 psn);

 private:
  std::deque<u8> counts_;  ///< One count for each PSN, newest first.
  u32 newest_psn_ = 0;
};

/// Evaluates one `match` on one direction of a link, or at one host.
class Matcher {
 public:
  /// The end of the connection whose QPs `match.qp` numbers.
  enum class QpOwner : u8 { kSender, kReceiver, kRequester };

  Matcher(const MatchParams& params, QpDirectories::View qps, QpOwner owner)
      : params_(params), qps_(qps), owner_(owner) {}

  [[nodiscard]] bool matches_all() const { return matches_all_; }
  /// Call this exactly once for each frame, because it counts transmission attempts.
  bool matches(const DecodedFrame& frame);

 private:
  using Stream = std::tuple<wire::Gid, wire::Gid, u32, bool>;

  bool is_the_attempt(const DecodedFrame& frame);
  [[nodiscard]] bool has_qp_and_psn(const DecodedFrame::Roce& packet) const;

  const MatchParams& params_;
  QpDirectories::View qps_;
  QpOwner owner_;
  bool matches_all_ = params_.first_given() == nullptr;
  std::map<Stream, AttemptCounter> attempts_;
  /// The attempts seen so far, by message type and transaction.
  std::map<std::pair<std::string_view, u64>, u64> message_attempts_;
};

}  // namespace qedsim::sim
