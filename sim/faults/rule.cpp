#include "sim/faults/rule.h"

#include "sim/output/decode/decode.h"

namespace qedsim::sim {
namespace {

std::map<std::string, FaultAction::Factory>& registry() {
  static std::map<std::string, FaultAction::Factory> actions;
  return actions;
}

}  // namespace

u64 Ordinal::parse(std::string_view text) {
  const u64 value = parse_count(text);
  if (value == 0) throw InputError("counts from 1");
  return value;
}

std::string FrameType::parse(std::string_view text) {
  std::string word = lower_case(trim(text));
  const std::vector<std::string> known = frame_types();
  if (std::ranges::find(known, word) == known.end()) {
    throw InputError(
        fmt::format("unknown type '{}'; the nearest is '{}'", text, nearest(word, known)));
  }
  return word;
}

const ParamBase* MatchParams::first_given() const {
  const auto given = std::ranges::find_if(params(), &ParamBase::is_given);
  return given != params().end() ? *given : nullptr;
}

bool FaultRule::is_selective() const {
  return match.first_given() != nullptr || nth.is_given() || every.has_value() ||
         probability.has_value();
}

void FaultRule::validate() const {
  validate_choice();
  if (applies_to_messages()) return validate_for_messages();
  if (!is_on_link()) return validate_for_ramrods();
  if (host.has_value()) host.refuse("cannot stand beside link");
  if (ramrod.has_value()) ramrod.refuse("goes with host, not with link");
  if (link->size() > 2) link.refuse("is one name, or the two ends of a link");
  if (!applies_to_links()) action.refuse(fmt::format("'{}' is for a host's ramrod", *action));
}

void FaultRule::validate_choice() const {
  if (nth.is_given() && every.has_value()) every.refuse("cannot stand beside nth");
  if (probability.has_value() && (nth.is_given() || every.has_value())) {
    probability.refuse("cannot stand beside nth or every");
  }
}

void FaultRule::validate_for_ramrods() const {
  if (!host.has_value()) throw InputError(origin(), "a fault needs 'link', or 'host' and 'ramrod'");
  if (!applies_to_ramrods())
    action.refuse(fmt::format("'{}' needs link in place of host", *action));
  if (!ramrod.has_value()) ramrod.refuse("is required beside host");
  if (direction.has_value()) direction.refuse("goes with link, not with host");
  for (const ParamBase* key : {match.first_given(), after.first_given()}) {
    if (key != nullptr) key->refuse("is about frames, and this rule picks ramrods");
  }
}

void FaultRule::validate_for_messages() const {
  if (is_on_link()) action.refuse(fmt::format("'{}' needs host in place of link", *action));
  if (!host.has_value()) host.refuse(fmt::format("is required beside '{}'", *action));
  if (ramrod.has_value()) ramrod.refuse(fmt::format("'{}' is for messages, by match", *action));
  if (direction.has_value()) direction.refuse("goes with link, not with host");
  const std::vector<std::string> known = message_types();
  for (const MatchParams* keys : {&match, &after.match}) {
    for (const Param<Count>* key : {&keys->qp, &keys->psn}) {
      if (key->has_value()) key->refuse("is about packets, and this rule picks messages");
    }
    for (const std::string& type : *keys->type) {
      if (std::ranges::find(known, type) != known.end()) continue;
      keys->type.refuse(fmt::format("'{}' is no message between drivers; the nearest is '{}'", type,
                                    nearest(type, known)));
    }
  }
}

FaultAction::FaultAction(std::string name, Factory factory) {
  registry()[std::move(name)] = factory;
}

const std::map<std::string, FaultAction::Factory>& FaultAction::all() { return registry(); }

}  // namespace qedsim::sim
