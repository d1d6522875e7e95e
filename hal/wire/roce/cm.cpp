#include "hal/wire/roce/cm.h"

namespace qedsim::wire {
namespace {

constexpr u16 kFirstCmAttribute = 0x10;

template <std::size_t Index = 0>
std::optional<CmMessage> decode_cm_message(std::size_t index, ByteView body) {
  if constexpr (Index == std::variant_size_v<CmMessage>) {
    return std::nullopt;
  } else {
    using Body = std::variant_alternative_t<Index, CmMessage>;
    static_assert(kSizeOf<MadHeader> + kSizeOf<Body> == kMadBytes);
    if (index == Index) return decode_whole<Body>(body);
    return decode_cm_message<Index + 1>(index, body);
  }
}

std::string describe_service(u64 service_id) {
  return is_ip_service(service_id) ? fmt::format(" port={}", service_id & 0xffff) : "";
}

Gid ip_cm_address(const Gid& address) {
  Gid field = address;
  if (is_ipv4(address)) field[10] = field[11] = 0;
  return field;
}

}  // namespace

bool CmMad::is_reply() const {
  return type() != CmType::kCmReq && type() != CmType::kCmDreq && type() != CmType::kCmSidrReq;
}

Ece CmMad::ece() const {
  const auto with = [&](u32 high, u32 middle, u32 low) {
    return Ece{high << 16 | middle << 8 | low, attribute_modifier};
  };
  if (const auto* req = std::get_if<CmReq>(&message)) return {req->vendor_id, attribute_modifier};
  if (const auto* rep = std::get_if<CmRep>(&message)) {
    return with(rep->vendor_high[0], rep->vendor_middle[0], rep->vendor_low[0]);
  }
  if (const auto* rep = std::get_if<CmSidrRep>(&message)) {
    return with(rep->vendor_high[0], rep->vendor_high[1], rep->vendor_low[0]);
  }
  return {};
}

void CmMad::set_ece(Ece ece) {
  const auto high = static_cast<u8>(ece.vendor_id >> 16);
  const auto middle = static_cast<u8>(ece.vendor_id >> 8);
  const auto low = static_cast<u8>(ece.vendor_id);
  if (auto* req = std::get_if<CmReq>(&message)) {
    req->vendor_id = ece.vendor_id;
  } else if (auto* rep = std::get_if<CmRep>(&message)) {
    rep->vendor_high = {high};
    rep->vendor_middle = {middle};
    rep->vendor_low = {low};
  } else if (auto* sidr_rep = std::get_if<CmSidrRep>(&message)) {
    sidr_rep->vendor_high = {high, middle};
    sidr_rep->vendor_low = {low};
  } else {
    return;
  }
  attribute_modifier = ece.options;
}

std::optional<CmMad> parse_cm(ByteView payload) {
  MadHeader header{};
  if (payload.size() != kMadBytes || !take(payload, header) ||
      header.base_version != kMadBaseVersion || header.management_class != kMadClassCm ||
      header.method != kMadMethodSend) {
    return std::nullopt;
  }
  const auto message =
      decode_cm_message(header.attribute - std::size_t{kFirstCmAttribute}, payload);
  if (!message) return std::nullopt;
  return CmMad{header.transaction, *message, header.attribute_modifier, header.class_version};
}

Bytes<kMadBytes> build_cm(const CmMad& mad) {
  Bytes<kMadBytes> bytes{};
  const ByteSpan body = encode_into(
      bytes, MadHeader{.management_class = kMadClassCm,
                       .class_version = mad.class_version,
                       .method = kMadMethodSend,
                       .transaction = mad.transaction,
                       .attribute = static_cast<u16>(kFirstCmAttribute + mad.message.index()),
                       .attribute_modifier = mad.attribute_modifier});
  std::visit([&](const auto& message) { encode_into(body, message); }, mad.message);
  return bytes;
}

std::string describe_cm(const CmMad& mad) {
  // A REQ has too many fields for one line, so it shows those that tell connections apart.
  const Overloaded fields{
      [](const CmReq& req) {
        return fmt::format(" local_id={}{} local_qp={:#x} starting_psn={} mtu={}", req.local_id,
                           describe_service(req.service_id), req.local_qp, req.starting_psn,
                           cm_mtu_of(req.path_mtu));
      },
      [](const CmRej& rej) {
        return fmt::format("{} {}", describe(rej), name_of(rej.known_reason()));
      },
      [](const CmSidrReq& req) { return describe(req) + describe_service(req.service_id); },
      [](const auto& message) { return describe(message); }};
  std::string text = std::string(name_of(mad.type())) + std::visit(fields, mad.message);
  if (const Ece ece = mad.ece(); ece != Ece{}) {
    text += fmt::format(" ece_vendor={:#x} ece_options={:#x}", ece.vendor_id, ece.options);
  }
  return text;
}

IpCmHeader IpCmHeader::between(const Gid& source, u16 source_port, const Gid& destination) {
  return {.ip_version = static_cast<u8>(is_ipv4(source) ? 4 : 6),
          .source_port = source_port,
          .source = ip_cm_address(source),
          .destination = ip_cm_address(destination)};
}

bool IpCmHeader::is_for(const Gid& address) const {
  if (major_version != 0) return false;
  if (is_ipv4(address)) return ip_version == 4 && ipv4_of(destination) == ipv4_of(address);
  return ip_version == 6 && destination == address;
}

}  // namespace qedsim::wire
