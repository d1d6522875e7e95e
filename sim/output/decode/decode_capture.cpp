#include "sim/output/decode/decode_capture.h"

#include <fmt/core.h>

#include "hal/base/text.h"
#include "sim/output/decode/capture_reader.h"
#include "sim/output/decode/decode_iwarp.h"

namespace qedsim::sim {

DecodeTotals decode_capture(const std::filesystem::path& path,
                            const std::function<void(const std::string&)>& print) {
  constexpr i64 kPerSecond = 1'000'000'000;
  CaptureReader capture(path);
  DecodeTotals totals;
  IwarpStreams streams;
  while (const auto record = capture.next()) {
    DecodedFrame frame = decode_frame(record->frame, {record->missing != 0, &streams});
    if (record->missing != 0) {
      frame.text += fmt::format(" (the last {} bytes were not captured)", record->missing);
    }
    totals.bad_checksums += frame.bad_checksum ? 1 : 0;
    totals.undecoded += frame.undecoded ? 1 : 0;
    print(fmt::format("{} {}.{:09} {}", ++totals.frames, record->nanoseconds / kPerSecond,
                      record->nanoseconds % kPerSecond, trim(frame.text)));
  }
  // A damaged file is not an error, since the frames before the damage are still useful.
  if (!capture.damage().empty()) {
    ++totals.undecoded;
    print(fmt::format("{} undecoded: {}", ++totals.frames, capture.damage()));
  }
  return totals;
}

}  // namespace qedsim::sim
