#include "sim/app/run/recordings.h"

#include <nlohmann/json.hpp>

#include "sim/app/run/counters.h"
#include "sim/app/run/stall_report.h"
#include "sim/fabric/peer_port.h"
#include "sim/output/recorders/pcap_writer.h"
#include "sim/output/report/report.h"
#include "sim/ranks/gather_json.h"

namespace qedsim::sim {
namespace {

Time earliest_start(const Scenario& scenario) {
  Time earliest = kForever;
  for (const auto& workload : scenario.workloads) {
    if (workload->after->empty()) earliest = std::min(earliest, *workload->start);
  }
  return earliest;
}

std::string nic_name(const Scenario& scenario, u32 node) {
  const auto [host, index] = scenario.layout.nic_at(node);
  return fmt::format("{}.nic{}", scenario.hosts[host].name, index);
}

/// The first rank always has such a NIC, because every workload needs a host that is not a peer.
nic::Nic& first_nic(const Simulation& simulation) {
  const auto is_simulated = [](const auto& host) { return host && !host->spec().is_peer(); };
  return (*std::ranges::find_if(simulation.hosts(), is_simulated))->nic();
}

Json digest_json(const FrameDigest::Direction& direction) {
  const auto stamp = [](std::optional<Time> time) { return time ? Json(*time / 1ns) : Json(); };
  return {{"frames", direction.frames},
          {"first_ns", stamp(direction.first)},
          {"last_ns", stamp(direction.last)},
          {"content", fmt::format("{:#010x}", static_cast<u32>(direction.content))},
          {"timing", fmt::format("{:#010x}", static_cast<u32>(direction.timing))}};
}

}  // namespace

std::vector<std::string> Recordings::file_names(const Scenario& scenario,
                                                const RecordingOptions& options) {
  std::vector<std::string> names;
  if (options.series) names.emplace_back(SeriesWriter::kFileName);
  if (options.timeline) names.emplace_back(Timeline::kFileName);
  if (options.report) names.emplace_back(Report::kFileName);
  if (options.digest) names.emplace_back(kDigestFileName);
  if (!options.pcap) return names;
  for (u32 node = 0; node < scenario.layout.hosts(); ++node) {
    names.push_back(nic_name(scenario, node) + ".pcap");
  }
  return names;
}

template <class Kind, class... Arguments>
Kind* Recordings::add_recorder(Arguments&&... arguments) {
  recorders_.push_back(std::make_unique<Kind>(std::forward<Arguments>(arguments)...));
  return static_cast<Kind*>(recorders_.back().get());
}

Recordings::Recordings(const Simulation& simulation, const RecordingOptions& options,
                       std::filesystem::path folder)
    : simulation_(simulation), folder_(std::move(folder)), has_digests_(options.digest) {
  Ranks& ranks = simulation.ranks();
  if (options.series) series_ = add_recorder<SeriesWriter>(ranks, folder_);
  if (options.timeline) timeline_ = add_recorder<Timeline>(ranks, folder_);
  if (options.report) {
    ladder_ = add_recorder<Ladder>(ranks);
    misses_ = add_recorder<WireMisses>(ranks);
    history_.emplace(earliest_start(simulation.scenario()), options.series);
  }
  for (u32 node = 0; node < simulation.scenario().layout.hosts(); ++node) watch_nic(node, options);
  for (const FaultTally& tally : simulation.faults().tallies()) {
    if (timeline_ != nullptr) timeline_->watch(tally);
    if (ladder_ != nullptr) ladder_->watch(tally);
  }
  if (!options.series && !options.report) return;
  for (const auto& [position, domain] : simulation.domains())
    sample(position, *domain, options.series);
}

void Recordings::watch_nic(u32 node, const RecordingOptions& options) {
  const FabricLayout& layout = simulation_.scenario().layout;
  const auto [host_index, index] = layout.nic_at(node);
  const HostSpec& spec = simulation_.scenario().hosts[host_index];
  const std::string name = nic_name(simulation_.scenario(), node);
  std::vector<platform::FrameTap*> taps;
  if (ladder_ != nullptr) taps.push_back(&ladder_->watch(name, spec.address_of(index).mac));
  const u32 process = timeline_ != nullptr && !spec.is_peer() ? timeline_->add_process(name) : 0;
  Host* host = simulation_.hosts()[host_index].get();
  if (host == nullptr) return;

  if (options.pcap) taps.push_back(add_recorder<PcapWriter>(folder_ / (name + ".pcap")));
  if (options.digest) taps.push_back(&digests_[node]);
  if (PeerPort* port = host->peer_port()) {
    for (platform::FrameTap* tap : taps) port->tap(*tap);
    return;
  }
  Adapter& adapter = host->adapters()[index];
  if (options.timeline || options.report) {
    trackers_.try_emplace(node, timeline_, process, misses_, adapter);
  }
  if (options.report) probes_.try_emplace(&adapter.nic, *host, adapter, layout.link_of(node).rate);
  for (platform::FrameTap* tap : taps) adapter.tap(*tap);
}

/// The series and the report share one sampler, because sampling a rate limiter clears its record
/// of what has changed.
void Recordings::sample(u32 position, Domain& domain, std::optional<Time> interval) {
  sampled_.push_back(&domain);
  SeriesSource* source = &sources_.emplace_back(domain);
  LoadProbe* probe = probes_.contains(&domain) ? &probes_.at(&domain) : nullptr;
  History::Track* track = history_ ? &history_->add_track(position) : nullptr;
  const auto sampler = [this, position, source, probe, track, interval](Time now) {
    const Time length = interval ? *interval : track->interval();
    std::vector<SeriesRow> rows = source->rows_at(now, length);
    if (series_ != nullptr) series_->add(now, position, rows);
    if (probe != nullptr) probe->sample(now, length, rows);
    if (track != nullptr) track->add(now, rows);
    return !rows.empty();
  };
  if (interval) return domain.sample_every(*interval, sampler);
  domain.sample_at([track](Time time) { return track->next_sample(time); }, sampler);
}

void Recordings::write_before(Time time) {
  for (Domain* domain : sampled_) domain->sample_until(std::min(time, simulation_.end_time()));
  if (time == kForever) {
    for (auto& [node, tracker] : trackers_) tracker.finish(simulation_.end_time());
  }
  for (const auto& recorder : recorders_) recorder->write_before(time);
}

void Recordings::close() {
  for (const auto& recorder : recorders_) recorder->close();
}

void Recordings::conclude(const Json& results) {
  if (has_digests_) write_digests();
  if (history_) write_report(results);
}

void Recordings::write_digests() {
  std::map<u32, Json> by_node;
  for (const auto& [node, digest] : digests_) {
    by_node[node] = {{"sent", digest_json(digest.outward)},
                     {"received", digest_json(digest.inward)}};
  }
  gather(simulation_.ranks(), by_node);
  if (!simulation_.ranks().is_first()) return;
  Json ports = Json::object();
  auto& members = reserve_members(ports, by_node.size());
  for (auto& [node, digest] : by_node) {
    members.emplace_back(nic_name(simulation_.scenario(), node), std::move(digest));
  }
  replace_file(folder_ / kDigestFileName, ports.dump(2) + "\n");
}

void Recordings::write_report(const Json& results) {
  std::map<u32, RequestTracker::Totals> requests;
  for (const auto& [node, tracker] : trackers_) requests[node] = tracker.totals();
  gather(simulation_.ranks(), requests);
  history_->gather_tracks(simulation_.ranks());
  if (!simulation_.ranks().is_first()) return;
  Report report{simulation_.scenario(),
                results,
                {},
                history_->summary(simulation_.end_time()),
                std::move(requests),
                *misses_,
                *ladder_,
                first_nic(simulation_),
                simulation_.end_time(),
                describe_stall(results)};
  for (const Task& task : simulation_.tasks()) {
    report.workloads.push_back(&task.result);
  }
  replace_file(folder_ / Report::kFileName, std::move(report).html());
}

}  // namespace qedsim::sim
