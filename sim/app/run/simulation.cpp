#include "sim/app/run/simulation.h"

#include <ranges>

#include "sim/live_peer/live_port.h"
#include "sim/rtl_peer/design_spec.h"

namespace qedsim::sim {
namespace {

/// The simulation goes on for this long after the workloads end, so that the last frames reach a
/// live peer.
constexpr Time kLivePeerDrainTime = 1ms;

/// A run in which a peer has broken a rule has failed. It goes on for this long, so that captures
/// show what follows, but does not wait for timeouts and retries.
constexpr Time kTimeAfterViolation = 1ms;

/// The simulated time between two calls of the monitor; an idle period can make it longer. It
/// shrinks as the fabric grows, so that Ctrl-C is answered equally fast at any size.
Time slice_for(std::size_t domains) {
  return std::clamp<Time>(Time{400us} / static_cast<i64>(domains), 100ns, 50us);
}

/// Small stacks are safe only for the built-in kinds of workload. A user's driver or workload may
/// put anything on its stack.
u64 later_stack_bytes(const Scenario& scenario) {
  const std::set<std::string> known_to_fit{"verbs", "flows", "collective", "smc", "nfs", "program"};
  const auto fits = [&](const auto& spec) { return known_to_fit.contains(*spec->kind); };
  return std::ranges::all_of(scenario.workloads, fits) ? kSmallStackBytes : kLargeStackBytes;
}

}  // namespace

Simulation::Simulation(const Scenario& scenario, std::filesystem::path output_folder,
                       const KernelOptions& options)
    : scenario_(scenario),
      runs_ahead_(options.run_ahead),
      // The underscore keeps this module's name distinct from every host's.
      cpu_("_cpu", later_stack_bytes(scenario)) {
  const FabricParams& fabric = scenario.fabric;
  for (const HostSpec& spec : scenario.hosts) {
    hosts_.push_back(std::make_unique<Host>(spec.name.c_str(), spec, cpu_,
                                            static_cast<u16>(*fabric.link.mtu), options));
  }
  std::vector<Fabric::Station> stations;
  for (u32 node = 0; node < scenario.layout.hosts(); ++node) {
    const auto [host, index] = scenario.layout.nic_at(node);
    stations.push_back(station_of(*hosts_[host], index));
  }
  for (const auto& host : hosts_) {
    if (host->peer_port() != nullptr) peer_checkers_.emplace_back(*host, hosts_);
  }
  fabric_.emplace(fabric, scenario.layout, stations, *scenario.seed, options);
  for (const auto& hub : fabric_->switches()) domains_.push_back(hub.get());
  faults_ = std::make_unique<Faults>(scenario.faults, hosts_, fabric_->strands(), *scenario.seed,
                                     options);
  if (Domain* calendar = faults_->calendar()) domains_.push_back(calendar);
  place_designs(options);

  const Site site{cpu_, hosts_, scenario.hosts, std::move(output_folder), scenario.layout};
  supervisor_.emplace(scenario, site, [this] { finish(); });
}

Simulation::~Simulation() { cpu_.halt_threads(); }

Fabric::Station Simulation::station_of(Host& host, u32 nic) {
  if (PeerPort* port = host.peer_port()) {
    if (auto* live = dynamic_cast<LivePort*>(port)) pacer_.add(*live);
    if (auto* timed = dynamic_cast<TimedPort*>(port)) timed_ports_.push_back(timed);
    domains_.push_back(port);
    return {port->path(), port, host.spec().address.mac};
  }
  Adapter& adapter = host.adapters()[nic];
  checkers_.emplace_back(host, nic);
  domains_.push_back(&adapter.nic);
  return {adapter.nic.path(), &adapter.nic, adapter.address.mac};
}

void Simulation::place_designs(const KernelOptions& options) {
  for (const auto& host : hosts_) {
    if (auto* port = dynamic_cast<DesignPort*>(host->peer_port())) design_ports_.push_back(port);
  }
  // Each design is put in front of what its cable already has, so the last one goes in first.
  for (const auto& design : scenario_.designs | std::views::reverse) {
    if (!design->strand) continue;
    inline_ports_.insert(
        inline_ports_.begin(),
        std::make_unique<InlinePort>(design->name.c_str(), fabric_->strands()[*design->strand],
                                     *scenario_.fabric.link.mtu, options));
  }
  for (const auto& port : inline_ports_) {
    design_ports_.push_back(port.get());
    domains_.push_back(port.get());
  }
}

void Simulation::connect_live_peers(const TimedPort::Watch& watch) {
  for (const auto& host : hosts_) {
    if (!host->spec().is_live()) continue;
    const Param<Text>& socket = host->params().socket;
    try {
      if (auto* live = dynamic_cast<LivePort*>(host->peer_port())) live->connect(*socket);
      if (auto* timed = dynamic_cast<TimedPort*>(host->peer_port())) timed->connect(*socket, watch);
    } catch (const InputError& error) {
      socket.refuse(error.what());
    }
  }
}

void Simulation::run(const Monitor& monitor) {
  const sc_core::sc_time slice = to_systemc(slice_for(domains_.size()));
  stop_at(*scenario_.stop);
  sc_core::sc_start(to_systemc(Time{1}));
  cpu_.rethrow_failure();
  while (systemc_now() < end_time_) {
    if (ending_ != Ending::kFinished && !pacer_.has_peer() && !sc_core::sc_pending_activity() &&
        std::ranges::none_of(domains_, &Domain::has_work_beyond_stop)) {
      ending_ = Ending::kStalled;
      end_time_ = cpu_.last_activity();
      break;
    }
    const sc_core::sc_time step = std::min(to_systemc(end_time_ - systemc_now()),
                                           std::max(slice, sc_core::sc_time_to_pending_activity()));
    advance(pacer_.wait(from_systemc(step)));
    cpu_.rethrow_failure();
    pacer_.exchange();
    judge_peers();
    std::optional<Ending> ending = monitor ? monitor(systemc_now()) : std::nullopt;
    if (!ending && !peer_failures().empty()) ending = Ending::kPeerFailed;
    if (ending && ending_ != Ending::kFinished) {
      ending_ = *ending;
      end_time_ = systemc_now();
    }
  }
  for (TimedPort* port : timed_ports_) port->conclude(end_time_, name_of(ending_));
  supervisor_->conclude();
  for (PeerCheckers& peer : peer_checkers_) {
    peer.wire.finish(ending_ == Ending::kStalled ? kForever : end_time_);
  }
  if (ending_ != Ending::kFinished) return;
  for (Checkers& checkers : checkers_) checkers.audit();
}

void Simulation::judge_peers() {
  for (PeerCheckers& peer : peer_checkers_) {
    peer.wire.judge_before(systemc_now());
    if (peer.wire.violations() == 0 || ending_ == Ending::kFinished) continue;
    const Time end = peer.wire.first_found() + std::max(kTimeAfterViolation, 2 * lookahead());
    if (end >= end_time_) continue;
    ending_ = Ending::kWireViolation;
    stop_at(std::max(end, systemc_now() + longest_delay()));
  }
}

void Simulation::advance(Time duration) const {
  runs_ahead_ ? agenda::run_for(duration) : sc_core::sc_start(to_systemc(duration));
}

Time Simulation::lookahead() const { return slice_for(domains_.size()) + longest_delay(); }

Time Simulation::longest_delay() const {
  Time longest{};
  for (const Domain* domain : domains_)
    longest = std::max(longest, domain->longest_inbound_delay());
  return longest;
}

std::vector<Component*> Simulation::roots() const {
  std::vector<Component*> roots;
  for (const auto& host : hosts_) roots.push_back(host.get());
  for (const auto& hub : fabric_->switches()) roots.push_back(hub.get());
  for (const auto& port : inline_ports_) roots.push_back(port.get());
  if (!scenario_.faults.empty()) roots.push_back(faults_.get());
  return roots;
}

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
  const Time grace = std::max(longest_delay(), pacer_.has_peer() ? kLivePeerDrainTime : Time{});
  ending_ = Ending::kFinished;
  stop_at(std::min(end_time_, cpu_.now() + grace));
  agenda::pause();
}

void Simulation::stop_at(Time end) {
  end_time_ = end;
  for (Domain* domain : domains_) domain->stop_at(end);
}

}  // namespace qedsim::sim
