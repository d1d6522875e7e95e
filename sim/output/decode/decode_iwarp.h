// Describes the MPA frames and FPDUs in TCP segments.
#pragma once

#include <map>

#include "hal/wire/net/tcp.h"
#include "model/transport/mpa_stream.h"
#include "model/transport/tcp_streams.h"
#include "sim/output/decode/decode.h"

namespace qedsim::sim {

/// For a segment by itself. It finds an MPA frame, or FPDUs that fill the segment exactly. It
/// cannot know whether they have CRCs.
void decode_iwarp(const wire::TcpSegment& segment, DecodedFrame& frame);

/// Follows the connections of a capture, and so also finds FPDUs that are cut, and checks CRCs.
class IwarpStreams {
 public:
  /// Only for a segment with a good checksum.
  void decode(const wire::NetworkLayer& network, const wire::TcpSegment& segment,
              DecodedFrame& frame);

 private:
  using Key = std::tuple<wire::Gid, wire::Gid, u16, u16>;

  /// Segments behind a gap that the capture may never fill.
  static constexpr std::size_t kMaxWaiting = 4096;

  struct Direction {
    u32 first_sequence = 0;
    transport::TcpReassembly stream;
    transport::MpaFrameReader reader;
    std::optional<wire::MpaFrame> start;
    std::optional<transport::MpaDeframer> deframer;
    bool is_lost = false;  ///< It is not MPA after all, or an FPDU was bad.
  };

  static void read(Direction& direction, const Direction* opposite, ByteView bytes,
                   bool are_described, DecodedFrame& frame);

  std::map<Key, Direction> directions_;
};

/// The words that these add to a frame's `types`, other than RPC's.
std::vector<std::string> iwarp_types();

}  // namespace qedsim::sim
