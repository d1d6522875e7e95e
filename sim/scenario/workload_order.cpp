#include "sim/scenario/workload_order.h"

#include "hal/base/text.h"

namespace qedsim::sim {
namespace {

using WorkloadsByName = std::map<std::string, const WorkloadSpec*>;

void check_names_in_after(const WorkloadSpec& spec, const WorkloadsByName& by_name) {
  for (const std::string& name : *spec.after) {
    const auto earlier = by_name.find(name);
    if (earlier == by_name.end()) {
      std::vector<std::string> names;
      for (const auto& known : by_name) names.push_back(known.first);
      spec.after.refuse(
          fmt::format("unknown workload '{}'; the nearest is '{}'", name, nearest(name, names)));
    }
    if (*earlier->second->background) {
      spec.after.refuse(fmt::format("'{}' is in the background, and so ends last", name));
    }
  }
}

/// Searches depth first from `first`, without recursion, since a chain may be thousands long.
/// `is_on_path` has the workloads that any search has reached.
void refuse_cycles(const WorkloadSpec& first, const WorkloadsByName& by_name,
                   std::map<const WorkloadSpec*, bool>& is_on_path) {
  struct Visit {
    const WorkloadSpec* spec;
    std::size_t followed = 0;
  };
  if (!is_on_path.emplace(&first, true).second) return;
  for (std::vector<Visit> path{{&first}}; !path.empty();) {
    auto& [spec, followed] = path.back();
    if (followed == spec->after->size()) {
      is_on_path[spec] = false;
      path.pop_back();
      continue;
    }
    const WorkloadSpec* earlier = by_name.at((*spec->after)[followed++]);
    const auto [reached, is_new] = is_on_path.emplace(earlier, true);
    if (is_new) {
      path.push_back({earlier});
    } else if (reached->second) {
      earlier->after.refuse("the workloads wait for each other");
    }
  }
}

}  // namespace

void check_order(std::span<const std::unique_ptr<WorkloadSpec>> workloads) {
  WorkloadsByName by_name;
  for (const auto& spec : workloads) {
    if (!by_name.emplace(*spec->name, spec.get()).second) {
      spec->name.refuse(fmt::format("'{}' is used twice", *spec->name));
    }
  }
  for (const auto& spec : workloads) check_names_in_after(*spec, by_name);
  std::map<const WorkloadSpec*, bool> is_on_path;
  for (const auto& spec : workloads) refuse_cycles(*spec, by_name, is_on_path);
  if (std::ranges::all_of(workloads, [](const auto& spec) { return *spec->background; })) {
    workloads.back()->background.refuse("at least one workload must not be in the background");
  }
}

}  // namespace qedsim::sim
