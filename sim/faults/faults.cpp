#include "sim/faults/faults.h"

#include "hal/wire/roce/cm.h"
#include "sim/host/nic_name.h"

namespace qedsim::sim {
namespace {

std::vector<std::string> host_names(std::span<const std::unique_ptr<Host>> hosts) {
  std::vector<std::string> names;
  for (const auto& host : hosts) {
    if (!host->spec().group.empty()) names.push_back(host->spec().group);
    names.push_back(host->label());
  }
  return names;
}

bool is_nic(const std::string& end) { return end.find('.') != std::string::npos; }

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

}  // namespace

Faults::Faults(std::span<const std::unique_ptr<FaultRule>> rules,
               std::span<const std::unique_ptr<Host>> hosts, std::deque<Strand>& strands, u64 seed,
               const KernelOptions& options)
    : Component(nullptr, "faults"), hosts_(hosts), strands_(strands), seed_(seed) {
  if (std::ranges::any_of(rules, &FaultRule::is_on_link)) {
    calendar_.emplace("_faults", options);  // No host's name can start with `_`.
    watch_qps();
  }
  const bool all_iwarp =
      std::ranges::all_of(hosts, [](const auto& host) { return host->spec().address.is_iwarp; });
  for (const auto& rule : rules) {
    if (all_iwarp && !*rule->optional) {
      for (const MatchParams* match : {&rule->match, &rule->after.match}) refuse_roce_match(*match);
    }
    FaultTally& tally = tallies_.emplace_back(this, *rule);
    if (rule->is_on_link()) {
      place_on_links(tally);
    } else {
      place_on_hosts(tally);
    }
  }
}

void Faults::watch_qps() {
  for (const auto& host : hosts_) {
    for (Adapter& adapter : host->adapters()) {
      adapter.root_complex.bus().add(directories_[adapter.address.gid]);
    }
  }
}

void Faults::place_on_links(FaultTally& tally) {
  const FaultRule& rule = tally.rule();
  const std::set<std::string> near = ends_named(rule, rule.link->front());
  const std::set<std::string> far = ends_named(rule, rule.link->back());
  std::set<std::size_t> placed;
  for (std::size_t index = 0; index < strands_.size(); ++index) {
    const Strand& strand = strands_[index];
    if (!near.contains(strand.from())) continue;
    if (rule.link->size() == 2 && !far.contains(strand.to())) continue;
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
  if (rule.is_planned_outage()) {
    return faulty_strand(outward).plan_outage(tally);
  }
  for (const std::size_t index : {outward, outward ^ 1}) {
    if (*rule.direction == (index == outward ? Direction::kRx : Direction::kTx)) continue;
    faulty_strand(index).add_rule(tally, seed_, directories_,
                                  qp_owner(strands_[index], index == outward));
  }
}

void Faults::place_on_hosts(FaultTally& tally) {
  const Param<Text>& name = tally.rule().host;
  const NicName nics(*name);
  bool placed = false;
  for (const auto& host : hosts_) {
    if (!nics.covers(host->spec())) continue;
    if (host->spec().is_peer()) {
      name.refuse(fmt::format("is {}, which only faults on its link can reach",
                              host->spec().kind_of_peer()));
    }
    if (tally.rule().applies_to_messages()) {
      if (host->spec().runs_linux) name.refuse("runs Linux, whose messages no rule can reach");
      if (nics.has_suffix())
        name.refuse("must be a host or a group, since a message belongs to no one NIC");
      placed = true;
      faulty_drivers_.try_emplace(host->label(), host->message_gate(), *host)
          .first->second.add_rule(tally, seed_, directories_);
    } else {
      for (Adapter& adapter : host->adapters()) {
        if (!nics.covers(host->spec(), adapter.index)) continue;
        placed = true;
        faulty_firmware_.try_emplace(adapter.nic.path(), adapter.firmware, adapter.nic)
            .first->second.add_rule(tally, seed_);
      }
    }
  }
  if (!placed) {
    name.refuse(fmt::format("unknown {} '{}'; the nearest is '{}'",
                            nics.has_suffix() ? "NIC" : "host", *name,
                            nearest(*name, host_names(hosts_))));
  }
}

std::set<std::string> Faults::ends_named(const FaultRule& rule, const std::string& name) const {
  const NicName nics(name);
  std::set<std::string> ends;
  for (const auto& host : hosts_) {
    for (u32 nic = 0; nic < host->spec().nics(); ++nic) {
      if (nics.covers(host->spec(), nic)) ends.insert(fmt::format("{}.nic{}", host->label(), nic));
    }
  }
  if (std::ranges::find(strands_, name, &Strand::from) != strands_.end()) ends.insert(name);
  if (!ends.empty()) return ends;

  std::vector<std::string> known = host_names(hosts_);
  for (const Strand& strand : strands_) known.push_back(strand.from());
  rule.link.refuse(fmt::format("unknown host, NIC or switch '{}'; the nearest is '{}'", name,
                               nearest(name, known)));
}

FaultyStrand& Faults::faulty_strand(std::size_t index) {
  if (!faulty_strands_.contains(index)) {
    const auto make = [&](std::size_t which) -> FaultyStrand& {
      return faulty_strands_.try_emplace(which, strands_[which], *calendar_).first->second;
    };
    FaultyStrand& one = make(index);
    FaultyStrand& other = make(index ^ 1);
    one.pair_with(other);
    other.pair_with(one);
  }
  return faulty_strands_.at(index);
}

}  // namespace qedsim::sim
