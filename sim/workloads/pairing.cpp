#include "sim/workloads/pairing.h"

#include "hal/base/random.h"
#include "sim/host/nic_name.h"

namespace qedsim::sim {
namespace {

struct End {
  std::vector<u32> nics;
  bool is_group = false;
  bool has_linux = false;  ///< It is a group, and a member runs Linux.
};

const std::string& required(const Param<Text>& key) {
  if (!key.has_value()) key.refuse("is required");
  return *key;
}

std::vector<u32> find_hosts(const ParamBase& key, std::string_view text,
                            std::span<const HostSpec> hosts) {
  const NicName name(text);
  std::vector<u32> found;
  for (u32 i = 0; i < hosts.size(); ++i) {
    if (name.covers(hosts[i])) found.push_back(i);
  }
  if (!found.empty()) return found;
  std::vector<std::string> known;
  for (const HostSpec& host : hosts) {
    if (!host.group.empty()) known.push_back(host.group);
    known.push_back(host.name);
  }
  key.refuse(fmt::format("unknown host '{}'; the nearest is '{}'", name.host(),
                         nearest(name.host(), known)));
}

std::vector<u32> find_nics(const ParamBase& key, std::string_view text, const HostSpec& host) {
  const NicName name(text);
  std::vector<u32> found;
  for (u32 nic = 0; nic < (name.has_suffix() ? host.nics() : 1); ++nic) {
    if (name.covers(host, nic)) found.push_back(nic);
  }
  if (!found.empty()) return found;
  key.refuse(
      fmt::format("unknown NIC '{}'; '{}' has {}, by its key nics", text, host.name,
                  host.nics() == 1 ? "only nic0" : fmt::format("nic0 to nic{}", host.nics() - 1)));
}

End find_end(const ParamBase& key, std::string_view text, const Plan& plan) {
  End end;
  for (const u32 index : find_hosts(key, text, plan.hosts)) {
    const HostSpec& host = plan.hosts[index];
    for (const u32 nic : find_nics(key, text, host))
      end.nics.push_back(plan.fabric->node_of({index, nic}));
    end.is_group = NicName(text).is_group_of(host) || end.nics.size() > 1;
    end.has_linux = end.has_linux || (end.is_group && host.runs_linux);
  }
  return end;
}

/// Shuffles `to` until no NIC is paired with itself, which takes three tries on average. Where each
/// end has one NIC of a host, no host is paired with itself either.
void derange(const std::vector<u32>& from, std::vector<u32>& to, const FabricLayout& fabric,
             bool by_host, Random random) {
  if (to.size() < 2) return;
  const auto owner = [&](u32 node) { return by_host ? fabric.nic_at(node).host : node; };
  do {
    for (std::size_t i = to.size() - 1; i > 0; --i) std::swap(to[i], to[random.below(i + 1)]);
  } while (!std::ranges::equal(from, to, std::not_equal_to(), owner, owner));
}

std::string nothing_runs_on(const HostSpec& foreign) {
  constexpr std::string_view kOthers = "smc, nfs and a program on another host can talk to it";
  if (foreign.runs_linux) {
    return fmt::format("'{}' runs Linux, which has the host to itself; {}", foreign.name, kOthers);
  }
  return fmt::format("'{}' is {}, on which qedsim can run nothing; verbs, frames, {}", foreign.name,
                     foreign.kind_of_peer(), kOthers);
}

std::optional<std::string> obstacle_between(HostPair pair, const Plan& plan) {
  const HostSpec& source = plan.host_of(pair.from);
  const HostSpec& target = plan.host_of(pair.to);
  if (source.address.mode != target.address.mode ||
      source.address.is_iwarp != target.address.is_iwarp ||
      source.address.vlan != target.address.vlan) {
    return fmt::format("'{}' and '{}' differ in nic.protocol, nic.ip_version or vlan", source.name,
                       target.name);
  }
  if (plan.fabric->route(pair.from, pair.to)) return std::nullopt;
  return fmt::format(
      "there is no path from '{}' to '{}', and a host does not forward between its NICs",
      plan.fabric->name(pair.from), plan.fabric->name(pair.to));
}

}  // namespace

std::vector<u32> nics_named(const ParamBase& key, std::string_view name, const Plan& plan) {
  std::vector<u32> named = find_end(key, name, plan).nics;
  for (const u32 node : named) {
    if (plan.host_of(node).is_foreign()) key.refuse(nothing_runs_on(plan.host_of(node)));
  }
  return named;
}

std::vector<u32> nics_named(const Param<Text>& name, const Plan& plan) {
  return nics_named(name, required(name), plan);
}

std::vector<u32> own_hosts(const Plan& plan) {
  std::vector<u32> own;
  for (u32 host = 0; host < plan.hosts.size(); ++host) {
    if (!plan.hosts[host].is_foreign()) own.push_back(host);
  }
  return own;
}

std::vector<u32> hosts_named(const Param<Text>& name, std::span<const HostSpec> hosts) {
  std::vector<u32> named = find_hosts(name, required(name), hosts);
  for (const u32 index : named) {
    if (hosts[index].is_foreign()) name.refuse(nothing_runs_on(hosts[index]));
    if (!NicName(*name).has_suffix() ||
        find_nics(name, *name, hosts[index]).size() == hosts[index].nics())
      continue;
    name.refuse(
        fmt::format("this kind of workload takes a whole host and not one of its NICs; write '{}'",
                    NicName(*name).host()));
  }
  return named;
}

std::optional<std::string> mismatch_of(HostPair pair, const Plan& plan) {
  for (const u32 node : {pair.from, pair.to}) {
    if (plan.host_of(node).is_foreign()) return nothing_runs_on(plan.host_of(node));
  }
  return obstacle_between(pair, plan);
}

std::vector<HostPair> PairedSpec::pair_hosts(const Plan& plan) const {
  const End sources = find_end(from, required(from), plan);
  End targets = find_end(to, required(to), plan);
  if (sources.has_linux || targets.has_linux) {
    (sources.has_linux ? from : to)
        .refuse("is a group with a Linux host, which must be named alone");
  }
  if (sources.is_group && targets.is_group && !pairing.has_value()) {
    pairing.refuse("is required when both ends are groups: all, index or permutation");
  }

  std::vector<HostPair> pairs;
  if (!pairing.has_value() || *pairing == Pairing::kAll) {
    // Listing millions of pairs takes long, so a scenario that cannot fit is refused first.
    constexpr double kLeastPerPair = 12_KiB;
    plan.require_memory(
        to, "pair fewer hosts",
        static_cast<double>(sources.nics.size() * targets.nics.size()) * kLeastPerPair);
    for (const u32 source : sources.nics) {
      for (const u32 target : targets.nics) pairs.push_back({source, target});
    }
  } else {
    if (sources.nics.size() != targets.nics.size()) {
      pairing.refuse(fmt::format("needs as many hosts in '{}' ({}) as in '{}' ({})", *from,
                                 sources.nics.size(), *to, targets.nics.size()));
    }
    if (*pairing == Pairing::kPermutation) {
      const bool by_host = !NicName(*from).is_wildcard() && !NicName(*to).is_wildcard();
      derange(sources.nics, targets.nics, *plan.fabric, by_host,
              Random(plan.seed, *name + ".pairing"));
    }
    for (u32 i = 0; i < sources.nics.size(); ++i)
      pairs.push_back({sources.nics[i], targets.nics[i]});
  }

  if (sources.is_group || targets.is_group) {
    std::erase_if(pairs, [](HostPair pair) { return pair.from == pair.to; });
  }
  if (pairs.empty()) to.refuse("leaves no pair, since a group's hosts do not talk to themselves");
  for (const HostPair pair : pairs) check_pair(pair, plan);
  return pairs;
}

void PairedSpec::check_pair(HostPair pair, const Plan& plan) const {
  if (std::max(pair.from, pair.to) >= plan.hosts.size() && !supports_any_nic()) {
    (pair.from >= plan.hosts.size() ? from : to).refuse("this kind of workload runs only on nic0");
  }
  const HostSpec& source = plan.host_of(pair.from);
  const HostSpec& target = plan.host_of(pair.to);
  const auto supports = [this](const HostSpec& foreign) {
    return foreign.runs_linux ? supports_linux() : supports_live_peers();
  };
  if (source.is_foreign() && !supports(source)) from.refuse(nothing_runs_on(source));
  if (target.is_foreign() && (source.is_foreign() || !supports(target))) {
    to.refuse(nothing_runs_on(target));
  }
  if (const auto cause = obstacle_between(pair, plan)) to.refuse(*cause);
}

}  // namespace qedsim::sim
