// Describes captured frames, with the same parsers that the NIC uses.
#pragma once

#include <string>

#include "hal/wire/roce/roce.h"

namespace qedsim::sim {

class IwarpStreams;

/// What the capture tells the decoder about a frame, beyond the frame's bytes.
struct DecodeContext {
  /// True if the frame was truncated, so that no checksum can be verified.
  bool is_cut = false;
  /// The TCP connections seen so far. If null, each segment is decoded on its own.
  IwarpStreams* streams = nullptr;
};

struct DecodedFrame {
  struct Roce {
    wire::Gid source;
    wire::Gid destination;
    wire::TransportHeaders headers;
  };

  DecodeContext context;
  std::string text;
  /// The frame's type names as they appear in `text`, outermost first. Fault rules match these.
  std::vector<std::string_view> types;
  /// Empty for a frame that is neither a request nor a reply.
  std::optional<bool> is_reply;
  std::optional<Roce> roce;
  /// Identifies a message across retransmissions where no PSN does: a CM transaction ID, or a hash
  /// of a TCP segment's connection and sequence number.
  std::optional<u64> transaction;
  bool bad_checksum = false;
  /// True if a header failed to parse. A protocol that is merely unknown does not set this.
  bool undecoded = false;
};

DecodedFrame decode_frame(ByteView bytes, DecodeContext context = {});

/// Every name that can appear in a DecodedFrame's `types`.
std::vector<std::string> frame_types();
/// The subset of `frame_types` that names messages between drivers: CM, RPC and SMC-R.
std::vector<std::string> message_types();

}  // namespace qedsim::sim
