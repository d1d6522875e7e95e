#include <map>

#include "hal/wire/net/tcp.h"
#include "hal/wire/roce/roce.h"
#include "hal/wire/ulp/smc_clc.h"
#include "hal/wire/ulp/smc_llc.h"
#include "hal/wire/ulp/smc_summary.h"
#include "testbench/unit/linux_captures.h"
#include "testbench/unit/support.h"

namespace qedsim::wire::smc {
namespace {

/// What a TCP segment or a SEND carries; nothing for any other frame.
std::vector<u8> message_in(const std::vector<u8>& frame) {
  const LinkLayer link = parse_link_layer(frame).value();
  const NetworkLayer network = parse_network_layer(link).value();
  if (is_tcp(network)) return as_vector(parse_tcp(network.payload).value().payload);
  const RocePacket packet = parse_roce(network).value();
  return as_vector(packet.headers.bth.operation == Operation::kSendOnly ? packet.payload
                                                                        : ByteView());
}

std::vector<u8> linux_message(const std::string& capture, std::size_t frame_number) {
  return message_in(frames_of("smcr-" + capture + ".pcap").at(frame_number - 1));
}

template <class Body>
Body linux_llc(std::size_t frame_number) {
  return std::get<Body>(parse_llc(linux_message("v1-two-links", frame_number)).value());
}

TEST(SmcWire, OnlyTypesThatStartWithTheBits10AreOptional) {
  for (const u8 type : Bytes<7>{0x00, 0x05, 0x0a, 0x3f, 0x7f, 0xc0, 0xff}) {
    EXPECT_EQ(classify_unparsed(LinkMessage{type, 44}), Unparsed::kUnknownType) << int{type};
  }
  EXPECT_EQ(classify_unparsed(LinkMessage{0x80, 44}), Unparsed::kOptional);
  EXPECT_EQ(classify_unparsed(LinkMessage{0xbf, 44}), Unparsed::kOptional);
  EXPECT_EQ(classify_unparsed(LinkMessage{0x0a, 43}), Unparsed::kMalformed);
  EXPECT_EQ(classify_unparsed({}), Unparsed::kMalformed);
}

TEST(SmcWire, EveryVersion1MessageOfLinuxEncodesAgainToItsOwnBytes) {
  std::map<std::string_view, int> seen;
  for (const std::string name : {"v1-one-link", "v1-two-links", "v1-decline", "client-decline"}) {
    for (const std::vector<u8>& frame : frames_of("smcr-" + name + ".pcap")) {
      const std::vector<u8> bytes = message_in(frame);
      if (const auto clc = parse_clc(bytes)) {
        EXPECT_EQ(build_clc(*clc), bytes) << name;
        ++seen[name_of(clc->header.type)];
      } else if (const auto llc = parse_llc(bytes)) {
        EXPECT_EQ(as_vector(build_llc(*llc)), bytes) << name;
        ++seen[name_of(type_of(*llc))];
      } else if (const auto cdc = parse_cdc(bytes)) {
        EXPECT_EQ(as_vector(build_cdc(*cdc)), bytes) << name;
        ++seen[kCdcName];
      }
    }
  }
  // As tshark counts them.
  const std::map<std::string_view, int> expected{
      {"clc_proposal", 6},      {"clc_accept", 5},       {"clc_confirm", 5},
      {"clc_decline", 2},       {"llc_confirm_link", 8}, {"llc_add_link", 6},
      {"llc_add_link_cont", 4}, {"llc_delete_link", 23}, {"llc_confirm_rkey", 12},
      {"llc_test_link", 4},     {"llc_delete_rkey", 20}, {"cdc", 34}};
  EXPECT_EQ(seen, expected);
}

TEST(SmcWire, AcceptAndCdcAreReadAsTsharkReadsThem) {
  const Clc accept = parse_clc(linux_message("v1-one-link", 6)).value();
  const auto& terms = std::get<Terms>(accept.body);
  EXPECT_TRUE(accept.header.flag);
  EXPECT_EQ(terms.sender.gid, gid_of({192, 0, 2, 1}));
  EXPECT_EQ(std::tuple(terms.qp_number, terms.first_psn, mtu_bytes(terms.mtu)),
            std::tuple(0x15, 0x5db1e7, 1024));
  EXPECT_EQ(std::tuple(terms.rmb_key, terms.rmb_address, terms.element, terms.element_bytes()),
            std::tuple(0xf8b, 0xffff'8880'1e90'4000, 1, 16'384));

  const Cdc cdc = parse_cdc(linux_message("v1-one-link", 43)).value();
  EXPECT_EQ(build_cdc(cdc), build_cdc({2, 1, {1, 100}, {0, 100}, true}));
  EXPECT_EQ(linux_message("v1-two-links", 156),
            as_vector(build_cdc({.token = 4, .failover_validation = true})));
}

TEST(SmcWire, LlcMessagesAreReadAsTsharkReadsThem) {
  const auto add = linux_llc<AddLink>(13);
  EXPECT_EQ(add.gid, gid_of({192, 0, 2, 101}));
  EXPECT_EQ(std::tuple(add.qp_number, add.link, add.first_psn), std::tuple(0x11, 2, 0x616ae9));
  const auto confirm = linux_llc<ConfirmRkey>(39);
  const LinkKey other = confirm.keys.first(confirm.left).at(0);
  EXPECT_EQ(std::tuple(confirm.key, other.link, other.key), std::tuple(0x411, 1, 0xa32));
  EXPECT_EQ(linux_llc<DeleteRkey>(64).keys.first(1).at(0).key, 0xa32U);
  EXPECT_EQ(build_llc(linux_llc<DeleteLink>(158)),
            build_llc(DeleteLink{.orderly = true, .link = 2, .reason = DeleteLink::kLostPath}));
}

TEST(SmcWire, AddLinkContinuationNamesTheKeyOfTheAccept) {
  const Clc accept = parse_clc(linux_message("v1-two-links", 6)).value();
  EXPECT_EQ(linux_llc<AddLinkCont>(18).keys.first(1).at(0).known_key,
            std::get<Terms>(accept.body).rmb_key);
}

/// Linux never sends one.
TEST(SmcWire, ConfirmRkeyContinuationHoldsThreeKeys) {
  std::vector<LinkKey> keys{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}, {10, 11, 12}};
  ConfirmRkeyCont message{.reply = true, .negative = true, .left = 4};
  message.keys.fill_from(keys);
  EXPECT_EQ(as_vector(build_llc(message)),
            hex("082c00a0 04 01 00000002 0000000000000003 04 00000005 0000000000000006"
                "07 00000008 0000000000000009"));
  EXPECT_EQ(keys.size(), 1U);
}

TEST(SmcWire, MessageThatIsCutOrMisframedDoesNotParse) {
  const auto parses = [](ByteView bytes) {
    return parse_clc(bytes) || parse_llc(bytes) || parse_cdc(bytes);
  };
  for (const std::size_t frame : {4, 6, 9, 43}) {
    std::vector<u8> bytes = linux_message("v1-one-link", frame);
    EXPECT_TRUE(parses(bytes));
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      EXPECT_FALSE(parses(ByteView(bytes).first(size)));
    }
    bytes[1] ^= 1;  // The eye catcher, or the length.
    EXPECT_FALSE(parses(bytes));
  }
  std::vector<u8> proposal = linux_message("v1-one-link", 4);
  proposal[proposal.size() - 5] = 1;  // It promises an IPv6 prefix.
  EXPECT_FALSE(parses(proposal));
}

}  // namespace
}  // namespace qedsim::wire::smc
