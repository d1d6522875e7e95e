#include "sim/output/recorders/frame_digest.h"

#include "hal/base/crc.h"
#include "hal/hsi/registers.h"

namespace qedsim::sim {
namespace {

/// This uses CRC-64. The CRC-32 or CRC32c of a payload followed by its own ICRC or MPA CRC is the
/// same for every payload, so it would hide changes.
u64 extend_crc(u64 crc, ByteView bytes) { return crc64_of(bytes, crc); }

}  // namespace

void FrameDigest::Direction::add(const wire::Frame& frame, Time time) {
  ++frames;
  if (!first) first = time;
  last = time;
  content = extend_crc(content, frame.bytes());
  timing = extend_crc(timing, encode(hsi::Word{static_cast<u64>(time.count())}));
}

}  // namespace qedsim::sim
