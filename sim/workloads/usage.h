// What a scenario's workloads use of each host, and which keys have no effect as a result. Such a
// key is refused, so that a run never passes with a setting that it has not tested.
#pragma once

#include <map>
#include <set>

#include "sim/fabric/layout.h"
#include "sim/host/params.h"

namespace qedsim::sim {

/// A part of a host that only some workloads use.
enum class HostPart : u8 {
  kVerbsDriver,  ///< qedsim's own driver, as opposed to a user's.
  kQueuePairs,   ///< RC QPs. The NIC keeps no state for a UD QP.
  kBatches,      ///< Several requests that share one doorbell.
  kInterrupts,
  kPageSize,
  kPlainRegions,  ///< Regions that a ramrod registers, as opposed to a WQE.
  kNeighbours,    ///< ARP or neighbour discovery.
  kCm,
  kEceOptions,  ///< The host's own ECE options, as opposed to those that a program chooses.
  kSockets,     ///< Connections of the host's own TCP stack.
  kSmc,
};

class Usage {
 public:
  Usage(std::span<const HostSpec> hosts, const FabricLayout& fabric, u32 ethernet_mtu)
      : hosts_(hosts), fabric_(fabric), ethernet_mtu_(ethernet_mtu) {}

  [[nodiscard]] const HostSpec& host(u32 node) const { return hosts_[fabric_.nic_at(node).host]; }

  [[nodiscard]] u32 ethernet_mtu() const { return ethernet_mtu_; }

  /// Nothing runs on a peer, so it uses no part.
  void use(u32 node, HostPart part);
  void use(u32 node, std::initializer_list<HostPart> parts);
  void use_all_parts_of_all_hosts() { uses_all_ = true; }
  /// Whether a workload uses the part on any of the hosts that share these parameters.
  [[nodiscard]] bool uses(const HostParams& params, HostPart part) const;

  /// Marks a key as having no effect. `cause` completes the sentence "it has no effect", and must
  /// outlive this object. The first cause given for a key stands.
  void ignore(const ParamBase& key, std::string_view cause);
  void ignore(std::initializer_list<const ParamBase*> keys, std::string_view cause);
  void ignore(const ParamGroup& keys, std::string_view cause);
  /// On iWARP, `rc_keys` have no effect, and `mtu` has one only if it sets the Ethernet MTU.
  void ignore_on_iwarp(const HostSpec& host, const Param<Size>& mtu,
                       std::initializer_list<const ParamBase*> rc_keys);
  /// Marks a key that did have an effect here up to that version of the scenario format. A file of
  /// such a version still opens, and loses the key with a warning.
  void ignore_after_version(u32 version, const ParamBase& key, std::string_view cause);
  /// Lets an ignored key be dropped with a warning, because the command line has chosen otherwise.
  void let_yield(const ParamBase& key) { yielding_.insert(&key); }
  [[nodiscard]] bool yields(const ParamBase& key) const { return yielding_.contains(&key); }
  /// Keeps a key from being ignored, as when it has a default that depends on other keys.
  void exempt(const ParamBase& key) { exempt_.insert(&key); }

  /// The cause that was given for the key. Empty if the key has an effect, or is at its default.
  [[nodiscard]] std::optional<std::string_view> why_ignored(const ParamBase& key) const;
  /// The last version of the scenario format in which an ignored key was accepted.
  [[nodiscard]] u32 last_version_with(const ParamBase& key) const;

 private:
  std::span<const HostSpec> hosts_;
  const FabricLayout& fabric_;
  u32 ethernet_mtu_;
  bool uses_all_ = false;
  std::set<std::pair<const HostParams*, HostPart>> used_;
  std::map<const ParamBase*, std::string_view> ignored_;
  std::map<const ParamBase*, u32> last_versions_;
  std::set<const ParamBase*> exempt_;
  std::set<const ParamBase*> yielding_;
};

}  // namespace qedsim::sim
