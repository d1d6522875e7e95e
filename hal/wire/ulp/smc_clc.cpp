#include "hal/wire/ulp/smc_clc.h"

namespace qedsim::wire::smc {
namespace {

struct Trailer {
  u32 eye_catcher;

  static constexpr auto kLayout = wire_layout(field<32>("eye_catcher", &Trailer::eye_catcher));
};

struct ProposalHead {
  Sender sender;
  u16 growth_bytes;

  static constexpr auto kLayout =
      wire_layout(nested("sender", &ProposalHead::sender),
                  field<16>("growth_bytes", &ProposalHead::growth_bytes));
};

struct SubnetArea {
  Ipv4Address ipv4;
  u8 ipv4_length;
  u8 ipv6_count;

  static constexpr auto kLayout = wire_layout(
      field<32>("ipv4", &SubnetArea::ipv4), field<8>("ipv4_length", &SubnetArea::ipv4_length),
      reserved<16>(), field<8>("ipv6_count", &SubnetArea::ipv6_count));
};

constexpr std::pair<Diagnosis, std::string_view> kDiagnosisNames[] = {
    {Diagnosis::kNoMemory, "no_memory"},
    {Diagnosis::kConfirmLinkTimeout, "confirm_link_timeout"},
    {Diagnosis::kPeerNoSmc, "peer_no_smc"},
    {Diagnosis::kNoDevice, "no_device"},
    {Diagnosis::kModeUnsupported, "mode_unsupported"},
    {Diagnosis::kRmbEyeCatcher, "rmb_eye_catcher"},
    {Diagnosis::kDifferentPrefix, "different_prefix"},
    {Diagnosis::kNoActiveLink, "no_active_link"},
    {Diagnosis::kUnknownLink, "unknown_link"},
    {Diagnosis::kVersionMismatch, "version_mismatch"},
    {Diagnosis::kOutOfSync, "out_of_sync"},
    {Diagnosis::kKeyTableFull, "key_table_full"},
    {Diagnosis::kLinkNotReady, "link_not_ready"},
    {Diagnosis::kRmbNotConfirmed, "rmb_not_confirmed"}};

bool is_eye_catcher(u32 word) { return word == kSmcrEyeCatcher || word == kSmcdEyeCatcher; }

void put_bytes(std::vector<u8>& out, ByteView bytes) {
  out.insert(out.end(), bytes.begin(), bytes.end());
}

void put_body(std::vector<u8>& out, const HasLayout auto& body) { put_bytes(out, encode(body)); }

void put_body(std::vector<u8>& out, const Proposal& proposal) {
  put_body(out, ProposalHead{proposal.sender, static_cast<u16>(proposal.growth_area.size())});
  put_bytes(out, proposal.growth_area);
  if (!proposal.subnets) return;
  const auto& [ipv4, ipv4_length, ipv6] = *proposal.subnets;
  put_body(out, SubnetArea{ipv4, ipv4_length, static_cast<u8>(ipv6.size())});
  for (const Ipv6Prefix& prefix : ipv6) put_body(out, prefix);
}

bool take_proposal(ByteView& bytes, Modes modes, Proposal& proposal) {
  ProposalHead head{};
  if (!take(bytes, head) || head.growth_bytes > bytes.size()) return false;
  proposal.sender = head.sender;
  put_bytes(proposal.growth_area, bytes.first(head.growth_bytes));
  bytes = bytes.subspan(head.growth_bytes);
  if (modes == Modes::kNone) return true;

  SubnetArea area{};
  if (!take(bytes, area)) return false;
  proposal.subnets = {area.ipv4, area.ipv4_length, std::vector<Ipv6Prefix>(area.ipv6_count)};
  return std::ranges::all_of(proposal.subnets->ipv6,
                             [&](Ipv6Prefix& prefix) { return take(bytes, prefix); });
}

bool take_body(ByteView& bytes, Clc& message) {
  switch (message.header.type) {
    case ClcType::kClcProposal:
      return take_proposal(bytes, message.header.modes, message.body.emplace<Proposal>());
    case ClcType::kClcAccept:
    case ClcType::kClcConfirm: return take(bytes, message.body.emplace<Terms>());
    case ClcType::kClcDecline: return take(bytes, message.body.emplace<Decline>());
  }
  return false;
}

}  // namespace

std::string to_string(Diagnosis diagnosis) {
  for (const auto& [known, name] : kDiagnosisNames) {
    if (known == diagnosis) return std::string(name);
  }
  return fmt::format("{:#010x}", static_cast<u32>(diagnosis));
}

std::vector<u8> build_clc(const Clc& message) {
  std::vector<u8> bytes(kSizeOf<ClcHeader>);
  std::visit([&](const auto& body) { put_body(bytes, body); }, message.body);
  put_bytes(bytes, message.extension);
  put_body(bytes, Trailer{message.header.eye_catcher});
  ClcHeader header = message.header;
  header.length = static_cast<u16>(bytes.size());
  encode_into(bytes, header);
  return bytes;
}

std::optional<u16> clc_length(ByteView bytes) {
  const auto header = decode<ClcHeader>(bytes);
  if (!header || !is_eye_catcher(header->eye_catcher) || header->version == 0 ||
      header->length < kSizeOf<ClcHeader> + kSizeOf<Trailer>) {
    return std::nullopt;
  }
  return header->length;
}

std::optional<Clc> parse_clc(ByteView bytes) {
  if (clc_length(bytes) != bytes.size()) return std::nullopt;
  if (!is_eye_catcher(decode_whole<Trailer>(bytes.last(kSizeOf<Trailer>)).eye_catcher)) {
    return std::nullopt;
  }
  Clc message{};
  ByteView rest = bytes.first(bytes.size() - kSizeOf<Trailer>);
  if (!take(rest, message.header) || !take_body(rest, message)) return std::nullopt;
  put_bytes(message.extension, rest);
  return message;
}

}  // namespace qedsim::wire::smc
