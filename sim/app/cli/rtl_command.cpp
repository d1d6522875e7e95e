#include "sim/app/cli/rtl_command.h"

#include "hal/base/file.h"

#include "rtl/verilate/shipped.h"
#include "sim/live_peer/client_files.h"
#include "sim/rtl_peer/design_spec.h"

namespace qedsim::cli {

void choose_twins(const RunArguments& arguments, sim::Scenario& scenario) {
  sim::choose_twins(scenario, arguments.rtl);
  const auto add_inputs = [&](const rtl::Sources& sources) {
    for (const auto& file : sources.named_files()) {
      scenario.inputs.push_back(sim::InputFile::of(file, read_file(file, 1_GiB)));
    }
  };
  for (const rtl::TwinChoice& choice : scenario.twins) {
    if (choice.block == "rate_limiter" && !arguments.series.empty()) {
      scenario.warnings.emplace_back("a twin of rate_limiter gives --series no rates or alphas");
    }
    add_inputs(choice);
  }
  for (const auto& design : scenario.designs) add_inputs(design->sources);
}

rtl::CosimulationOptions cosimulation_options(const RunArguments& arguments,
                                              const sim::Scenario& scenario) {
  rtl::CosimulationOptions options;
  if (!arguments.vectors.empty()) {
    options.vectors =
        sim::parse_blocks(arguments.vectors, "--vectors " + arguments.vectors, scenario.hosts);
  }
  options.coverage = arguments.coverage;
  if (options.coverage && !sim::has_rtl(scenario)) sim::refuse_coverage();
  if (!arguments.quiet) {
    options.log = [](const std::string& message) { fmt::print(stderr, "qedsim: {}\n", message); };
  }
  return options;
}

ExitStatus export_command(const std::string& blocks, const std::string& folder) {
  if (blocks == "timed-peer") {
    for (const auto& path : rtl::export_files(sim::client_files(), folder)) {
      fmt::print("{}\n", path.string());
    }
    return kPassed;
  }
  std::set<std::filesystem::path> written;
  for (const std::string& block : sim::parse_blocks(blocks, {})) {
    for (const auto& path : rtl::export_twin(block, folder)) {
      if (written.insert(path).second) fmt::print("{}\n", path.string());
    }
  }
  return kPassed;
}

}  // namespace qedsim::cli
