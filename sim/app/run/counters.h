// The counters of a simulation, as `results.json` has them.
#pragma once

#include <nlohmann/json.hpp>

#include "sim/app/run/simulation.h"

namespace qedsim::sim {

inline constexpr std::string_view kDropPrefix = "dropped_";

/// Visits `root` and then, in the same way, each of its parts.
template <class Visitor>
void for_each_part(const Component& root, const Visitor& visit) {
  visit(root);
  for (const Component* part : root.parts()) for_each_part(*part, visit);
}

/// Reserves room in a JSON object, and returns its vector of members. An ordered object is a
/// vector, so `[]` searches all of it, and growing copies every member.
Json::object_t& reserve_members(Json& object, std::size_t members);

/// The counters of a component, and an object for each of its parts.
Json counters_of(const Component& component);

/// The sum of all counters of each name.
class CounterTotals {
 public:
  /// Collective, and complete only on the first rank.
  explicit CounterTotals(const Simulation& simulation);

  /// Sums the counters whose names start with `prefix`.
  [[nodiscard]] u64 sum_of(std::string_view prefix) const;
  /// The total of each counter `dropped_REASON`, by reason.
  [[nodiscard]] Json drops_by_reason() const;

 private:
  std::map<std::string, u64> by_name_;
};

}  // namespace qedsim::sim
