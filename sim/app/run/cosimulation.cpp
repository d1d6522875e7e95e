#include "sim/app/run/cosimulation.h"

#include <fmt/format.h>

#include "sim/ranks/gather.h"
#include "sim/rtl_peer/design_spec.h"

namespace qedsim::sim {
namespace {

using Activities = std::map<std::string, rtl::Activity>;

Activities activity_of_all_ranks(const rtl::Cosimulation& twins, const Simulation& simulation) {
  Activities all;
  for (const Activities& some : share(simulation.ranks(), twins.activity(simulation.end_time()))) {
    for (const auto& [block, activity] : some) all[block] += activity;
  }
  return all;
}

Json activity_json(const Activities& activities) {
  Json json = Json::object();
  for (const auto& [block, activity] : activities) {
    json[block] = {{"cycles", activity.cycles},
                   {"transfers", activity.transfers()},
                   {"ports", activity.port_transfers}};
    if (activity.skipped_cycles) json[block]["skipped_cycles"] = *activity.skipped_cycles;
    if (activity.held_beats) json[block]["held_beats"] = *activity.held_beats;
  }
  return json;
}

/// Stops all twins. Returns the first failure on any rank, if there is one.
std::vector<std::string> stop_twins(rtl::Cosimulation& twins, const Simulation& simulation) {
  Ranks& ranks = simulation.ranks();
  const bool is_stalled = simulation.ending() == Simulation::Ending::kStalled;
  const Time end = is_stalled ? kForever : simulation.end_time();
  // A seat that has failed starves the others, which must not be blamed for what they then lack.
  twins.finish(ranks.any(twins.has_failed()) ? Time{} : end);
  const rtl::Culprit first = std::ranges::min(share(ranks, twins.first_failure()));
  std::vector<std::string> failure;
  if (twins.has_failed() && twins.first_failure() == first)
    failure.push_back(twins.report_failure());
  gather(ranks, failure);
  return failure;
}

}  // namespace

rtl::Cosimulation cosimulation_of(const Scenario& scenario, rtl::CosimulationOptions options) {
  return {std::move(options), *scenario.seed,
          scenario.lockstep.has_value() ? std::optional(*scenario.lockstep) : std::nullopt};
}

void seat_twins(rtl::Cosimulation& twins, const Simulation& simulation) {
  const Scenario& scenario = simulation.scenario();
  for (std::size_t i = 0; i < scenario.hosts.size(); ++i) {
    if (!simulation.hosts()[i]) continue;
    std::vector<const rtl::TwinChoice*> choices;
    for (const rtl::TwinChoice& choice : scenario.twins) {
      if (is_for(choice, scenario.hosts[i])) choices.push_back(&choice);
    }
    Host& host = *simulation.hosts()[i];
    for (Adapter& adapter : host.adapters())
      twins.populate(adapter.nic, host.params().nic, choices);
  }
  for (const auto& [index, port] : simulation.design_ports()) {
    const DesignSpec& design = *scenario.designs[index];
    port->attach(twins.add_design(design.name, port->path(), design.sources, design.setup));
  }
}

std::set<std::string> files_of_twins(const rtl::Cosimulation& twins, Ranks& ranks) {
  std::set<std::string> names;
  for (const auto& some : share(ranks, twins.file_names())) names.insert(some.begin(), some.end());
  return names;
}

void start_twins(rtl::Cosimulation& twins, Ranks& ranks, const std::filesystem::path& folder) {
  twins.open_files(folder);
  std::map<std::string, std::string> views = twins.views();
  gather(ranks, views);
  for (const auto& [name, text] : views) replace_file(folder / name, text);
}

Json finish_twins(rtl::Cosimulation& twins, const Simulation& simulation,
                  const OutputFolder& output, Json& results) {
  Ranks& ranks = simulation.ranks();
  Json& failures = results["failures"];
  for (const std::string& first : stop_twins(twins, simulation)) {
    failures.insert(failures.begin(), first);
  }
  const Activities done = activity_of_all_ranks(twins, simulation);
  // A twin that fails cuts the run short, and that explains any lack of transfers.
  std::map<std::string, std::string> by_block =
      twins.conclude(simulation.end_time(), done, ranks.any(twins.has_failed()));
  gather(ranks, by_block);
  for (const auto& [block, failure] : by_block) failures.push_back(failure);
  results["passed"] = failures.empty();

  if (std::optional<rtl::Coverage> coverage = twins.coverage()) {
    gather(ranks, *coverage, [](rtl::Coverage& all, const rtl::Coverage& more) { all.add(more); });
    output.write(rtl::Coverage::kFileName, coverage->text());
  }
  return activity_json(done);
}

std::string digest_of_users_rtl(const Scenario& scenario) {
  // Digests are cached, because the points of a sweep mostly use the same RTL.
  static std::map<std::pair<std::string, rtl::Recipe>, std::string> known;
  std::set<std::string> digests;
  const auto add = [&](const std::string& name, const rtl::Recipe& recipe,
                       const std::string& origin) {
    std::string& digest = known[{name, recipe}];
    try {
      if (digest.empty()) digest = rtl::digest_of_twin(name, recipe);
    } catch (const InputError& error) {
      throw InputError(origin, error.what());
    }
    digests.insert(digest);
  };
  for (const rtl::TwinChoice& choice : scenario.twins) {
    for (const HostSpec& host : scenario.hosts) {
      if (!choice.design.has_users_sources() || !is_for(choice, host)) continue;
      add(choice.block, rtl::recipe_for(choice, host.params->nic), choice.origin);
    }
  }
  for (const auto& design : scenario.designs) {
    add(design->name, {.design = design->sources.design}, design->sources.origin);
  }
  return fmt::format("{}", fmt::join(digests, " "));
}

}  // namespace qedsim::sim
