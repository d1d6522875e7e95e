// Whether a frame is what a rule's `match` describes.
#pragma once

#include <deque>

#include "sim/faults/qp_directory.h"
#include "sim/faults/rule.h"
#include "sim/output/decode/decode.h"

namespace qedsim::sim {

/// By the host's address.
using QpDirectories = std::map<wire::Gid, QpDirectory>;

/// How often each PSN of one stream of packets has been seen.
class AttemptCounter {
 public:
  /// Counts this sighting too. It saturates at 255.
  u8 count(u32 psn);

 private:
  std::deque<u8> counts_;  ///< Newest first.
  u32 newest_psn_ = 0;
};

/// One `match` on one direction of one link.
class Matcher {
 public:
  /// The end of a frame's journey whose QPs `qp` counts.
  enum class QpOwner : u8 { kSender, kReceiver, kRequester };

  Matcher(const MatchParams& params, const QpDirectories& directories, QpOwner owner)
      : params_(params), directories_(directories), owner_(owner) {}

  [[nodiscard]] bool takes_all() const { return takes_all_; }
  /// It counts attempts, so it must be shown each frame once.
  bool matches(const DecodedFrame& frame);

 private:
  using Stream = std::tuple<wire::Gid, wire::Gid, u32, bool>;

  bool is_the_attempt(const DecodedFrame& frame);
  [[nodiscard]] bool has_qp_and_psn(const DecodedFrame::Roce& packet) const;
  [[nodiscard]] const QpDirectory::Entry* find(const wire::Gid& host, u32 qp_number) const;

  const MatchParams& params_;
  const QpDirectories& directories_;
  QpOwner owner_;
  bool takes_all_ = params_.first_given() == nullptr;
  std::map<Stream, AttemptCounter> attempts_;
  /// By a message's type and transaction.
  std::map<std::pair<std::string_view, u64>, u64> message_attempts_;
};

}  // namespace qedsim::sim
