#include "sim/app/run/run_record.h"

#include <sys/resource.h>

#include "hal/base/file.h"
#include "rtl/verilate/toolchain.h"
#include "sim/ranks/gather_json.h"

namespace qedsim::sim {
namespace {

double in_seconds(std::chrono::duration<double> time) { return time.count(); }

double cpu_seconds() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return seconds(usage.ru_utime) + seconds(usage.ru_stime);
}

Json load_of_rank(const Simulation& simulation) {
  const auto is_built = [](const auto& host) { return host != nullptr; };
  return {{"hosts", std::ranges::count_if(simulation.hosts(), is_built)},
          {"switches", simulation.fabric().switches().size()},
          {"cpu_s", cpu_seconds()},
          {"exchange_s", in_seconds(simulation.ranks().time_in_exchanges())},
          {"sent_bytes", simulation.ranks().sent_bytes()},
          {"peak_rss_bytes", peak_memory_bytes()}};
}

Json inputs_json(const Scenario& scenario) {
  Json inputs = Json::object();
  for (const InputFile& input : scenario.inputs) {
    inputs[input.path.string()] = {{"bytes", input.size},
                                   {"crc64", fmt::format("{:016x}", input.crc64)}};
  }
  return inputs;
}

}  // namespace

Json run_record(const Simulation& simulation, std::chrono::steady_clock::time_point started,
                const Json& rtl) {
  Ranks& ranks = simulation.ranks();
  std::vector<Json> loads;
  loads.push_back(load_of_rank(simulation));
  gather(ranks, loads);
  double cpu = 0;
  u64 peak = 0;
  for (const Json& load : loads) {
    cpu += load["cpu_s"].get<double>();
    peak = std::max(peak, load["peak_rss_bytes"].get<u64>());
  }
  Json record{{"version", QEDSIM_VERSION},
              {"cpu_s", cpu},
              {"wall_s", in_seconds(std::chrono::steady_clock::now() - started)},
              {"peak_rss_bytes", peak},
              {"ranks", ranks.count()},
              {"rtl", rtl},
              {"inputs", inputs_json(simulation.scenario())}};
  if (ranks.count() != 1) {
    record["exchanges"] = ranks.exchanges();
    record["by_rank"] = loads;
  }
  if (has_rtl(simulation.scenario())) {
    const rtl::Toolchain& tools = rtl::Toolchain::get();
    record["verilator"] = {{"version", tools.verilator_version()}, {"path", tools.verilator()}};
  }
  return record;
}

}  // namespace qedsim::sim
