#pragma once

#include "hal/base/fraction.h"
#include "hal/base/param.h"
#include "sim/scenario/tables/file_format.h"

namespace qedsim::sim {

enum class Topology : u8 { kDirect, kStar, kLeafSpine, kFatTree, kCustom };
enum class Balancing : u8 { kEcmp, kFlowlet, kSpray, kAdaptive };

/// The highest rate of a link between two switches.
inline constexpr BitRate kFastestUplink = 3200_gbps;
inline constexpr BitRate kSlowestLink = 1_mbps;
inline constexpr Time kShortestDelay = 1ns;
inline constexpr Time kLongestDelay = 1s;
inline constexpr u32 kMaxSwitches = 8192;

struct LinkParams : ParamGroup {
  using ParamGroup::ParamGroup;
  Param<Rate> rate{this,
                   "rate",
                   100_gbps,
                   {kSlowestLink, kFastestPort},
                   "The link rate in each direction; by default the fastest nic.model's"};
  Param<Duration> delay{
      this, "delay", 1us, {kShortestDelay, kLongestDelay}, "The one-way delay of a link"};
  Param<Size> mtu{this,
                  "mtu",
                  std::nullopt,
                  {68, 9600},
                  "The Ethernet MTU; by default 1500, or what the workloads' path MTUs need"};
};

/// The links between switches. A key that is not given takes its value from `LinkParams`.
struct UplinkParams : ParamGroup {
  using ParamGroup::ParamGroup;
  Param<Rate> rate{this,
                   "rate",
                   std::nullopt,
                   {kSlowestLink, kFastestUplink},
                   "The rate of links between switches; by default link.rate"};
  Param<Duration> delay{this,
                        "delay",
                        std::nullopt,
                        {kShortestDelay, kLongestDelay},
                        "The delay of links between switches; by default link.delay"};
};

/// `marking_thresholds` derives the thresholds that are not given.
struct EcnParams : ParamGroup {
  using ParamGroup::ParamGroup;
  Param<Size> kmin{this,
                   "kmin",
                   std::nullopt,
                   {0, 2_GiB},
                   "A frame is never marked if at most this much is queued behind it; by default "
                   "kmax / 4, or 400KB for each 100Gbps of the port, and less in a small buffer"};
  Param<Size> kmax{
      this,
      "kmax",
      std::nullopt,
      {0, 2_GiB},
      "A frame is always marked if more than this is queued behind it; by default 4 x kmin"};
  Param<Fraction> pmax{this,
                       "pmax",
                       0.2,
                       {0, 1},
                       "From kmin to kmax, the marking probability rises linearly to this"};
  Param<Rate> reference_rate{
      this,
      "reference_rate",
      std::nullopt,
      {kSlowestLink, kFastestUplink},
      "If given, kmin and kmax apply at this rate, and scale with each port's rate"};

  void validate() const override {
    if (!kmin.has_value() || !kmax.has_value() || *kmin <= *kmax) return;
    kmax.refuse("kmin, " + *kmin.text() + ", is above kmax, " + *kmax.text());
  }
};

struct SwitchParams : ParamGroup {
  using ParamGroup::ParamGroup;
  Param<Size> buffer{
      this, "buffer", 32_MiB, {16_KiB, 2_GiB}, "The packet buffer, which all ports share"};
  Param<Flag> pfc{this, "pfc", true,
                  "Send and obey pause frames; if false, a full queue drops frames"};
  Param<Fraction> pause_threshold{this,
                                  "pause_threshold",
                                  0.125,
                                  {1.0 / 1024, 64},
                                  "With PFC, a priority of an ingress port is paused when it holds "
                                  "this fraction of the free shared buffer"};
  Param<Fraction> drop_threshold{this,
                                 "drop_threshold",
                                 1,
                                 {1.0 / 1024, 64},
                                 "Without PFC, a queue may hold this fraction of the free buffer"};
  Param<Size> headroom{this,
                       "headroom",
                       std::nullopt,
                       {0, 2_GiB},
                       "The bytes that a port still accepts on a priority that it has paused; by "
                       "default what its link needs"};
  Param<Count> lossless_priorities{
      this,
      "lossless_priorities",
      std::nullopt,
      {1, 8},
      "The number of priorities that have headroom; by default as many as the workloads use"};
  Param<Duration> watchdog{
      this,
      "watchdog",
      0ns,
      {0ns, 24h},
      "A paused queue that has sent nothing for this long is emptied; 0 disables the watchdog"};
  Param<Duration> latency{
      this, "latency", 0ns, {0ns, 1ms}, "From a frame's last bit until it can be forwarded"};
  Param<Choice<Balancing>> balancing{
      this, "balancing", Balancing::kEcmp,
      "Chooses among equal paths by flow, by flowlet, by packet or by queue length"};
  Param<Duration> flowlet_gap{
      this,
      "flowlet_gap",
      std::nullopt,
      {1ns, 24h},
      "A flow that has paused for this long may change its path; by default "
      "the slowest uplink's time for 1 MiB, plus the paths' skew"};
  EcnParams ecn{this, "ecn"};
  /// Switches look for telemetry headers only if a NIC sends them.
  bool stamps_telemetry = false;
};

struct FabricParams : ParamGroup {
  using ParamGroup::ParamGroup;
  Param<Choice<Topology, '-'>> topology{this, "topology", Topology::kStar,
                                        "With file or links, the default is custom"};
  Param<Count> pods{this,
                    "pods",
                    std::nullopt,
                    {1, kMaxSwitches},
                    "The pods of a fat-tree, by default 2; a leaf-spine is one pod"};
  Param<Count> tors_per_pod{
      this,
      "tors_per_pod",
      std::nullopt,
      {1, kMaxSwitches},
      "Top-of-rack (leaf) switches; by default as many as hosts_per_tor needs, or else 2"};
  Param<Count> aggs_per_pod{
      this,
      "aggs_per_pod",
      std::nullopt,
      {1, kMaxSwitches},
      "Aggregation (spine) switches, each linked to every tor of its pod; by default 2"};
  Param<Count> cores{
      this,
      "cores",
      std::nullopt,
      {0, kMaxSwitches},
      "The core switches of a fat-tree, divided among each pod's aggs; by default aggs_per_pod"};
  Param<Count> hosts_per_tor{
      this,
      "hosts_per_tor",
      std::nullopt,
      {1, 4096},
      "Hosts fill the tors in order, this many to each; by default they are spread evenly"};
  Param<Flag> rails{this, "rails", std::nullopt,
                    "Rail-optimised: each hosts_per_tor hosts have a tor for each of their NICs"};
  Param<Text> file{this, "file", std::nullopt, "A topology file of HPCC, ConWeave, htsim or SimAI"};
  Param<Choice<FileFormat>> format{this, "format", std::nullopt,
                                   "The format of file; by default its first line tells"};
  Param<Duration> reroute_after{
      this,
      "reroute_after",
      1ms,
      {0ns, 24h},
      "The time from a link going down or up until routes change; at least the longest link delay"};
  LinkParams link{this, "link"};
  UplinkParams uplink{this, "uplink"};
  SwitchParams switches{this, "switch"};
};

}  // namespace qedsim::sim
