#include "hal/wire/ulp/smc_llc.h"

namespace qedsim::wire::smc {
namespace {

constexpr u8 kCdcType = 0xfe;
constexpr std::size_t kTypeAndLengthBytes = 2;

template <HasLayout Body>
LinkMessage framed(u8 type, const Body& body) {
  static_assert(kTypeAndLengthBytes + kSizeOf<Body> == kLinkMessageBytes);
  LinkMessage bytes{type, kLinkMessageBytes};
  encode_into(ByteSpan(bytes).subspan(kTypeAndLengthBytes), body);
  return bytes;
}

bool is_framed(ByteView bytes) {
  return bytes.size() == kLinkMessageBytes && bytes[1] == kLinkMessageBytes;
}

template <std::size_t Index = 0>
std::optional<Llc> llc_body(LlcType type, ByteView bytes) {
  if constexpr (Index == std::variant_size_v<Llc>) {
    return std::nullopt;
  } else {
    using Body = std::variant_alternative_t<Index, Llc>;
    return Body::kType == type ? decode_whole<Body>(bytes) : llc_body<Index + 1>(type, bytes);
  }
}

}  // namespace

LinkMessage build_llc(const Llc& message) {
  return std::visit([](const auto& body) { return framed(static_cast<u8>(body.kType), body); },
                    message);
}

LinkMessage build_cdc(const Cdc& message) { return framed(kCdcType, message); }

std::optional<Llc> parse_llc(ByteView bytes) {
  if (!is_framed(bytes)) return std::nullopt;
  return llc_body(LlcType{bytes[0]}, bytes.subspan(kTypeAndLengthBytes));
}

std::optional<Cdc> parse_cdc(ByteView bytes) {
  if (!is_framed(bytes) || bytes[0] != kCdcType) return std::nullopt;
  return decode_whole<Cdc>(bytes.subspan(kTypeAndLengthBytes));
}

Unparsed classify_unparsed(ByteView bytes) {
  if (!is_framed(bytes)) return Unparsed::kMalformed;
  return bytes[0] >> 6 == 0b10 ? Unparsed::kOptional : Unparsed::kUnknownType;
}

LlcType type_of(const Llc& message) {
  return std::visit([](const auto& body) { return body.kType; }, message);
}

bool is_reply(const Llc& message) {
  return std::visit([](const auto& body) { return body.reply; }, message);
}

}  // namespace qedsim::wire::smc
