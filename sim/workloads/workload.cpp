#include "sim/workloads/workload.h"

#include "hal/base/crc.h"
#include "hal/base/file.h"
#include "hal/base/memory_limits.h"
#include "sim/host/host.h"
#include "sim/host/stacks.h"

namespace qedsim::sim {
namespace {

std::map<std::string, WorkloadKind::Factory>& registry() {
  static std::map<std::string, WorkloadKind::Factory> kinds;
  return kinds;
}

}  // namespace

Adapter& Site::adapter(u32 node) const {
  const auto [host, index] = fabric.nic_at(node);
  return hosts[host]->adapters()[index];
}

const verbs::PortAddress& Site::address_of(u32 node) const {
  const auto [host, index] = fabric.nic_at(node);
  return host_specs[host].address_of(index);
}

InputFile InputFile::of(const std::filesystem::path& path, ByteView contents) {
  return {std::filesystem::absolute(path), contents.size(), crc64_of(contents)};
}

std::filesystem::path Plan::path_of(const Param<Text>& source) const {
  // A path that was typed on the command line is relative to the working folder.
  const bool typed = source.origin().starts_with("--set");
  return (typed ? "" : scenario_folder) / *source;
}

std::vector<u8> Plan::read_input(Param<Text>& source, u64 size_limit) {
  const std::filesystem::path path = path_of(source);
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

void Plan::claim_qps(u32 node, u64 count, const ParamBase& key) {
  qps_per_nic[node] += count;
  if (qps_per_nic[node] <= hsi::kMaxQps) return;
  key.refuse(fmt::format("host '{}' would need more than the device's {} QPs", fabric->name(node),
                         hsi::kMaxQps));
}

void Plan::claim_doorbell_pages(u32 node, u64 count, bool uses_cm, const ParamBase& key) {
  if (host_of(node).is_foreign()) return;
  // On RoCE, the CM has one for its own QP.
  if (uses_cm && !host_of(node).address.is_iwarp && nics_with_cm.insert(node).second) ++count;
  const u64 needed = doorbell_pages[node] += count;
  if (needed <= hsi::kMaxDpis) return;
  key.refuse(fmt::format(
      "host '{}' would need {} doorbell pages, and the limit is {}; a workload takes one at each "
      "end, and so does each flow of a pingpong",
      fabric->name(node), needed, hsi::kMaxDpis));
}

/// The figures are a little under those measured, so that nothing is refused that could run.
void Plan::require_memory(const ParamBase& key, std::string_view advice, double more_bytes) const {
  constexpr u64 kPerNic = 192_KiB;           // With its counters in the results.
  constexpr u64 kUntouchedPerNic = 256_KiB;  // Its CNQ and its pages of contexts.
  constexpr u64 kPerCm = 768_KiB;
  constexpr u64 kUntouchedPerCm = 18_MiB;  // The receive buffers of its two LL2 queues.
  constexpr u64 kPerThread = 8_KiB;
  constexpr u64 kProgram = 16_MiB;
  u64 nics = 0;
  for (const HostSpec& host : hosts) nics += host.is_peer() ? 0 : host.nics();
  // The driver of each NIC has a thread.
  const u64 all_threads = threads + nics;
  const double touched = memory_bytes + more_bytes +
                         static_cast<double>(kProgram + nics * kPerNic + all_threads * kPerThread +
                                             nics_with_cm.size() * kPerCm);
  const double untouched =
      untouched_bytes +
      static_cast<double>(nics * kUntouchedPerNic + all_threads * kSmallStackBytes +
                          nics_with_cm.size() * kUntouchedPerCm);
  const auto require = [&](double in_all, u32 ways, u64 limit, std::string_view limited_by) {
    const double needed = in_all / ways;
    if (needed <= static_cast<double>(limit)) return;
    key.refuse(fmt::format("the hosts, threads and buffers need {:.1f} GB{} and {} {:.1f} GB; {}",
                           needed / 1e9, ways == 1 ? "" : " on each rank", limited_by,
                           static_cast<double>(limit) / 1e9, advice));
  };
  const MemoryLimits& limits = MemoryLimits::of_process();
  if (limits.address_space_bytes) {
    require(touched + untouched, limits.ranks, *limits.address_space_bytes, "ulimit allows");
  }
  require(touched, limits.machines, limits.resident_bytes,
          limits.resident_bytes < physical_memory_bytes() ? "the control group allows"
                                                          : "this machine has");
}

WorkloadKind::WorkloadKind(std::string name, Factory factory) {
  registry()[std::move(name)] = factory;
}

const std::map<std::string, WorkloadKind::Factory>& WorkloadKind::all() { return registry(); }

}  // namespace qedsim::sim
