#include "sim/faults/picker.h"

namespace qedsim::sim {

Picker::Picker(FaultTally& tally, u64 seed, std::string_view place)
    : tally_(tally),
      place_(place),
      random_(seed, fmt::format("faults.{}.{}", *rule().name, place)),
      sorted_nth_(*rule().nth) {
  std::ranges::sort(sorted_nth_);
  if (rule().after.first_given() == nullptr) activate(*rule().at);
}

void Picker::activate(Time from) {
  from_ = from;
  // For a rule that cuts the link, `for` is the length of each outage instead.
  if (rule().duration.has_value() && !rule().cuts_link()) until_ = from + *rule().duration;
}

bool Picker::picks(Time now) {
  tally_.count_match(now);
  ++matches_;
  if (rule().every.has_value()) return matches_ % *rule().every == 0;
  if (rule().probability.has_value()) {
    return random_.fraction() < *rule().probability;
  }
  return sorted_nth_.empty() || std::ranges::binary_search(sorted_nth_, matches_);
}

FaultTarget Picker::fire(wire::Frame frame, Time now) {
  tally_.count_firing(now, place_, frame);
  FaultTarget target{std::move(frame), random_};
  rule().apply(target);
  return target;
}

}  // namespace qedsim::sim
