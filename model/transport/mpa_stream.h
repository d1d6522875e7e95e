// One direction of an MPA connection, from its start frame on (RFC 5044).
#pragma once

#include "hal/base/buffer.h"
#include "hal/wire/iwarp/ddp.h"
#include "hal/wire/iwarp/mpa.h"

namespace qedsim::transport {

struct MpaFraming {
  bool crc = false;
  bool markers = false;

  /// The longest ULPDU whose FPDU fits in a TCP segment wherever the markers fall (4.5).
  [[nodiscard]] u32 max_ulpdu(u32 segment_bytes) const;
};

/// Collects the request or the reply from the front of a TCP stream.
class MpaFrameReader {
 public:
  enum class State : u8 { kPartial, kWhole, kInvalid };

  /// Takes what belongs to the frame off the front of `bytes`.
  State take(ByteView& bytes);
  [[nodiscard]] ByteView frame() const { return frame_; }

 private:
  std::vector<u8> frame_;
};

class MpaFramer {
 public:
  MpaFramer() = default;
  explicit MpaFramer(MpaFraming framing) : framing_(framing) {}

  /// The next FPDU. With markers, `ulpdu` is at most 64,768 bytes.
  Buffer frame(ByteView ulpdu);

 private:
  MpaFraming framing_;
  u32 position_ = 0;  ///< In the stream. Markers go by this, so TCP's numbers may wrap.
};

/// Finds the FPDUs in a stream that is cut anywhere. Nothing comes out before its CRC is checked.
class MpaDeframer {
 public:
  struct Fpdu {
    Buffer ulpdu;
    wire::StreamError error;  ///< After an error, the rest of the stream cannot be trusted.
    bool was_cut;             ///< It came in more than one piece.
  };

  MpaDeframer() = default;
  /// `position` is where in the stream of FPDUs it starts.
  explicit MpaDeframer(MpaFraming framing, u32 position = 0)
      : framing_(framing), position_(position) {}

  /// Takes bytes off the front of `bytes` up to the end of one FPDU. Empty if they ran out first.
  std::optional<Fpdu> take(ByteView& bytes);
  /// Goes back to the start of the FPDU that is not yet whole, or else of the last one.
  void rewind();
  /// Whether what has come of an FPDU could be all of it, were its length field wrong.
  [[nodiscard]] bool partial_could_be_whole() const;

 private:
  /// The size of the FPDU that starts with `front`, or if that does not say, the bytes that would.
  [[nodiscard]] u32 bytes_needed(ByteView front) const;
  Fpdu unframe(ByteView fpdu, bool was_cut);

  MpaFraming framing_;
  u32 position_ = 0;  ///< Of the FPDU in hand.
  u32 last_position_ = 0;
  std::vector<u8> partial_;
};

}  // namespace qedsim::transport
