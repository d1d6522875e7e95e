#include "hal/wire/roce/cm.h"
#include "hal/wire/roce/roce.h"
#include "sim/drivers/cm/neighbours.h"
#include "testbench/unit/linux_captures.h"
#include "testbench/unit/support.h"

namespace qedsim::wire {
namespace {

std::vector<std::vector<u8>> mads_of(const std::filesystem::path& capture) {
  std::vector<std::vector<u8>> mads;
  for (const std::vector<u8>& frame : frames_of(capture)) {
    const LinkLayer link = parse_link_layer(frame).value();
    const NetworkLayer network = parse_network_layer(link).value();
    if (!is_roce(link, network)) continue;
    const RocePacket packet = parse_roce(network).value();
    if (packet.headers.bth.destination_qp == kMadQp) mads.push_back(as_vector(packet.payload));
  }
  return mads;
}

TEST(CmWire, EveryMessageOfLinuxEncodesAgainToItsOwnBytes) {
  std::map<CmType, int> seen;
  for (const auto& file : std::filesystem::directory_iterator(linux_captures())) {
    if (file.path().extension() != ".pcap") continue;
    for (const std::vector<u8>& bytes : mads_of(file.path().filename())) {
      const CmMad mad = parse_cm(bytes).value();
      EXPECT_EQ(as_vector(build_cm(mad)), bytes) << file << describe_cm(mad);
      ++seen[mad.type()];
    }
  }
  // As tshark counts them.
  using enum CmType;
  const std::map<CmType, int> expected{{kCmReq, 17},    {kCmRej, 3},    {kCmRep, 14},
                                       {kCmRtu, 14},    {kCmDreq, 14},  {kCmDrep, 14},
                                       {kCmSidrReq, 1}, {kCmSidrRep, 1}};
  EXPECT_EQ(seen, expected);
}

TEST(CmWire, ReadsWhatTheLinuxProgramsWereGiven) {
  const auto mads = mads_of("roce-ece.pcap");
  const CmMad first = parse_cm(mads[0]).value();
  const auto& req = std::get<CmReq>(first.message);
  EXPECT_EQ(first.ece(), (Ece{0xabcdef, 0x1234567f}));
  EXPECT_EQ(parse_cm(mads[1])->ece(), (Ece{0xabcdef, 0x10000003}));
  EXPECT_EQ(req.service_id, ip_service_id(kProtocolTcp, 7472));
  EXPECT_EQ(req.local_qp, 0x123U);
  EXPECT_EQ(req.retry_count, 7);
  EXPECT_EQ(cm_mtu_of(req.path_mtu), 1024U);

  const Gid server = gid_of({192, 0, 2, 1});
  const Gid client = gid_of({192, 0, 2, 2});
  const auto header = decode_whole<IpCmHeader>(req.private_data);
  EXPECT_EQ(encode(header), encode(IpCmHeader::between(client, 0x90fb, server)));
  EXPECT_TRUE(header.is_for(server));
  EXPECT_FALSE(header.is_for(client));

  const auto rej = std::get<CmRej>(parse_cm(mads_of("roce-rej-consumer.pcap")[1])->message);
  EXPECT_EQ(rej.known_reason(), RejectReason::kConsumer);
  EXPECT_EQ(std::string(rej.private_data.begin(), rej.private_data.begin() + 9), "not today");
}

/// The front of a MAD from its attribute ID on.
std::vector<u8> from_attribute(const CmMad& mad, std::size_t bytes) {
  return as_vector(ByteView(build_cm(mad)).subspan(16, bytes));
}

TEST(CmWire, WhatTheCapturesLackLiesAsTheTablesSay) {
  EXPECT_EQ(from_attribute({.message = CmMra{1, 2, Answered::kRep, 24}}, 18),
            hex("0011 0000 00000000 00000001 00000002 40 c0"));
  CmMad sidr{.message = CmSidrRep{.request_id = 1, .service_qp = 0x123456}};
  sidr.set_ece({0xabcdef, 0x01020304});
  EXPECT_EQ(from_attribute(sidr, 20), hex("0018 0000 01020304 00000001 0000abcd 123456ef"));
  EXPECT_EQ(sidr.ece(), (Ece{0xabcdef, 0x01020304}));
}

TEST(CmWire, RefusesWhatIsNoWholeCmMessage) {
  const std::vector<u8> good = as_vector(build_cm({.message = CmRtu{}}));
  EXPECT_TRUE(parse_cm(good));
  EXPECT_FALSE(parse_cm(ByteView(good).first(255)));
  // Base version, class, method, and the attributes on either side of the nine.
  for (const auto& [at, value] : {std::pair{0, 2}, {1, 3}, {3, 1}, {17, 0x0f}, {17, 0x19}}) {
    std::vector<u8> bad = good;
    bad[at] = static_cast<u8>(value);
    EXPECT_FALSE(parse_cm(bad)) << at;
  }
}

static_assert(cm_time_of(20) == 4'294'967'296ns && cm_time_code(64ms) == 14);

constexpr MacAddress kMacA{2, 0, 0, 0, 0, 1};
constexpr MacAddress kMacB{2, 0, 0, 0, 0, 2};
constexpr Gid kIpA = gid_of({10, 0, 0, 1});
constexpr Gid kIpB = gid_of({10, 0, 0, 2});

TEST(NeighbourWire, ArpIsAsRfc826DrawsIt) {
  EXPECT_EQ(as_vector(build_neighbour({false, kIpA, kMacA, kIpB}).bytes()),
            hex("ffffffffffff 020000000001 0806 0001 0800 06 04 0001"
                "020000000001 0a000001 000000000000 0a000002"));
}

TEST(NeighbourWire, EachMessageComesBackAndNoPartOfOneDoes) {
  const Gid a = link_local_gid(kMacA);
  const Gid b = link_local_gid(kMacB);
  for (const NeighbourMessage& message : {NeighbourMessage{false, kIpA, kMacA, kIpB},
                                          {true, kIpA, kMacA, kIpB, kMacB},
                                          {false, a, kMacA, b},
                                          {true, a, kMacA, b, kMacB}}) {
    const Frame frame = build_neighbour(message);
    EXPECT_EQ(parse_neighbour(*parse_link_layer(frame.bytes())), message);
    for (u32 size = kSizeOf<EthernetHeader>; size < frame.size(); ++size) {
      EXPECT_FALSE(parse_neighbour(*parse_link_layer(frame.bytes().first(size)))) << size;
    }
  }
}

TEST(NeighbourWire, DiscoveryRefusesARoutedPacketAndAnEmptyOption) {
  for (const std::size_t at : {14 + 7, 14 + 40 + 25}) {
    const Frame frame = build_neighbour({false, link_local_gid(kMacA), kMacA, Gid{0xfd}});
    --frame.bytes()[at];
    EXPECT_FALSE(parse_neighbour(*parse_link_layer(frame.bytes()))) << at;
  }
}

class NeighbourTable : public testing::Test {
 protected:
  std::string outputs() {
    const Overloaded words{
        [](const NeighbourMessage& message) { return std::string(name_of(message.type())); },
        [](const cm::Neighbours::Resolution& found) {
          return found.mac ? to_string(*found.mac) : "none";
        }};
    std::string text;
    while (const auto output = table.take_output()) text += std::visit(words, *output) + ";";
    return text;
  }

  Component counters{nullptr, "cm"};
  cm::Neighbours table{counters, {kMacA, kIpA, 1ms, 1}};
};

TEST_F(NeighbourTable, AsksOnceForManyAndThenRemembers) {
  table.search(kIpB, 0us);
  table.search(kIpB, 1us);
  table.receive({true, kIpB, kMacB, kIpA, kMacA});
  table.search(kIpB, 2us);
  EXPECT_EQ(outputs(), "arp_request;02:00:00:00:00:02;02:00:00:00:00:02;");
  EXPECT_EQ(table.next_deadline(), kForever);
}

TEST_F(NeighbourTable, GivesUpAfterItsRetries) {
  table.search(kIpB, 0us);
  table.expire(1ms);
  table.expire(2ms - Time{1});
  EXPECT_EQ(outputs(), "arp_request;arp_request;");
  table.expire(2ms);
  EXPECT_EQ(outputs(), "none;");
}

TEST_F(NeighbourTable, LearnsOnlyFromThoseWhoAskForIt) {
  const Gid other = gid_of({10, 0, 0, 3});
  table.receive({false, other, {2, 0, 0, 0, 0, 3}, kIpB});
  table.receive({false, kIpB, kMacB, kIpA});
  table.search(kIpB, 0us);
  table.search(other, 0us);
  EXPECT_EQ(outputs(), "arp_reply;02:00:00:00:00:02;arp_request;");
}

}  // namespace
}  // namespace qedsim::wire
