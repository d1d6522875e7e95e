#include "sim/app/batch/first_difference.h"

#include "sim/output/decode/capture_reader.h"
#include "sim/output/decode/decode.h"

namespace qedsim::batch {
namespace {

/// A captured frame, or nothing after the end of the capture.
using Frame = std::optional<sim::CaptureReader::Record>;

i64 time_of(const Frame& frame) {
  return frame ? frame->nanoseconds : std::numeric_limits<i64>::max();
}

std::string line_of(const Frame& frame) {
  if (!frame) return "the capture has ended";
  return fmt::format("{} ns  {}", frame->nanoseconds, trim(sim::decode_frame(frame->frame).text));
}

/// Describes how two frames differ. Returns an empty string if their bytes and times match.
std::string difference_of(const Frame& one, const Frame& other) {
  if (!one || !other) return one || other ? "only one run has it" : "";
  if (!std::ranges::equal(one->frame, other->frame)) {
    return fmt::format("they differ from byte {}",
                       std::ranges::mismatch(one->frame, other->frame).in1 - one->frame.begin());
  }
  const i64 delay = other->nanoseconds - one->nanoseconds;
  if (delay == 0) return {};
  return fmt::format("the same bytes, {} ns {}", std::abs(delay), delay > 0 ? "later" : "earlier");
}

}  // namespace

std::optional<FirstDifference> find_first_difference(const std::filesystem::path& one,
                                                     const std::filesystem::path& other) {
  sim::CaptureReader one_capture(one);
  sim::CaptureReader other_capture(other);
  for (u64 number = 1;; ++number) {
    const Frame left = one_capture.next();
    const Frame right = other_capture.next();
    if (const std::string how = difference_of(left, right); !how.empty()) {
      return FirstDifference{number, std::min(time_of(left), time_of(right)),
                             fmt::format("{}\n< {}\n> {}", how, line_of(left), line_of(right))};
    }
    if (!left) return std::nullopt;
  }
}

}  // namespace qedsim::batch
