#include "hal/wire/iwarp/mpa.h"

namespace qedsim::wire {
namespace {

constexpr Bytes<16> mpa_key_of(std::string_view text) {
  Bytes<16> key{};
  std::ranges::copy(text, key.begin());
  return key;
}

constexpr Bytes<16> kMpaRequestKey = mpa_key_of("MPA ID Req Frame");
constexpr Bytes<16> kMpaReplyKey = mpa_key_of("MPA ID Rep Frame");

}  // namespace

bool MpaHeader::is_sound() const {
  return (key == kMpaRequestKey || key == kMpaReplyKey) && private_data_bytes <= kMaxMpaPrivateData;
}

std::string_view MpaFrame::type() const {
  return !is_reply ? "mpa_request" : rejected ? "mpa_reject" : "mpa_reply";
}

std::vector<u8> build_mpa_frame(const MpaFrame& frame) {
  const std::size_t length = (frame.depths ? kSizeOf<MpaDepths> : 0) + frame.private_data.size();
  std::vector<u8> bytes(kSizeOf<MpaHeader> + length);
  ByteSpan out =
      encode_into(bytes, MpaHeader{frame.is_reply ? kMpaReplyKey : kMpaRequestKey, frame.markers,
                                   frame.crc, frame.rejected, frame.depths.has_value(),
                                   frame.revision, static_cast<u16>(length)});
  if (frame.depths) out = encode_into(out, *frame.depths);
  std::ranges::copy(frame.private_data, out.begin());
  return bytes;
}

std::optional<MpaFrame> parse_mpa_frame(ByteView bytes) {
  MpaHeader header{};
  if (!take(bytes, header) || !header.is_sound() || bytes.size() < header.private_data_bytes)
    return std::nullopt;
  bytes = bytes.first(header.private_data_bytes);
  const bool is_reply = header.key == kMpaReplyKey;
  MpaFrame frame{is_reply, header.markers, header.crc, is_reply && header.rejected,
                 header.revision};
  if (header.revision >= 2 && header.enhanced && !take(bytes, frame.depths.emplace()))
    return std::nullopt;
  frame.private_data.assign(bytes.begin(), bytes.end());
  return frame;
}

std::string describe_mpa_frame(const MpaFrame& frame) {
  return fmt::format("{} revision={}{}{}{} private_data={}", frame.type(), frame.revision,
                     frame.markers ? " markers" : "", frame.crc ? " crc" : "",
                     frame.depths ? describe(*frame.depths) : "", frame.private_data.size());
}

}  // namespace qedsim::wire
