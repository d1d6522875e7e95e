#include "sim/workloads/workload.h"

#include <numeric>

#include "hal/base/crc.h"
#include "hal/base/file.h"

namespace qedsim::sim {
namespace {

std::map<std::string, WorkloadKind::Factory>& registry() {
  static std::map<std::string, WorkloadKind::Factory> kinds;
  return kinds;
}

}  // namespace

void WorkloadResult::add_message(const StageTimes& stages) {
  ++messages;
  latency.add(std::accumulate(stages.begin(), stages.end(), Time{}));
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    stage_totals[stage] += static_cast<u64>(stages[stage].count());
  }
}

InputFile InputFile::of(const std::filesystem::path& path, ByteView contents) {
  return {std::filesystem::absolute(path), contents.size(), crc64_of(contents)};
}

std::vector<u8> Plan::read_input(Param<Text>& source, u64 size_limit) {
  // A path that was typed on the command line is relative to the working folder.
  const bool typed = source.origin().starts_with("--set");
  const std::filesystem::path path = (typed ? "" : scenario_folder) / *source;
  std::vector<u8> bytes;
  try {
    bytes = read_file(path, size_limit);
  } catch (const InputError& error) {
    source.refuse(error.what());
  }
  source = inputs.emplace_back(InputFile::of(path, bytes)).path.string();
  return bytes;
}

void Plan::count_unread_rows(LineReader& file, std::string_view what) {
  if (!file.next_row_of_any_form()) return;
  const std::string origin = file.origin(0);
  u64 rows = 1;
  while (file.next_row_of_any_form()) ++rows;
  warnings.push_back(fmt::format("{}: {} {} past the stated number of {}, and ignored as in ns-3",
                                 origin, rows, rows == 1 ? "row is" : "rows are", what));
}

void Plan::claim_qps(u32 host, u64 count, const ParamBase& key) {
  qps_per_host[host] += count;
  if (qps_per_host[host] <= hsi::kMaxQps) return;
  key.refuse(fmt::format("host '{}' would need more than the device's {} QPs", hosts[host].name,
                         hsi::kMaxQps));
}

WorkloadKind::WorkloadKind(std::string name, Factory factory) {
  registry()[std::move(name)] = factory;
}

const std::map<std::string, WorkloadKind::Factory>& WorkloadKind::all() { return registry(); }

}  // namespace qedsim::sim
