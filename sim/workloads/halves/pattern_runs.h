#pragma once

#include <vector>

#include "sim/workloads/byte_pattern.h"

namespace qedsim::sim {

/// The contents of a buffer that holds only zeros and runs of patterns, in a few words for each
/// run.
///
/// Nothing is lost or assumed: it reads back exactly what was written. It works a run's pattern out
/// from the bytes and their offset, so bytes that are misplaced or stale make a run of another
/// pattern than the one that their reader expects.
class PatternRuns {
 public:
  /// Gives the bytes from `begin` to `end` the values that `pattern` has at those offsets.
  void assign(u64 begin, u64 end, BytePattern pattern);
  /// Returns false, and changes nothing, unless `bytes` are a piece of some pattern.
  [[nodiscard]] bool write(u64 offset, ByteView bytes);
  void clear() { runs_.clear(); }

  void read(u64 offset, ByteSpan bytes) const;
  /// Whether the first `length` bytes have all been written, and are those of `pattern`.
  [[nodiscard]] bool holds(u64 length, BytePattern pattern) const;
  [[nodiscard]] std::size_t size() const { return runs_.size(); }

 private:
  struct Run {
    u64 begin;
    u64 end;
    BytePattern pattern;
  };

  /// In order, and without overlap. Runs that touch have different patterns.
  std::vector<Run> runs_;
};

}  // namespace qedsim::sim
