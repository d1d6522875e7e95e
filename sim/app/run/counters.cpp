#include "sim/app/run/counters.h"

#include <unordered_map>

#include "sim/ranks/gather.h"

namespace qedsim::sim {

Json::object_t& reserve_members(Json& object, std::size_t members) {
  auto& list = object.get_ref<Json::object_t&>();
  list.reserve(members);
  return list;
}

Json counters_of(const Component& component) {
  Json json = Json::object();
  reserve_members(json, component.counters().size() + component.parts().size());
  for (const Counter* counter : component.counters())
    json[std::string(counter->name())] = **counter;
  for (const Component* part : component.parts()) json[part->label()] = counters_of(*part);
  return json;
}

CounterTotals::CounterTotals(const Simulation& simulation) {
  std::unordered_map<std::string_view, u64> sums;
  for (const auto& [position, root] : simulation.roots()) {
    // The first rank has the faults' counts of all ranks.
    if (root == &simulation.faults() && !simulation.ranks().is_first()) continue;
    for_each_part(*root, [&](const Component& part) {
      for (const Counter* counter : part.counters()) sums[counter->name()] += **counter;
    });
  }
  for (const auto& [name, sum] : sums) by_name_.emplace(name, sum);
  gather_sums(simulation.ranks(), by_name_);
}

u64 CounterTotals::sum_of(std::string_view prefix) const {
  u64 total = 0;
  for (const auto& [name, sum] : by_name_) total += name.starts_with(prefix) ? sum : 0;
  return total;
}

Json CounterTotals::drops_by_reason() const {
  Json drops = Json::object();
  for (const auto& [name, sum] : by_name_) {
    if (name.starts_with(kDropPrefix)) drops[name.substr(kDropPrefix.size())] = sum;
  }
  return drops;
}

}  // namespace qedsim::sim
