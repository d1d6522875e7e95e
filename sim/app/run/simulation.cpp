#include "sim/app/run/simulation.h"

#include "sim/app/run/placement.h"
#include "sim/host/huge_pages.h"
#include "sim/live_peer/live_port.h"
#include "sim/ranks/gather.h"
#include "sim/rtl_peer/design_spec.h"

namespace qedsim::sim {
namespace {

/// The simulation goes on for this long after the workloads end, so that the last frames reach a
/// live peer.
constexpr Time kLivePeerDrainTime = 1ms;

/// A run in which a peer has broken a rule has failed. It goes on for this long, so that captures
/// show what follows, but does not wait for timeouts and retries.
constexpr Time kTimeAfterViolation = 1ms;

constexpr Time kLongestSlice = 50us;

/// Small stacks are safe only for the built-in kinds of workload. A user's driver or workload may
/// put anything on its stack.
u64 later_stack_bytes(const Scenario& scenario) {
  const std::set<std::string> known_to_fit{"verbs", "flows", "collective", "smc", "nfs", "program"};
  const auto fits = [&](const auto& spec) { return known_to_fit.contains(*spec->kind); };
  return std::ranges::all_of(scenario.workloads, fits) ? kSmallStackBytes : kLargeStackBytes;
}

}  // namespace

Simulation::Simulation(const Scenario& scenario, std::filesystem::path output_folder,
                       const KernelOptions& options, Ranks& ranks)
    : scenario_(scenario),
      border_(ranks, Placement(scenario, ranks.count()).rank_of_node),
      // The underscore keeps this module's name distinct from every host's.
      cpu_("_cpu", later_stack_bytes(scenario)),
      windows_(border_, cpu_, scenario.layout.shortest_delay(), options.run_ahead),
      hosts_(scenario.hosts.size()) {
  const FabricParams& fabric = scenario.fabric;
  for (u32 index = 0; index < hosts_.size(); ++index) {
    if (!border_.owns(index)) continue;
    const HostSpec& spec = scenario.hosts[index];
    hosts_[index] = std::make_unique<Host>(spec.name.c_str(), spec, cpu_,
                                           static_cast<u16>(*fabric.link.mtu), options);
    roots_[index] = hosts_[index].get();
    prefer_huge_pages_for_heap();
  }
  std::vector<Fabric::Station> stations;
  for (u32 node = 0; node < scenario.layout.hosts(); ++node) stations.push_back(station_at(node));
  for (const auto& host : hosts_) {
    if (host && host->peer_port() != nullptr) peer_checkers_.emplace_back(*host, hosts_);
  }
  fabric_.emplace(fabric, scenario.layout, stations, border_, *scenario.seed, options);
  for (const auto& [node, hub] : fabric_->switches()) roots_[node] = domains_[node] = hub.get();
  faults_ = std::make_unique<Faults>(
      scenario.faults,
      Faults::Targets{scenario.hosts, hosts_, scenario.layout, fabric_->strands(), border_},
      *scenario.seed, options);
  if (!scenario.faults.empty()) roots_[kPositionOfFaults] = faults_.get();
  if (Domain* calendar = faults_->calendar()) domains_[kPositionOfFaults] = calendar;
  place_designs(options);
  for (const auto& [position, domain] : domains_) {
    longest_delay_ = std::max(longest_delay_, domain->longest_inbound_delay());
  }
  longest_delay_ = greatest(ranks, longest_delay_);

  const Site site{cpu_, hosts_, scenario.hosts, std::move(output_folder), scenario.layout};
  supervisor_.emplace(scenario, site, border_, [this] { finish(); });
}

Simulation::~Simulation() { cpu_.halt_threads(); }

Fabric::Station Simulation::station_at(u32 node) {
  const auto [index, nic] = scenario_.layout.nic_at(node);
  const HostSpec& spec = scenario_.hosts[index];
  Fabric::Station station{fmt::format("{}.nic{}", spec.name, nic), nullptr,
                          spec.address_of(nic).mac};
  if (!hosts_[index]) return station;
  Host& host = *hosts_[index];
  if (PeerPort* port = host.peer_port()) {
    if (auto* live = dynamic_cast<LivePort*>(port)) pacer_.add(*live);
    if (auto* timed = dynamic_cast<TimedPort*>(port)) timed_ports_.push_back(timed);
    domains_[node] = port;
    station.port = port;
  } else {
    checkers_.try_emplace(node, host, nic);
    domains_[node] = &host.adapters()[nic].nic;
    station.port = &host.adapters()[nic].nic;
  }
  return station;
}

void Simulation::place_designs(const KernelOptions& options) {
  for (const auto& host : hosts_) {
    auto* port = host ? dynamic_cast<DesignPort*>(host->peer_port()) : nullptr;
    if (port != nullptr) design_ports_.emplace(design_ports_.size(), port);
  }
  // Each design is put in front of what its cable already has, so the last one goes in first.
  for (auto index = static_cast<u32>(scenario_.designs.size()); index-- > 0;) {
    const DesignSpec& design = *scenario_.designs[index];
    if (!design.strand || !fabric_->strands()[*design.strand].is_own()) continue;
    inline_ports_.push_back(std::make_unique<InlinePort>(design.name.c_str(),
                                                         fabric_->strands()[*design.strand],
                                                         *scenario_.fabric.link.mtu, options));
    const u32 position = scenario_.layout.nodes() + index;
    roots_[position] = domains_[position] = design_ports_[index] = inline_ports_.back().get();
  }
}

void Simulation::connect_live_peers(const TimedPort::Watch& watch) {
  for (const auto& host : hosts_) {
    if (!host || !host->spec().is_live()) continue;
    const Param<Text>& socket = host->params().socket;
    try {
      if (auto* live = dynamic_cast<LivePort*>(host->peer_port())) live->connect(*socket);
      if (auto* timed = dynamic_cast<TimedPort*>(host->peer_port())) timed->connect(*socket, watch);
    } catch (const InputError& error) {
      socket.refuse(error.what());
    }
  }
}

void Simulation::run(const Monitor& monitor, const RtlWatch& rtl) {
  stop_at(*scenario_.stop);
  windows_.start();
  while (systemc_now() < end_time_) {
    if (has_stalled()) {
      end_as_stalled();
      break;
    }
    const Time now = systemc_now();
    const Time step = std::min(end_time_ - now, std::max(slice(), windows_.next_work() - now));
    windows_.advance(now + pacer_.wait(step), end_time_);
    pacer_.exchange();
    judge_peers();
    consult(monitor, rtl ? rtl() : kForever);
    prefer_huge_pages_for_heap();
  }
  // The verdict must not depend on where the slices end.
  if (ending_ == Ending::kTimeout && has_stalled()) end_as_stalled();
  for (TimedPort* port : timed_ports_) port->conclude(end_time_, name_of(ending_));
  supervisor_->conclude();
  for (PeerCheckers& peer : peer_checkers_) {
    peer.wire.finish(ending_ == Ending::kStalled ? kForever : end_time_);
  }
  if (ending_ != Ending::kFinished) return;
  for (auto& [node, checkers] : checkers_) checkers.audit();
}

/// The simulated time between two calls of the monitor; an idle period can make it longer. It
/// shrinks as the fabric grows, so that Ctrl-C is answered equally fast at any size.
Time Simulation::slice() const {
  const Time slice = Time{400us} * ranks().count() / scenario_.layout.nodes();
  return std::clamp<Time>(slice, 100ns, kLongestSlice);
}

bool Simulation::has_stalled() const {
  if (ending_ == Ending::kFinished || ending_ == Ending::kRtlFailed) return false;
  if (pacer_.has_peer() || windows_.next_work() != kForever) return false;
  const auto has_work = [](const auto& entry) { return entry.second->has_work_beyond_stop(); };
  return !ranks().any(std::ranges::any_of(domains_, has_work));
}

void Simulation::end_as_stalled() {
  ending_ = Ending::kStalled;
  end_time_ = greatest(ranks(), cpu_.last_activity());
}

void Simulation::consult(const Monitor& monitor, Time rtl_failure) {
  std::optional<Ending> ending = monitor ? monitor(systemc_now()) : std::nullopt;
  if (!ending && !peer_failures().empty()) ending = Ending::kPeerFailed;
  for (const auto& [asked, failed_at] : share(ranks(), std::pair(ending, rtl_failure))) {
    ending = std::max(ending, asked);
    rtl_failure = std::min(rtl_failure, failed_at);
  }
  if (ending_ == Ending::kFinished) return;
  if (rtl_failure != kForever) {
    ending_ = Ending::kRtlFailed;
    // On any number of ranks, this call comes within a slice and a window of the failure, and no
    // domain is more than a delay further on. So the run can always end at the same instant.
    stop_at(std::min(end_time_, rtl_failure + kLongestSlice + 2 * longest_delay_));
  } else if (ending) {
    ending_ = *ending;
  }
  if (ending) end_time_ = systemc_now();
}

void Simulation::judge_peers() {
  for (PeerCheckers& peer : peer_checkers_) {
    peer.wire.judge_before(systemc_now());
    if (peer.wire.violations() == 0 || ending_ == Ending::kFinished) continue;
    const Time end = peer.wire.first_found() + std::max(kTimeAfterViolation, 2 * lookahead());
    if (end >= end_time_) continue;
    ending_ = Ending::kWireViolation;
    stop_at(std::max(end, systemc_now() + longest_delay_));
  }
}

Time Simulation::lookahead() const { return slice() + longest_delay_; }

std::string Simulation::status_of(const Task& task, const std::string& own) const {
  if (!own.empty()) return own;
  if (task.skipped) return "skipped";
  const std::string& whole = task.result.status;
  return whole.empty() ? std::string(name_of(ending_)) : whole;
}

std::vector<std::string> Simulation::peer_failures() const {
  std::vector<std::string> failures;
  for (const TimedPort* port : timed_ports_) {
    if (!port->failure().empty()) failures.push_back(port->failure());
  }
  return failures;
}

void Simulation::finish() {
  // No domain has run ahead by more than this, so all domains can still stop at the same instant.
  const Time grace = std::max(longest_delay_, pacer_.has_peer() ? kLivePeerDrainTime : Time{});
  ending_ = Ending::kFinished;
  stop_at(std::min(end_time_, cpu_.now() + grace));
  agenda::pause();
}

void Simulation::stop_at(Time end) {
  end_time_ = end;
  for (const auto& [position, domain] : domains_) domain->stop_at(end);
}

}  // namespace qedsim::sim
