// Switches alone, with frames that no workload sends.
#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "sim/fabric/fabric.h"
#include "sim/fabric/topologies.h"

namespace qedsim::sim {
namespace {

struct CountingPort final : platform::EthernetPort {
  void plug(platform::Cable& outgoing) override { cable = &outgoing; }
  void receive(wire::Frame frame, Time /*arrival*/) override {
    ++frames;
    ++frames_from[decode_whole<wire::EthernetHeader>(frame.bytes()).source.back()];
  }

  platform::Cable* cable = nullptr;
  int frames = 0;
  std::map<u8, int> frames_from;
};

TEST(Switches, BroadcastReachesEveryOtherHostOfAFatTreeOnce) {
  constexpr u8 kHosts = 8;
  FabricParams params;
  params.topology = Topology::kFatTree;
  params.link.mtu = 1500;
  params.switches.lossless_priorities = 1;
  FabricLayout layout{std::vector<std::string>(kHosts)};
  lay_out_regular(params, layout);

  std::array<CountingPort, kHosts> ports;
  std::vector<Fabric::Station> stations;
  for (u8 host = 0; host < kHosts; ++host)
    stations.push_back({"", &ports[host], {2, 0, 0, 0, 0, host}});
  Border border;
  const Fabric fabric(params, layout, stations, border, 1, {});
  for (const auto& [node, hub] : fabric.switches()) hub->stop_at(1s);
  sc_core::sc_start(sc_core::SC_ZERO_TIME);

  Bytes<wire::kMinFrameBytes> frame{};
  encode_into(frame, wire::EthernetHeader{{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}, stations[5].mac});
  ports[5].cable->carry(wire::Frame::copy_of(frame), 0ns);
  sc_core::sc_start(to_systemc(20us));
  for (u8 host = 0; host < kHosts; ++host) EXPECT_EQ(ports[host].frames, host == 5 ? 0 : 1);
  EXPECT_FALSE(sc_core::sc_pending_activity());
}

struct Contest {
  const char* name;
  u8 senders;
  Time stagger;  ///< From each sender's frame to the next one's.
};

constexpr Contest kContests[] = {{"TwoAtOnce", 2, 0ns},
                                 {"TwoApart", 2, 30ns},
                                 {"ThreeApart", 3, 10ns},
                                 {"EightAtOnce", 8, 0ns},
                                 {"EightApart", 8, 11ns}};

using FullLossyPort = testing::TestWithParam<Contest>;

TEST_P(FullLossyPort, ServesEqualSendersEvenlyWhateverTheirPhase) {
  constexpr int kRounds = 2000;
  const auto [name, senders, stagger] = GetParam();
  FabricParams params;
  params.link.mtu = 1500;
  params.switches.lossless_priorities = 1;
  params.switches.pfc = false;
  params.switches.buffer = 32_KiB;
  FabricLayout layout{std::vector<std::string>(senders + 1U)};
  lay_out_regular(params, layout);

  std::vector<CountingPort> ports(senders + 1U);
  std::vector<Fabric::Station> stations;
  for (u8 host = 0; host <= senders; ++host)
    stations.push_back({"", &ports[host], {2, 0, 0, 0, 0, host}});
  Border border;
  const Fabric fabric(params, layout, stations, border, 1, {});
  for (const auto& [node, hub] : fabric.switches()) hub->stop_at(1s);
  sc_core::sc_start(sc_core::SC_ZERO_TIME);

  Bytes<1082> frame{};
  const Time period = (*params.link.rate).time_for(wire::bytes_on_wire(frame.size()));
  for (u8 host = 0; host < senders; ++host) {
    encode_into(frame, wire::EthernetHeader{stations[senders].mac, stations[host].mac});
    for (int round = 0; round < kRounds; ++round)
      ports[host].cable->carry(wire::Frame::copy_of(frame), round * period + host * stagger);
  }
  sc_core::sc_start(to_systemc(1ms));

  // The port never idles, and then sends what its queue holds, which is half of the buffer.
  EXPECT_NEAR(ports[senders].frames, kRounds + 16.0 * 1024 / frame.size(), 2);
  // A share is binomial, so its deviation is less than the root of the mean.
  const double mean = 1.0 * ports[senders].frames / senders;
  for (u8 host = 0; host < senders; ++host)
    EXPECT_NEAR(ports[senders].frames_from[host], mean, 4 * std::sqrt(mean)) << int{host};
}

INSTANTIATE_TEST_SUITE_P(Switches, FullLossyPort, testing::ValuesIn(kContests),
                         [](const auto& row) { return row.param.name; });

}  // namespace
}  // namespace qedsim::sim
