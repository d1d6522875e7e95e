// Describes captured frames, with the same parsers that the NIC uses.
#pragma once

#include <string>

#include "hal/wire/roce/roce.h"

namespace qedsim::sim {

class IwarpStreams;

/// What a capture knows of a frame, beyond its bytes.
struct DecodeContext {
  /// Its end is missing, so no checksum can be verified.
  bool is_cut = false;
  /// The connections so far. Without them, a TCP segment is taken by itself.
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
  /// The words of `text` that say what it is, outermost first. Fault rules match these.
  std::vector<std::string_view> types;
  /// Empty for a frame that is neither a request nor an answer to one.
  std::optional<bool> is_reply;
  std::optional<Roce> roce;
  /// Of a message that a driver sends again by itself, and so with a new PSN.
  std::optional<u64> transaction;
  bool bad_checksum = false;
  /// A header would not parse. A protocol that is simply unknown is named, and is not this.
  bool undecoded = false;
};

DecodedFrame decode_frame(ByteView bytes, DecodeContext context = {});

/// Every word that can stand in a DecodedFrame's `types`.
std::vector<std::string> frame_types();
/// Those of them that name a message from one driver to another.
std::vector<std::string> message_types();

}  // namespace qedsim::sim
