#pragma once

#include "model/nic/params.h"
#include "sim/drivers/cm/params.h"
#include "sim/drivers/smc/params.h"
#include "sim/drivers/sockets/params.h"
#include "sim/drivers/verbs/device.h"
#include "sim/host/iwarp_params.h"

namespace qedsim::sim {

enum class Protocol : u8 { kRoceV1, kRoceV2, kIwarp };

/// Whether a key has its value from the command line.
inline bool is_override(const ParamBase& key) { return key.origin().starts_with("--set"); }

/// The NIC's hardware, and how its driver sets it up.
struct NicSettings : nic::NicParams {
  using NicParams::NicParams;

  Param<Choice<Protocol, '-'>> protocol{this, "protocol", Protocol::kRoceV2, "The wire protocol"};
  Param<Count> ip_version{this, "ip_version", 4, "4 or 6, for RoCEv2 and iWARP"};
  IwarpParams iwarp{this, "iwarp"};

  [[nodiscard]] bool is_iwarp() const override { return *protocol == Protocol::kIwarp; }

  void validate() const override {
    NicParams::validate();
    if (*ip_version != 4 && *ip_version != 6) ip_version.refuse("must be 4 or 6");
    if (*dcqcn.enabled && *protocol == Protocol::kRoceV1) dcqcn.enabled.refuse("RoCEv1 has no ECN");
    if (*dcqcn.enabled && is_iwarp())
      dcqcn.enabled.refuse("iWARP has no DCQCN; it has TCP's NewReno");
    if (*recovery == nic::Recovery::kSelective && is_iwarp())
      recovery.refuse("iWARP recovers from loss by TCP; see nic.tcp_offload");
    validate_congestion();
  }

  /// Makes `congestion.algorithm: dcqcn` the same as `dcqcn.enabled: true`.
  void follow_algorithm() {
    if (congestion.names("dcqcn")) dcqcn.enabled = true;
  }

  [[nodiscard]] wire::RoceMode mode() const {
    if (*protocol == Protocol::kRoceV1) return wire::RoceMode::kV1;
    return *ip_version == 4 ? wire::RoceMode::kV2Ipv4 : wire::RoceMode::kV2Ipv6;
  }

 private:
  void validate_congestion() const {
    const bool names_dcqcn = congestion.names("dcqcn");
    if (is_iwarp() && (names_dcqcn || congestion.controller() != nullptr))
      congestion.algorithm.refuse("iWARP has only TCP's NewReno");
    if (*protocol == Protocol::kRoceV1 && (names_dcqcn || congestion.signals().marks))
      congestion.algorithm.refuse("RoCEv1 has no ECN");
    // The command line overrides a file.
    if (names_dcqcn && dcqcn.enabled.is_given() && !*dcqcn.enabled &&
        (is_override(dcqcn.enabled) || !is_override(congestion.algorithm))) {
      dcqcn.enabled.refuse("is false, but nic.congestion.algorithm is dcqcn");
    }
  }
};

struct HostParams : ParamGroup {
  static constexpr u32 kMaxHosts = 65536;
  static constexpr u32 kMaxNics = 16;

  Param<Text> name{this, "name", std::nullopt, "The name of the host or group; required"};
  Param<Count> count{this,
                     "count",
                     std::nullopt,
                     {1, kMaxHosts},
                     "Makes it a group of that many hosts, named NAME0, NAME1 and so on"};
  Param<Count> nics{
      this,
      "nics",
      std::nullopt,
      {1, kMaxNics},
      "By default 1, or the host's links in fabric.file; nicN has nic0's addresses plus N x 65536"};
  Param<Text> ip{this, "ip", std::nullopt,
                 "The IP address of the host, or of a group's first host; by default from 10.0.0.1 "
                 "or fd00::1 upward"};
  Param<Text> mac{this, "mac", std::nullopt,
                  "The MAC address of the host, or of a group's first host; by default from "
                  "02:00:00:00:00:01 upward"};
  Param<Count> vlan{
      this, "vlan", std::nullopt, {1, 4094}, "The VLAN ID of all the host's RoCE and TCP frames"};
  Param<Text> socket{
      this, "socket", std::nullopt,
      "Makes it a live peer: a real machine that exchanges frames over this unix socket"};
  Param<Flag> timed{this, "timed", false,
                    "The peer on the socket is a simulator that runs in simulated time"};
  Param<Size> page_size{this,
                        "page_size",
                        4_KiB,
                        {4_KiB, 2_GiB, Steps::kPowersOfTwo},
                        "The page size of the memory that workloads register"};
  Param<Flag> two_level_pbl{
      this, "two_level_pbl", false,
      "Give every memory region a two-level PBL, not only those above 8192 pages"};
  Param<Duration> memory_latency{this,
                                 "memory_latency",
                                 96ns,
                                 {0ns, 1ms},
                                 "From a DMA read reaching the root complex to its data leaving"};
  verbs::CpuCosts cpu{this, "cpu"};
  cm::CmParams cm{this, "cm"};
  sockets::SocketParams tcp{this, "tcp"};
  smc::SmcParams smc{this, "smc"};
  NicSettings nic{this, "nic"};
};

struct DesignSpec;

/// One host of the scenario, after each group has been expanded into its hosts.
struct HostSpec {
  std::string name;
  std::string group;  ///< Empty if the host belongs to no group.
  verbs::PortAddress address;
  std::shared_ptr<const HostParams> params;
  /// A workload runs a user's driver on this host, so the verbs driver is not attached to the NIC.
  bool has_own_driver = false;
  /// The addresses of nic1 and up. `address` is nic0's.
  std::vector<verbs::PortAddress> further_addresses;
  /// The rate of each NIC's link. Empty until the fabric is laid out.
  std::vector<BitRate> link_rates;
  /// A `linux` workload has the host to itself. It then also has its own driver.
  bool runs_linux = false;
  /// Null unless the host is a user's design in RTL.
  std::shared_ptr<const DesignSpec> design;
  /// What each NIC of the scenario can add to RoCE, by its address.
  std::shared_ptr<const std::map<wire::Gid, wire::Extensions>> cluster_extensions;

  [[nodiscard]] bool is_live() const { return params->socket.has_value(); }
  /// Whether it is a peer that runs in real time, so that the run cannot repeat.
  [[nodiscard]] bool follows_wall_clock() const { return is_live() && !*params->timed; }
  /// Whether it has no NIC of ours.
  [[nodiscard]] bool is_peer() const { return is_live() || design != nullptr; }
  /// For messages about a peer.
  [[nodiscard]] std::string_view kind_of_peer() const {
    if (*params->timed) return "a timed peer";
    return is_live() ? "a live peer" : "a design in RTL";
  }
  /// Whether its software is not qedsim's, so that no half of a workload can run there.
  [[nodiscard]] bool is_foreign() const { return is_peer() || runs_linux; }
  [[nodiscard]] u32 nics() const { return static_cast<u32>(further_addresses.size()) + 1; }
  [[nodiscard]] const verbs::PortAddress& address_of(u32 nic) const {
    return nic == 0 ? address : further_addresses[nic - 1];
  }
  [[nodiscard]] BitRate link_rate_of(u32 nic) const {
    return link_rates.empty() ? params->nic.nominal_rate() : link_rates[nic];
  }
};

}  // namespace qedsim::sim
