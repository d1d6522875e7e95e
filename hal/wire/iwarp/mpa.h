// MPA (RFC 5044, RFC 6581): the two frames that start a connection, and the parts of an FPDU.
#pragma once

#include <vector>

#include "hal/base/layout.h"

namespace qedsim::wire {

/// With revision 2, this includes the four bytes of MpaDepths.
inline constexpr u32 kMaxMpaPrivateData = 512;

struct MpaHeader {
  Bytes<16> key;
  bool markers;  ///< The frame's sender wants to receive markers.
  bool crc;
  bool rejected;
  bool enhanced;
  u8 revision;
  u16 private_data_bytes;

  /// Whether the key is that of a request or a reply, and the private data's length is allowed.
  [[nodiscard]] bool is_sound() const;

  using H = MpaHeader;
  static constexpr auto kLayout = wire_layout(
      field<128>("key", &H::key), field<1>("markers", &H::markers), field<1>("crc", &H::crc),
      field<1>("rejected", &H::rejected), field<1>("enhanced", &H::enhanced), reserved<4>(),
      field<8>("revision", &H::revision), field<16>("private_data", &H::private_data_bytes));
};

inline constexpr u32 kMaxMpaFrameBytes = kSizeOf<MpaHeader> + kMaxMpaPrivateData;

/// The IRD, ORD and flags that precede the user's private data in an enhanced frame (RFC 6581, 9).
struct MpaDepths {
  /// As an IRD or an ORD, this value leaves the negotiation to the upper layer.
  static constexpr u16 kNotNegotiated = 0x3fff;

  bool peer_to_peer;
  bool send_rtr;
  u16 ird;
  bool write_rtr;
  bool read_rtr;
  u16 ord;

  using D = MpaDepths;
  static constexpr auto kLayout =
      wire_layout(field<1>("peer_to_peer", &D::peer_to_peer), field<1>("send_rtr", &D::send_rtr),
                  field<14>("ird", &D::ird), field<1>("write_rtr", &D::write_rtr),
                  field<1>("read_rtr", &D::read_rtr), field<14>("ord", &D::ord));
};

/// A request or a reply.
struct MpaFrame {
  bool is_reply = false;
  bool markers = false;
  bool crc = false;
  bool rejected = false;
  u8 revision = 1;
  std::optional<MpaDepths> depths;
  std::vector<u8> private_data;

  /// `mpa_request`, `mpa_reply` or `mpa_reject`.
  [[nodiscard]] std::string_view type() const;
};

std::vector<u8> build_mpa_frame(const MpaFrame& frame);
/// Returns nothing unless `bytes` begins with a whole frame.
std::optional<MpaFrame> parse_mpa_frame(ByteView bytes);
std::string describe_mpa_frame(const MpaFrame& frame);

// An FPDU is a length, a ULPDU, padding to four bytes and a CRC, with any markers among them.
struct FpduLength {
  u16 ulpdu_bytes;

  static constexpr auto kLayout = wire_layout(field<16>("ulpdu_bytes", &FpduLength::ulpdu_bytes));
};

struct MpaMarker {
  static constexpr u32 kInterval = 512;

  /// The distance back to the length field of the FPDU that contains the marker. It is 0 if the
  /// marker comes just before that field.
  u16 pointer;

  static constexpr auto kLayout =
      wire_layout(reserved<16>(), field<16>("pointer", &MpaMarker::pointer));
};

/// As in iSCSI, the least significant byte comes first.
struct FpduCrc {
  u32 value;

  static constexpr auto kLayout = host_layout(field<32>("crc", &FpduCrc::value));
};

}  // namespace qedsim::wire
