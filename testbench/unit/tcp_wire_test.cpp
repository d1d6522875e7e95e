#include "hal/wire/net/tcp.h"
#include "testbench/unit/linux_captures.h"
#include "testbench/unit/support.h"

namespace qedsim::wire {
namespace {

TEST(TcpWire, ChecksumMatchesTheExampleOfRfc1071) {
  EXPECT_EQ(internet_checksum(hex("0001 f203 f4f5 f6f7")), 0xffff - 0xddf2);
  EXPECT_EQ(internet_checksum(hex("0001 f203 f4f5 f6f7 01")), 0xffff - 0xdef2);
  EXPECT_EQ(internet_checksum(std::vector<u8>(9000, 0xff)), 0);
}

TEST(TcpWire, SynHasEachOptionOnAWord) {
  const TcpPath path{.vlan = 5,
                     .source = {0xfd},
                     .destination = {0xfd, 1},
                     .source_port = 1,
                     .destination_port = 2};
  const TcpOptions options{1460, 7, TcpTimestamps{8, 9}, false, true};
  const Frame frame = build_tcp(path, {{.sequence = 3, .syn = true, .window = 4}, options});
  const LinkLayer link = parse_link_layer(frame.bytes()).value();
  const NetworkLayer network = parse_network_layer(link).value();
  std::vector<u8> segment = as_vector(network.payload);
  segment[16] = segment[17] = 0;
  EXPECT_EQ(segment, hex("0001 0002 00000003 00000000 c002 0004 0000 0000"
                         "020405b4 0101080a 00000008 00000009 01030307 0101fe06 e2d4c3d9"));
  EXPECT_TRUE(transport_checksum_ok(network));
  const TcpSegment parsed = parse_tcp(network.payload).value();
  EXPECT_EQ(parsed.options, options);
  EXPECT_EQ(encode(tcp_path_of(link, network, parsed.header)), encode(path));
}

TEST(TcpWire, HeaderOrOptionThatOverrunsDoesNotParse) {
  const auto parses = [](const char* words, const char* options) {
    return parse_tcp(hex(std::string(24, '0') + words + std::string(15, '0') + options))
        .has_value();
  };
  EXPECT_TRUE(parses("6", "6304ffff"));
  EXPECT_TRUE(parses("6", "00ffffff"));
  EXPECT_FALSE(parses("4", ""));
  EXPECT_FALSE(parses("7", "01010101"));
  EXPECT_FALSE(parses("6", "02050000"));
  EXPECT_FALSE(parses("6", "02000000"));
  EXPECT_FALSE(parses("6", "01010102"));
}

TEST(TcpWire, SegmentsOfLinuxAreBuiltAgainToTheSameBytes) {
  std::array<int, 2> counts{};
  auto& [rebuilt, smc_syns] = counts;
  for (const std::vector<u8>& frame : frames_of("smcr-v1-decline.pcap")) {
    const LinkLayer link = parse_link_layer(frame).value();
    const auto network = parse_network_layer(link);
    if (!network || !is_tcp(*network)) continue;
    const TcpSegment segment = parse_tcp(network->payload).value();
    if (segment.header.syn) {  // Linux pads a SYN's options in another way.
      smc_syns += segment.options.smc_r && segment.options.mss == 1460 ? 1 : 0;
      continue;
    }
    const Frame ours = build_tcp(tcp_path_of(link, *network, segment.header), segment);
    EXPECT_EQ(as_vector(ours.bytes().last(network->payload.size())), as_vector(network->payload));
    ++rebuilt;
  }
  EXPECT_EQ(smc_syns, 2);
  EXPECT_GT(rebuilt, 5);
}

}  // namespace
}  // namespace qedsim::wire
