#include "hal/wire/net/pfc.h"
#include "hal/wire/roce/icrc.h"
#include "hal/wire/roce/roce.h"
#include "sim/output/decode/decode.h"
#include "testbench/unit/support.h"

namespace qedsim::wire {
namespace {

static_assert(encode(Aeth{.kind = AckKind::kNak, .code = 2, .msn = 0x010203}) ==
              Bytes<4>{0x62, 0x01, 0x02, 0x03});

TEST(Bth, BitsLieAsTheSpecificationDrawsThem) {
  const Bth bth{.service = Service::kUd,
                .operation = Operation::kSendOnly,
                .solicited = true,
                .pad = 3,
                .backward_congestion = true,
                .destination_qp = 0x123456,
                .ack_request = true,
                .psn = 0xabcdef};
  EXPECT_EQ(as_vector(encode(bth)), hex("64b0ffff 40123456 80abcdef"));
  EXPECT_FALSE(decode<Bth>(hex("64b0ffff 40123456 80abcd")));
}

TEST(Checksum, MatchesTheExampleOfRfc1071) {
  EXPECT_EQ(internet_checksum(hex("0001 f203 f4f5 f6f7")), static_cast<u16>(~0xddf2));
}

TEST(Checksum, CarriesAroundTheEnd) {
  // 0xffff + 0xffff + 0x0001 is 0x1ffff, whose carry makes another: 0xffff + 1, and then 0x0001.
  EXPECT_EQ(internet_checksum(hex("ffff ffff 0001")), 0xfffe);
  EXPECT_EQ(internet_checksum({}, 0xffff'ffff'0000'0001), 0xfffe);
  EXPECT_EQ(internet_checksum(hex("0000 0000")), 0xffff);
}

TEST(Operation, IsFoundAgainFromItsTraits) {
  for (u8 code = 0; code < 32; ++code) {
    const Operation operation{code};
    if (traits_of(operation).message == Message::kNone) continue;
    EXPECT_EQ(operation_for(traits_of(operation)),
              operation == Operation::kFetchAdd ? Operation::kCompareSwap : operation);
  }
}

TEST(Pfc, NamesOnlyThePrioritiesThatItSets) {
  PauseTimes times;
  times[3] = 0x1234;
  const Frame frame = build_pfc({2, 0, 0, 0, 0, 1}, times);
  EXPECT_EQ(as_vector(frame.bytes().first(26)),
            hex("0180c2000001 020000000001 8808 0101 0008 0000 0000 0000 1234"));
  EXPECT_EQ(parse_pfc(frame.bytes()), times);
}

Frame sealed_write(RoceMode mode, u16 vlan, const std::vector<u8>& payload) {
  const Path path{.mode = mode, .vlan = vlan, .source = gid_of({10, 0, 0, 1}), .hop_limit = 64};
  auto [frame, offset] = build_roce(path, {.bth = {.operation = Operation::kRdmaWriteOnly}},
                                    static_cast<u32>(payload.size()));
  std::ranges::copy(payload, frame.bytes().begin() + offset);
  EXPECT_TRUE(seal_icrc(frame.bytes()));
  return frame;
}

std::optional<RocePacket> parse_frame(const Frame& frame) {
  return parse_roce(parse_network_layer(parse_link_layer(frame.bytes()).value()).value());
}

TEST(Roce, AnyPayloadComesBackWithoutItsPad) {
  EXPECT_TRUE(holds([](const std::vector<u8>& payload, u8 mode, bool tagged) {
    const Frame frame = sealed_write(static_cast<RoceMode>(mode % 3), tagged ? 100 : 0, payload);
    const auto packet = parse_frame(frame);
    RC_ASSERT(packet && packet->icrc_ok);
    RC_ASSERT(as_vector(packet->payload) == payload);
    RC_ASSERT((payload.size() + packet->headers.bth.pad) % 4 == 0U);
  }));
}

TEST(Icrc, IgnoresWhatSwitchesChangeAndNothingElse) {
  // Offsets in the frame of TOS, TTL, the IP and UDP checksums, and the BTH's congestion byte.
  const std::set<u32> masked{15, 22, 24, 25, 40, 41, 46};
  const Frame frame = sealed_write(RoceMode::kV2Ipv4, 0, {1, 2, 3});
  const ByteSpan covered = frame.bytes().subspan(14, frame.size() - 18);
  const u32 good = compute_icrc(covered, 28);
  for (u32 at = 14; at < frame.size() - 4; ++at) {
    frame.bytes()[at] ^= 0x02;
    EXPECT_EQ(compute_icrc(covered, 28) == good, masked.contains(at)) << at;
    frame.bytes()[at] ^= 0x02;
  }
}

TEST(Decode, FlagsEveryFrameThatIsCutShort) {
  const Frame frame = sealed_write(RoceMode::kV2Ipv6, 100, {1, 2, 3, 4, 5});
  EXPECT_FALSE(sim::decode_frame(frame.bytes()).undecoded);
  for (u32 size = 0; size < frame.size(); ++size) {
    EXPECT_TRUE(sim::decode_frame(as_vector(frame.bytes().first(size))).undecoded) << size;
  }
}

}  // namespace
}  // namespace qedsim::wire
