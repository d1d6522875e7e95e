#include "hal/wire/ulp/smc_summary.h"

#include "hal/wire/ulp/smc_clc.h"
#include "hal/wire/ulp/smc_llc.h"

namespace qedsim::wire::smc {
namespace {

/// In version 2, the version number is in the top bits of the type byte, and the length has 16
/// bits.
struct LlcHeaderV2 {
  u8 version;
  LlcType type;
  u16 length;
  bool reply;

  static constexpr auto kLayout =
      wire_layout(field<4>("version", &LlcHeaderV2::version), field<4>("type", &LlcHeaderV2::type),
                  field<16>("length", &LlcHeaderV2::length), field<1>("reply", &LlcHeaderV2::reply),
                  reserved<7>());
};

Summary summary_of(std::string_view type, const std::string& details, bool is_reply) {
  return {type, fmt::format(" {}{}", type, details), is_reply};
}

std::string details_of(const ClcHeader& header, const Proposal& proposal) {
  std::string text = fmt::format(" v1_modes={}", name_of(header.modes));
  if (header.version > 1) {
    const auto modes = static_cast<Modes>((header.flag ? 2 : 0) | (header.second_flag ? 1 : 0));
    text += fmt::format(" v2_modes={}", name_of(modes));
  }
  return proposal.subnets ? text + " gid=" + wire::to_string(proposal.sender.gid) : text;
}

std::string details_of(const ClcHeader& header, const Terms& terms) {
  return fmt::format("{} gid={}{}", header.flag ? " first_contact" : "",
                     wire::to_string(terms.sender.gid), describe(terms));
}

std::string details_of(const ClcHeader& header, const Decline& decline) {
  return fmt::format("{} diagnosis={}", header.flag ? " out_of_sync" : "",
                     to_string(decline.diagnosis));
}

template <class Body>
std::string details_of(const Body& body) {
  std::string text = describe(body);
  if constexpr (requires { body.gid; }) text += " gid=" + wire::to_string(body.gid);
  if constexpr (requires { body.left; }) {
    for (const auto& entry : body.keys.first(body.left)) text += describe(entry);
  } else if constexpr (requires { body.count; }) {
    for (const auto& entry : body.keys.first(body.count)) text += describe(entry);
  }
  return text;
}

Summary summarize_llc(const Llc& message, const std::string& prefix) {
  const std::string details =
      std::visit([](const auto& body) { return details_of(body); }, message);
  return summary_of(name_of(type_of(message)), prefix + details, is_reply(message));
}

/// The first 44 bytes of a version 2 LLC message are as in version 1. Lists of keys or GIDs may
/// follow, and are left out of the summary.
std::optional<Summary> summarize_version_2(ByteView bytes) {
  const auto header = decode<LlcHeaderV2>(bytes);
  if (!header || header->version != 2 || !is_named(header->type) ||
      bytes.size() < kLinkMessageBytes) {
    return std::nullopt;
  }
  // Linux sends the length in host byte order, so both orders are accepted.
  const auto swapped = static_cast<u16>(header->length << 8 | header->length >> 8);
  if (header->length != bytes.size() && swapped != bytes.size()) return std::nullopt;

  LinkMessage shared{static_cast<u8>(header->type), kLinkMessageBytes};
  std::ranges::copy(bytes.subspan(3, kLinkMessageBytes - 3), shared.begin() + 3);
  const std::string prefix = " version=2";
  if (const auto message = parse_llc(shared)) return summarize_llc(*message, prefix);
  return summary_of(name_of(header->type), prefix + (header->reply ? " reply" : ""), header->reply);
}

}  // namespace

std::optional<Summary> summarize_clc(ByteView tcp_payload) {
  const std::optional<u16> length = clc_length(tcp_payload);
  if (!length || *length > tcp_payload.size()) return std::nullopt;
  const std::optional<Clc> message = parse_clc(tcp_payload.first(*length));
  if (!message) return std::nullopt;
  const ClcHeader& header = message->header;
  const std::string details =
      std::visit([&](const auto& body) { return details_of(header, body); }, message->body);
  return summary_of(name_of(header.type), fmt::format(" version={}{}", header.version, details),
                    header.type != ClcType::kClcProposal);
}

std::optional<Summary> summarize_send(ByteView bytes) {
  if (const auto cdc = parse_cdc(bytes)) {
    const std::string cursors =
        fmt::format(" producer={}:{} consumer={}:{}", cdc->producer.wraps, cdc->producer.offset,
                    cdc->consumer.wraps, cdc->consumer.offset);
    return summary_of(kCdcName, describe(*cdc) + cursors, false);
  }
  if (const auto llc = parse_llc(bytes)) return summarize_llc(*llc, "");
  return summarize_version_2(bytes);
}

std::vector<std::string> message_types() {
  std::vector<std::string> types{std::string(kCdcName)};
  for (const auto* names : {&enum_names<ClcType>(), &enum_names<LlcType>()}) {
    std::ranges::copy_if(*names, std::back_inserter(types),
                         [](const std::string& name) { return !name.empty(); });
  }
  return types;
}

}  // namespace qedsim::wire::smc
