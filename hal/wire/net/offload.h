// What a NIC does to a frame on the host's behalf: VLAN tags, lengths, checksums and TCP
// segmentation.
#pragma once

#include "hal/wire/net/ip.h"

namespace qedsim::wire {

/// `control` is the tag's priority, drop-eligible bit and VLAN id. The frame must have a header.
Frame with_vlan_tag(ByteView frame, u16 control);
/// The frame must have a tag.
Frame without_vlan_tag(ByteView frame);
constexpr u16 control_of(const VlanTag& tag) {
  return static_cast<u16>(tag.priority << 13 | (tag.drop_eligible ? 1 << 12 : 0) | tag.id);
}

/// Makes the IP packet end where the frame does. Returns false if the frame has no IP header.
bool set_ip_length(ByteSpan frame);
/// Does nothing unless the frame has a whole IPv4 header.
void set_ip_checksum(ByteSpan frame);
/// Returns false unless a whole TCP segment or UDP datagram directly follows the IP header.
bool set_transport_checksum(ByteSpan frame);

enum class ChecksumVerdict : u8 { kNotChecked, kRight, kWrong };

/// Checks TCP's or UDP's checksum. Fragments, other protocols and UDP over IPv4 without a checksum
/// are not checked.
ChecksumVerdict check_transport_checksum(const NetworkLayer& network);

/// Cuts one long TCP segment into frames with at most `mss` bytes of payload each.
class Segmenter {
 public:
  /// Returns nothing unless the frame has an IP header, a TCP header directly after it, and
  /// payload. The lengths and checksums in the headers are ignored.
  static std::optional<Segmenter> of(Frame frame, u32 mss);

  [[nodiscard]] u32 longest_frame() const { return std::min(header_bytes_ + mss_, whole_.size()); }
  [[nodiscard]] bool is_done() const { return header_bytes_ + taken_ == whole_.size(); }
  /// Returns the next frame, with its lengths and checksums set.
  Frame next();

 private:
  Frame whole_;
  u32 mss_ = 0;
  std::optional<u32> ipv4_offset_;
  u32 tcp_offset_ = 0;
  u32 header_bytes_ = 0;
  u32 taken_ = 0;
};

}  // namespace qedsim::wire
