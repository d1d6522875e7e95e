#include "rtl/seat/cosimulation.h"

#include <fmt/ranges.h>

#include "model/nic/params.h"
#include "rtl/seat/seat.h"
#include "rtl/verilate/shipped.h"
#include "rtl/verilate/unread.h"

namespace qedsim::rtl {
namespace {

constexpr const char* kHistoryName = "lockstep.vcd";

Block& block_in(ClockDomain& nic, const std::string& name) {
  return dynamic_cast<Block&>(**std::ranges::find(nic.parts(), name, &Component::label));
}

/// The shipped views show the first NIC of a host named `a`.
std::string view_of(const Seat& seat, const std::string& viewed_file) {
  const std::string& block = seat.pinout().block;
  const std::string shown = "a.nic0." + block;
  std::string view;
  for (const std::string& line : split(shipped_files().at(block + ".gtkw"), '\n')) {
    view += (line.starts_with(shown) ? seat.path() + line.substr(shown.size()) : line) + "\n";
  }
  replace_all(view, "waves.vcd", viewed_file);
  return view;
}

std::unique_ptr<TwinWaves> watch_design(Bench& bench, const DesignSetup& setup,
                                        const std::string& scope) {
  Module& module = bench.module();
  auto waves =
      std::make_unique<TwinWaves>(scope, module, module.library(), bench.pins().wiring.clocks);
  bench.on_settled = [&setup, &shown = *waves](Time now, u32 rising) {
    if (!shown.is_watched()) return;
    shown.show(now);
    for (std::size_t clock = 0; clock < setup.clocks.size(); ++clock) {
      const Time period = setup.clocks[clock].frequency.time_of(1);
      if ((rising >> clock & 1) != 0) shown.show_pulse(clock, now, now + period / 2);
    }
  };
  return waves;
}

}  // namespace

u64 Activity::transfers() const {
  u64 total = 0;
  for (const auto& [port, count] : port_transfers) total += count;
  return total;
}

Activity& Activity::operator+=(const Activity& more) {
  cycles += more.cycles;
  for (const auto& [port, count] : more.port_transfers) port_transfers[port] += count;
  // Only a design has these, and it has one instance.
  skipped_cycles = std::max(skipped_cycles, more.skipped_cycles);
  held_beats = std::max(held_beats, more.held_beats);
  return *this;
}

Recipe recipe_for(const TwinChoice& choice, const nic::NicParams& params, bool waves) {
  const BlockKind& kind = block_kind(choice.block);
  return {choice.design, kind.parameters(params), kind.parameters(nic::NicParams()), waves};
}

Cosimulation::Cosimulation(CosimulationOptions options, u64 seed,
                           std::optional<Comparison> lockstep)
    : options_(std::move(options)), seed_(seed), lockstep_(lockstep) {}

Cosimulation::~Cosimulation() = default;

void Cosimulation::populate(ClockDomain& nic, const nic::NicParams& params,
                            const std::vector<const TwinChoice*>& choices) {
  for (const BlockKind& kind : block_kinds()) {
    const auto choice = std::ranges::find(choices, kind.name(), &TwinChoice::block);
    const bool has_twin = choice != choices.end();
    const bool is_recorded = std::ranges::count(options_.vectors, kind.name()) != 0;
    if (!kind.is_in(params) || (!has_twin && !is_recorded)) continue;
    places_.push_back(has_twin ? seat_twin(nic, params, **choice)
                               : Place{std::make_unique<Seat>(block_in(nic, kind.name()), kind,
                                                              kind.model(params))});
    if (is_recorded) places_.back().recorded_with = kind.parameters(params);
  }
}

Cosimulation::Place Cosimulation::seat_twin(ClockDomain& nic, const nic::NicParams& params,
                                            const TwinChoice& choice) {
  const BlockKind& kind = block_kind(choice.block);
  if (kind.name() == "rate_limiter" && !params.dcqcn.is_built_in()) {
    params.dcqcn.variant.refuse(
        "the twin of rate_limiter has only ecore and connectx; leave that block out of --rtl");
  }
  Recipe recipe = recipe_for(choice, params, options_.waves);
  recipe.coverage = options_.coverage;
  auto& library = libraries_[{kind.name(), recipe}];
  if (!library) {
    try {
      library = load_twin(kind.pinout, recipe, options_.log);
    } catch (const InputError& error) {
      throw InputError(choice.origin, error.what());
    }
    report_unread_plusargs(kind.name(), choice, *library);
  }

  Block& block = block_in(nic, kind.name());
  auto core = std::make_unique<TwinCore>(
      library, Instance{block.path(), seed_, choice.initial == Initial::kRandom, choice.plusargs},
      *params.clock);
  TwinCore& twin = *core;
  auto seat = std::make_unique<Seat>(block, kind, std::move(core));
  if (lockstep_) {
    seat->lockstep = Lockstep::make(*lockstep_, kind.pinout, twin, kind.model(params));
  }
  if (choice.design != Design{}) seat->rules = rules_for(kind, params);
  const bool is_users = choice.design.has_users_sources();
  if (is_users || lockstep_) seat->sleep.emplace(kind.pinout, is_users ? &twin : nullptr);
  if (options_.waves) {
    seat->waves = std::make_unique<TwinWaves>(seat->path() + ".rtl", twin, *library);
  }
  return {std::move(seat), &choice, &twin};
}

void Cosimulation::report_unread_plusargs(const std::string& name, const Sources& sources,
                                          const TwinLibrary& library) const {
  if (!options_.log) return;
  for (const auto& plusarg : unread_plusargs(sources.plusargs, sources.design, library.sources())) {
    options_.log(
        fmt::format("warning: nothing in the RTL of {} reads the plusarg {}", name, plusarg));
  }
}

Bench& Cosimulation::add_design(const std::string& name, const std::string& path,
                                const Sources& sources, const DesignSetup& setup) {
  std::optional<DesignPins> pins;
  const auto wire = [&](std::span<const ModulePort> ports) {
    return pins.emplace(setup, ports).wiring;
  };
  std::shared_ptr<const TwinLibrary> library;
  try {
    library = load_design(
        name, wire,
        {.design = sources.design, .waves = options_.waves, .coverage = options_.coverage},
        options_.log);
  } catch (const InputError& error) {
    throw InputError(sources.origin, error.what());
  }
  report_unread_plusargs(name, sources, *library);
  if (options_.log && !pins->unused_inputs.empty()) {
    options_.log(fmt::format("these inputs of {} are 0, as 'tie' does not name them: {}", name,
                             fmt::join(pins->unused_inputs, ", ")));
  }
  const Instance instance{name, seed_, sources.initial == Initial::kRandom, sources.plusargs};
  auto bench = std::make_unique<Bench>(setup, std::move(*pins), library, instance);
  auto waves = options_.waves ? watch_design(*bench, setup, path + ".rtl") : nullptr;
  return *designs_.emplace_back(DesignPlace{name, sources, std::move(bench), std::move(waves)})
              .bench;
}

std::vector<Probes*> Cosimulation::waves() const {
  std::vector<Probes*> all;
  for (const Place& place : places_) {
    if (place.seat->waves) all.push_back(place.seat->waves.get());
  }
  for (const DesignPlace& design : designs_) {
    if (design.waves) all.push_back(design.waves.get());
  }
  return all;
}

std::vector<std::string> Cosimulation::file_names() const {
  std::vector<std::string> names;
  if (lockstep_) names.emplace_back(kHistoryName);
  if (options_.coverage) names.emplace_back(Coverage::kFileName);
  for (const Place& place : places_) {
    if (place.seat->waves) names.push_back(place.seat->pinout().block + ".gtkw");
    if (!place.recorded_with) continue;
    names.push_back(place.seat->path() + ".vectors");
    names.push_back(place.seat->path() + ".replay.sv");
  }
  return names;
}

std::map<std::string, std::string> Cosimulation::views() const {
  std::map<std::string, std::string> by_name;
  for (const Place& place : places_) {
    const std::string name = place.seat->pinout().block + ".gtkw";
    if (!place.seat->waves || by_name.contains(name)) continue;
    by_name[name] = view_of(*place.seat, options_.viewed_file);
  }
  return by_name;
}

void Cosimulation::open_files(const std::filesystem::path& folder) {
  folder_ = folder;
  for (const auto& [seat, choice, twin, parameters] : places_) {
    const Pinout& pinout = seat->pinout();
    if (!parameters) continue;
    const std::string name = seat->path() + ".vectors";
    seat->vectors.emplace(folder / name, pinout);
    replace_file(folder / (seat->path() + ".replay.sv"), replay_bench(pinout, *parameters, name));
  }
}

Culprit Cosimulation::first_failure() const {
  Culprit first;
  for (const Place& place : places_) {
    if (const auto& failure = place.seat->failure())
      first = std::min(first, {failure->time, place.seat->path()});
  }
  for (const DesignPlace& design : designs_) {
    if (const auto& failure = design.bench->failure())
      first = std::min(first, {failure->time, design.name});
  }
  return first;
}

void Cosimulation::finish(Time end) {
  for (const Place& place : places_) place.seat->finish(end);
}

std::string Cosimulation::report_failure() const {
  const std::string name = first_failure().name;
  const auto place =
      std::ranges::find(places_, name, [](const Place& one) { return one.seat->path(); });
  if (place == places_.end()) {
    const DesignPlace& design = *std::ranges::find(designs_, name, &DesignPlace::name);
    return fmt::format("{}, {}", design.name, design.bench->failure()->what);
  }
  const Seat& seat = *place->seat;
  const auto& [cycle, time, cause] = *seat.failure();
  std::string text =
      fmt::format("{}, cycle {} ({:.3f} ns): {}", seat.path(), cycle, to_nanoseconds(time), cause);
  if (!seat.lockstep) return text;
  seat.lockstep->write_history(folder_ / kHistoryName, seat.clock().frequency());
  return fmt::format("{}; {} in the output folder shows the cycles before it", text, kHistoryName);
}

std::map<std::string, std::string> Cosimulation::conclude(
    Time end, const std::map<std::string, Activity>& done, bool is_cut_short) {
  std::map<std::string, std::string> by_block;
  const auto conclude_one = [&](const std::string& name, const std::string& path,
                                const Sources& sources, Module& module, const std::string& key) {
    if (sources.design.has_users_sources() && !sources.optional && !is_cut_short &&
        done.at(name).transfers() == 0) {
      by_block.emplace(name, fmt::format("the RTL of {} made no transfer, so nothing has tested "
                                         "it; say 'optional: true' under {} to allow that",
                                         name, key));
    }
    try {
      module.finish(end);
    } catch (const BlockFailure& failure) {
      by_block.emplace(name + " final",
                       fmt::format("{}, in a final block: {}", path, failure.what()));
    }
  };
  for (const auto& [seat, choice, twin, parameters] : places_) {
    if (twin == nullptr) continue;
    conclude_one(choice->block, seat->path(), *choice, *twin, "rtl." + choice->block);
  }
  for (const DesignPlace& design : designs_) {
    conclude_one(design.name, design.name, design.sources, design.bench->module(), "its 'rtl'");
    const std::string abandoned = design.bench->abandoned_frame();
    if (!abandoned.empty() && !is_cut_short) {
      by_block[design.name] = fmt::format("the RTL of {} {}", design.name, abandoned);
    }
  }
  return by_block;
}

std::optional<Coverage> Cosimulation::coverage() const {
  if (!options_.coverage) return std::nullopt;
  Coverage coverage;
  for (const Place& place : places_) {
    if (place.twin != nullptr) coverage.add(*place.twin);
  }
  for (const DesignPlace& design : designs_) coverage.add(design.bench->module());
  return coverage;
}

std::map<std::string, Activity> Cosimulation::activity(Time end) const {
  std::map<std::string, Activity> by_block;
  for (const Place& place : places_) {
    if (place.twin == nullptr) continue;
    const Pinout& pinout = place.seat->pinout();
    Activity& sum = by_block[pinout.block];
    sum.cycles += place.seat->cycles();
    for (std::size_t i = 0; i < pinout.streams.size(); ++i) {
      sum.port_transfers[pinout.streams[i].name] += place.seat->transfers()[i];
    }
  }
  for (const DesignPlace& design : designs_) {
    const Bench& bench = *design.bench;
    Activity& own = by_block[design.name];
    own.cycles = bench.cycles_clocked();
    own.skipped_cycles = std::max(bench.cycles_before(end), own.cycles) - own.cycles;
    if (bench.rx()) own.port_transfers["rx"] = bench.rx()->transfers();
    if (bench.tx()) own.port_transfers["tx"] = bench.tx()->transfers();
    if (bench.tx()) own.held_beats = bench.tx()->held_beats();
  }
  return by_block;
}

}  // namespace qedsim::rtl
