#include "sim/faults/faults.h"

#include "hal/wire/roce/cm.h"
#include "sim/host/nic_name.h"
#include "sim/ranks/gather.h"

namespace qedsim::sim {
namespace {

std::vector<std::string> host_names(std::span<const HostSpec> hosts) {
  std::vector<std::string> names;
  for (const HostSpec& host : hosts) {
    if (!host.group.empty()) names.push_back(host.group);
    names.push_back(host.name);
  }
  return names;
}

bool is_nic(const Strand::End& end) { return end.name.find('.') != std::string::npos; }

bool needs_qp_directory(const FaultRule& rule) {
  const auto names_qp = [](const MatchParams& match) {
    return match.qp.has_value() || match.psn.has_value();
  };
  return rule.is_on_link() && (names_qp(rule.match) || names_qp(rule.after.match));
}

/// Chooses the end whose QPs `match.qp` numbers on `strand`: the end that the rule names first if
/// it is a NIC, or else the other end. Between two switches, it is the requester.
Matcher::QpOwner qp_owner(const Strand& strand, bool is_outward) {
  const bool from_nic = is_nic(strand.from());
  const bool to_nic = is_nic(strand.to());
  if (!from_nic && !to_nic) return Matcher::QpOwner::kRequester;
  return (from_nic && to_nic ? is_outward : from_nic) ? Matcher::QpOwner::kSender
                                                      : Matcher::QpOwner::kReceiver;
}

template <NamedEnum... Kinds>
bool names_one_of(const std::string& type) {
  return ((std::ranges::count(enum_names<Kinds>(), type) != 0) || ...);
}

/// Where every NIC is iWARP, a rule that needs RoCE could never fire.
void refuse_roce_match(const MatchParams& match) {
  if (match.qp.is_given()) match.qp.refuse("iWARP has no QP numbers on the wire");
  if (match.psn.is_given()) match.psn.refuse("iWARP has no PSNs; count frames with nth");
  if (match.type.is_given() &&
      std::ranges::all_of(*match.type,
                          names_one_of<wire::Operation, wire::Service, wire::CmType>)) {
    match.type.refuse(
        fmt::format("iWARP has no {}; it has such types as rdmap_write, mpa_request and tcp_ack",
                    match.type->front()));
  }
}

void refuse_unreachable(const FaultRule& rule, const HostSpec& host) {
  if (host.is_peer()) {
    rule.host.refuse(
        fmt::format("is {}, which only faults on its link can reach", host.kind_of_peer()));
  }
  if (!rule.applies_to_messages()) return;
  if (host.runs_linux) rule.host.refuse("runs Linux, whose messages no rule can reach");
  if (NicName(*rule.host).has_suffix())
    rule.host.refuse("must be a host or a group, since a message belongs to no one NIC");
}

}  // namespace

Faults::Faults(std::span<const std::unique_ptr<FaultRule>> rules, const Targets& targets, u64 seed,
               const KernelOptions& options)
    : Component(nullptr, "faults"), targets_(targets), seed_(seed) {
  if (std::ranges::any_of(rules, &FaultRule::is_on_link)) {
    calendar_.emplace("_faults", options);  // No host's name can start with `_`.
    targets.border.on<ReverseEffect>(
        [this](const ReverseEffect& effect, ByteView /*payload*/) { take(effect); });
  }
  if (std::ranges::any_of(rules, [](const auto& rule) { return needs_qp_directory(*rule); })) {
    watch_qps();
  }
  const bool all_iwarp = std::ranges::all_of(
      targets.specs, [](const HostSpec& host) { return host.address.is_iwarp; });
  for (const auto& rule : rules) {
    if (all_iwarp && !*rule->optional) {
      for (const MatchParams* match : {&rule->match, &rule->after.match}) refuse_roce_match(*match);
    }
    FaultTally& tally = tallies_.emplace_back(this, *rule, static_cast<u32>(tallies_.size()));
    if (rule->is_on_link()) {
      place_on_links(tally);
    } else {
      place_on_hosts(tally);
    }
  }
}

void Faults::gather_tallies() {
  std::vector<FaultTally::Share> shares;
  for (const FaultTally& tally : tallies_) shares.push_back(tally.share());
  gather(targets_.border.ranks(), shares, [this](auto& /*own*/, const auto& others) {
    for (FaultTally& tally : tallies_) tally.add(others[tally.number()]);
  });
}

void Faults::watch_qps() {
  directories_.emplace(*calendar_, targets_.border, targets_.layout.shortest_delay());
  for (const auto& host : targets_.hosts) {
    if (!host) continue;
    for (Adapter& adapter : host->adapters()) directories_->watch(adapter);
  }
}

void Faults::take(const ReverseEffect& effect) {
  FaultyStrand& strand = faulty_strands_.at(effect.strand);
  FaultTally& tally = tallies_[effect.rule];
  if (effect.kind == ReverseEffect::Kind::kCut) return strand.cut(tally, effect.due);
  strand.activate(tally, effect.due);
}

void Faults::place_on_links(FaultTally& tally) {
  const FaultRule& rule = tally.rule();
  const std::set<std::string> near = ends_named(rule, rule.link->front());
  const std::set<std::string> far = ends_named(rule, rule.link->back());
  std::set<std::size_t> placed;
  for (std::size_t index = 0; index < targets_.strands.size(); ++index) {
    const Strand& strand = targets_.strands[index];
    if (!near.contains(strand.from().name)) continue;
    if (rule.link->size() == 2 && !far.contains(strand.to().name)) continue;
    // A link between two hosts of one group is found from both ends, but must get only one outage.
    if (!rule.is_planned_outage() || !placed.contains(index ^ 1)) place_on_link(tally, index);
    placed.insert(index);
  }
  if (placed.empty()) {
    rule.link.refuse(
        fmt::format("no link joins '{}' and '{}'", rule.link->front(), rule.link->back()));
  }
}

void Faults::place_on_link(FaultTally& tally, std::size_t outward) {
  using Direction = FaultRule::Direction;
  const FaultRule& rule = tally.rule();
  for (const std::size_t index : {outward, outward ^ 1}) {
    // Both directions become faulty, since a rule on one may cut the other.
    FaultyStrand* faulty = faulty_strand(index);
    if (faulty == nullptr) continue;
    const Strand& strand = targets_.strands[index];
    if (rule.is_planned_outage()) {
      index == outward ? faulty->plan_outage(tally) : faulty->cut(tally, *rule.at);
    } else if (*rule.direction != (index == outward ? Direction::kRx : Direction::kTx)) {
      faulty->add_rule(tally, seed_, qps_seen_from(strand), qp_owner(strand, index == outward));
    }
  }
}

void Faults::place_on_hosts(FaultTally& tally) {
  const Param<Text>& name = tally.rule().host;
  const NicName nics(*name);
  bool placed = false;
  for (std::size_t index = 0; index < targets_.specs.size(); ++index) {
    const HostSpec& spec = targets_.specs[index];
    if (!nics.covers(spec)) continue;
    refuse_unreachable(tally.rule(), spec);
    for (u32 nic = 0; nic < spec.nics(); ++nic) placed = placed || nics.covers(spec, nic);
    Host* host = targets_.hosts[index].get();
    if (host == nullptr) continue;
    if (tally.rule().applies_to_messages()) {
      faulty_drivers_.try_emplace(spec.name, host->message_gate(), *host)
          .first->second.add_rule(tally, seed_);
      continue;
    }
    for (Adapter& adapter : host->adapters()) {
      if (!nics.covers(spec, adapter.index)) continue;
      faulty_firmware_.try_emplace(adapter.nic.path(), adapter.firmware, adapter.nic)
          .first->second.add_rule(tally, seed_);
    }
  }
  if (!placed) {
    name.refuse(fmt::format("unknown {} '{}'; the nearest is '{}'",
                            nics.has_suffix() ? "NIC" : "host", *name,
                            nearest(*name, host_names(targets_.specs))));
  }
}

std::set<std::string> Faults::ends_named(const FaultRule& rule, const std::string& name) const {
  const NicName nics(name);
  std::set<std::string> ends;
  for (const HostSpec& host : targets_.specs) {
    for (u32 nic = 0; nic < host.nics(); ++nic) {
      if (nics.covers(host, nic)) ends.insert(fmt::format("{}.nic{}", host.name, nic));
    }
  }
  const auto starts_there = [&](const Strand& strand) { return strand.from().name == name; };
  if (std::ranges::any_of(targets_.strands, starts_there)) ends.insert(name);
  if (!ends.empty()) return ends;

  std::vector<std::string> known = host_names(targets_.specs);
  for (const Strand& strand : targets_.strands) known.push_back(strand.from().name);
  rule.link.refuse(fmt::format("unknown host, NIC or switch '{}'; the nearest is '{}'", name,
                               nearest(name, known)));
}

FaultyStrand* Faults::faulty_strand(std::size_t index) {
  Strand& strand = targets_.strands[index];
  if (!strand.is_own()) return nullptr;
  return &faulty_strands_
              .try_emplace(index, strand, static_cast<u32>(index), *calendar_, targets_.border)
              .first->second;
}

QpDirectories::View Faults::qps_seen_from(const Strand& strand) const {
  if (!directories_) return {};
  if (!is_nic(strand.from())) return {&*directories_};
  const auto [host, nic] = targets_.layout.nic_at(strand.from().node);
  return {&*directories_, targets_.specs[host].address_of(nic).gid};
}

}  // namespace qedsim::sim
