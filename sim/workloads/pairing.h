#pragma once

#include "sim/workloads/workload.h"

namespace qedsim::sim {

enum class Pairing : u8 { kAll, kIndex, kPermutation };

/// Two NICs, by their nodes in the fabric. The node of nic0 is the index of its host in the plan.
struct HostPair {
  u32 from;
  u32 to;
};

/// The nodes of the NICs that a NicName covers. Without a suffix, it means each host's nic0. A live
/// peer is refused.
std::vector<u32> nics_named(const Param<Text>& name, const Plan& plan);
/// The same for one item of a list.
std::vector<u32> nics_named(const ParamBase& key, std::string_view name, const Plan& plan);
/// The nodes of nic0 of all hosts on which a half can run.
std::vector<u32> own_hosts(const Plan& plan);

/// For a workload that cannot be given a NIC: the host of that name, or the members of that group.
/// A live peer is refused.
std::vector<u32> hosts_named(const Param<Text>& name, std::span<const HostSpec> hosts);

/// The reason why the two NICs cannot talk to each other. Empty if they can.
std::optional<std::string> mismatch_of(HostPair pair, const Plan& plan);

/// A workload that runs between pairs of hosts.
class PairedSpec : public WorkloadSpec {
 public:
  Param<Text> from{this, "from", std::nullopt,
                   "Required: the host, group or NIC that connects and posts"};
  Param<Text> to{this, "to", std::nullopt,
                 "Required: the other end; for a read, it holds the data"};
  Param<Choice<Pairing>> pairing{this, "pairing", std::nullopt, "Required if both ends are groups"};

 protected:
  /// The result is never empty. A NIC is paired with itself only if `from` and `to` both name it.
  [[nodiscard]] std::vector<HostPair> pair_hosts(const Plan& plan) const;

 private:
  /// Whether the workload can run one end alone, with a peer as the other.
  [[nodiscard]] virtual bool supports_live_peers() const { return false; }
  /// The same, with a Linux host as the other.
  [[nodiscard]] virtual bool supports_linux() const { return supports_live_peers(); }
  /// Whether the workload finds its devices by `Site::adapter`, and so can use any NIC of a host.
  [[nodiscard]] virtual bool supports_any_nic() const { return false; }
  void check_pair(HostPair pair, const Plan& plan) const;
};

}  // namespace qedsim::sim
