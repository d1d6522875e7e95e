#include "sim/output/recorders/log_writer.h"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "hal/base/param.h"
#include "sim/ranks/gather.h"
#include "sim/ranks/nearest.h"

namespace qedsim::sim {
namespace {

spdlog::logger& standard_error() {
  static spdlog::logger logger = [] {
    spdlog::logger made("qedsim", std::make_shared<spdlog::sinks::stderr_color_sink_st>());
    made.set_pattern("%^%-7l%$ %v");
    made.set_level(spdlog::level::trace);
    return made;
  }();
  return logger;
}

/// Lists the valid log scopes: every component, and every kind of object on each NIC. A NIC is
/// recognised by its child named `driver`.
void list_scopes(const Component& component, std::vector<std::string>& scopes) {
  scopes.push_back(component.path());
  for (const Component* part : component.parts()) {
    list_scopes(*part, scopes);
    if (part->label() != "driver") continue;
    for (const std::string& kind : enum_names<ObjectKind>()) {
      if (!kind.empty()) scopes.push_back(component.path() + "." + kind);
    }
  }
}

}  // namespace

LogWriter::LogWriter(Ranks& ranks, LogLevel default_level, const std::vector<std::string>& rules)
    : ranks_(ranks), default_level_(default_level) {
  for (const std::string& text : rules) {
    const std::size_t equals = text.rfind('=');
    const std::string level =
        lower_case(equals == std::string::npos ? text : text.substr(equals + 1));
    try {
      rules_.push_back({text, equals == std::string::npos ? "*" : text.substr(0, equals),
                        Choice<LogLevel>::parse(level == "warn" ? "warning" : level)});
    } catch (const InputError& error) {
      throw InputError("--log " + text, error.what());
    }
  }
}

void LogWriter::check_scopes(const std::map<u32, Component*>& roots) const {
  if (rules_.empty()) return;
  std::vector<std::string> scopes;
  for (const auto& [position, root] : roots) list_scopes(*root, scopes);
  for (const Rule& rule : rules_) {
    const std::size_t hash = std::min(rule.pattern.find('#'), rule.pattern.size());
    const std::string pattern = rule.pattern.substr(0, hash);
    if (rule.pattern.find_first_not_of("0123456789*?[]-", hash + 1) != std::string::npos ||
        hash + 1 == rule.pattern.size()) {
      throw InputError("--log " + rule.text, "'#' is followed by the object's number, as in qp#3");
    }
    const auto matches = [&](const std::string& scope) { return scope_matches(pattern, scope); };
    if (!ranks_.any(std::ranges::any_of(scopes, matches))) {
      throw InputError("--log " + rule.text,
                       fmt::format("unknown scope '{}'; the nearest is '{}'", pattern,
                                   nearest_anywhere(ranks_, pattern, scopes)));
    }
  }
}

LogLevel LogWriter::level_of(const std::string& scope) const {
  LogLevel level = default_level_;
  for (const Rule& rule : rules_) {
    if (scope_matches(rule.pattern, scope)) level = rule.level;
  }
  return level;
}

LogLevel LogWriter::lowest_object_level() const {
  LogLevel lowest = default_level_;
  for (const Rule& rule : rules_) lowest = std::min(lowest, rule.level);
  return lowest;
}

void LogWriter::write(Time time, LogLevel level, std::string scope, std::string message) {
  lines_.push_back({time, level, std::move(scope), std::move(message)});
}

void LogWriter::write_before(Time time) {
  static_assert(static_cast<int>(LogLevel::kError) == spdlog::level::err);
  // Several blocks may log about one object in the same cycle. Such a message starts with the
  // block's name, which therefore joins the sort key.
  const auto source_of = [](const Line& line) {
    const bool is_of_object = line.scope.find('#') != std::string::npos;
    return std::pair(
        std::string_view(line.scope),
        std::string_view(line.message).substr(0, is_of_object ? line.message.find(':') : 0));
  };
  gather(ranks_, lines_);
  drain_before(lines_, time, source_of, [](const Line& line) {
    standard_error().log(static_cast<spdlog::level::level_enum>(line.level), "{:14.3f} ns  {}: {}",
                         to_nanoseconds(line.time), line.scope, line.message);
  });
}

}  // namespace qedsim::sim
