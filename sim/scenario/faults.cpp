#include "sim/scenario/faults.h"

#include <set>

#include "sim/scenario/bind.h"

namespace qedsim::sim {
namespace {

std::unique_ptr<FaultRule> read_fault(const Node& entry) {
  entry.require(Node::Kind::kMapping, "a fault");
  std::vector<std::string> actions;
  for (const auto& [name, factory] : FaultAction::all()) actions.push_back(name);

  const Node* action = entry.find("action");
  if (action == nullptr) {
    // The key may only be misspelt. Binding reports an unknown key, which is the more useful error.
    bind(entry, *FaultAction::all().at("delay")());
    throw InputError(entry.origin,
                     fmt::format("'action' is required: {}", fmt::join(actions, ", ")));
  }
  const std::string word = lower_case(trim(action->text));
  const auto factory = FaultAction::all().find(word);
  if (factory == FaultAction::all().end()) {
    throw InputError(action->origin, fmt::format("action: '{}' is not one of: {}", action->text,
                                                 fmt::join(actions, ", ")));
  }
  std::unique_ptr<FaultRule> rule = factory->second();
  bind(entry, *rule);
  rule->action = factory->first;
  require_name(rule->name);
  validate_all(*rule);
  if (rule->is_on_link() && !rule->direction.has_value()) {
    rule->direction = FaultRule::Direction::kBoth;
  }
  return rule;
}

}  // namespace

std::vector<std::unique_ptr<FaultRule>> read_faults(const Node& list) {
  list.require(Node::Kind::kList, "'faults'");
  std::vector<std::unique_ptr<FaultRule>> rules;
  std::set<std::string> names;
  for (const Node& entry : list.children) {
    const Param<Text>& name = rules.emplace_back(read_fault(entry))->name;
    if (!names.insert(*name).second) name.refuse(fmt::format("'{}' is used twice", *name));
  }
  return rules;
}

}  // namespace qedsim::sim
