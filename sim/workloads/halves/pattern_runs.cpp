#include "sim/workloads/halves/pattern_runs.h"

#include <algorithm>

namespace qedsim::sim {

void PatternRuns::assign(u64 begin, u64 end, BytePattern pattern) {
  if (begin == end) return;
  // The runs that overlap or touch the new one are replaced by at most three.
  const auto first = std::ranges::lower_bound(runs_, begin, {}, &Run::end);
  const auto last = std::ranges::upper_bound(first, runs_.end(), end, {}, &Run::begin);
  std::array<Run, 3> parts{};
  std::size_t count = 0;
  const auto append = [&](const Run& run) {
    if (count != 0 && parts[count - 1].pattern == run.pattern) {
      parts[count - 1].end = run.end;
    } else {
      parts[count++] = run;
    }
  };
  if (first != last && first->begin < begin) append({first->begin, begin, first->pattern});
  append({begin, end, pattern});
  if (first != last && last[-1].end > end) append({end, last[-1].end, last[-1].pattern});
  runs_.insert(runs_.erase(first, last), parts.begin(), parts.begin() + count);
}

bool PatternRuns::write(u64 offset, ByteView bytes) {
  const u64 end = offset + bytes.size();
  // Most writes go on where another has ended.
  const auto before = std::ranges::lower_bound(runs_, offset, {}, &Run::end);
  if (before != runs_.end() && before->end == offset && before->pattern.matches(offset, bytes)) {
    if (before + 1 == runs_.end()) {
      before->end = end;
    } else {
      assign(offset, end, before->pattern);
    }
    return true;
  }
  const BytePattern pattern = BytePattern::starting_with(offset, bytes);
  if (!pattern.matches(offset, bytes)) return false;
  assign(offset, end, pattern);
  return true;
}

void PatternRuns::read(u64 offset, ByteSpan bytes) const {
  const u64 end = offset + bytes.size();
  u64 at = offset;
  const auto take_until = [&](u64 limit) {
    const ByteSpan part = bytes.subspan(at - offset, std::clamp(limit, at, end) - at);
    at += part.size();
    return part;
  };
  for (auto run = std::ranges::upper_bound(runs_, offset, {}, &Run::end);
       run != runs_.end() && at < end; ++run) {
    std::ranges::fill(take_until(run->begin), 0);
    const u64 begin = at;
    run->pattern.fill(begin, take_until(run->end));
  }
  std::ranges::fill(take_until(end), 0);
}

bool PatternRuns::holds(u64 length, BytePattern pattern) const {
  u64 checked = 0;
  for (auto run = runs_.begin(); checked < length; checked = run++->end) {
    if (run == runs_.end() || run->begin != checked) return false;
    if (run->pattern == pattern) continue;
    // Less than a word fits many patterns, of which the run has only one.
    const u64 size = std::min(run->end, length) - run->begin;
    if (size >= BytePattern::kWordBytes) return false;
    Bytes<BytePattern::kWordBytes> word{};
    run->pattern.fill(run->begin, word);
    if (!pattern.matches(run->begin, ByteView(word).first(size))) return false;
  }
  return true;
}

}  // namespace qedsim::sim
