// Describes the MPA frames and FPDUs in TCP segments.
#pragma once

#include <map>

#include "hal/wire/net/tcp.h"
#include "model/transport/mpa_stream.h"
#include "model/transport/tcp/tcp_streams.h"
#include "sim/output/decode/decode.h"

namespace qedsim::sim {

/// Decodes one segment without connection state. This finds an MPA request or reply, or FPDUs that
/// fill the segment exactly. It cannot know whether the FPDUs have CRCs.
void decode_iwarp(const wire::TcpSegment& segment, DecodedFrame& frame);

/// Reassembles the TCP streams of a capture, so it also finds FPDUs that span segments, and checks
/// their CRCs.
class IwarpStreams {
 public:
  /// The segment must have a good checksum.
  void decode(const wire::NetworkLayer& network, const wire::TcpSegment& segment,
              DecodedFrame& frame);

 private:
  using Key = std::tuple<wire::Gid, wire::Gid, u16, u16>;

  /// The most segments that are buffered behind a gap, which the capture may never fill.
  static constexpr std::size_t kMaxWaiting = 4096;

  struct Direction {
    u32 first_sequence = 0;
    transport::TcpReassembly stream;
    transport::MpaFrameReader reader;
    std::optional<wire::MpaFrame> start;
    std::optional<transport::MpaDeframer> deframer;
    bool is_lost = false;  ///< True if the stream turned out not to be MPA, or had a bad FPDU.
  };

  static void read(Direction& direction, const Direction* opposite, ByteView bytes,
                   bool are_described, DecodedFrame& frame);

  std::map<Key, Direction> directions_;
};

/// The names that the iWARP decoders add to a frame's `types`, other than RPC's.
std::vector<std::string> iwarp_types();

}  // namespace qedsim::sim
