#pragma once

#include <map>

#include "hal/base/component.h"
#include "sim/output/recorders/recorder.h"
#include "sim/ranks/ranks.h"

namespace qedsim::sim {

/// Writes log messages to standard error, in the order of simulated time.
class LogWriter final : public Recorder, public LogSink {
 public:
  /// Each rule is `SCOPE=LEVEL` or `LEVEL`; the last one that matches a scope decides.
  LogWriter(Ranks& ranks, LogLevel default_level, const std::vector<std::string>& rules);

  /// Collective. Throws an InputError for a rule that can match nothing below `roots`.
  void check_scopes(const std::map<u32, Component*>& roots) const;

  [[nodiscard]] LogLevel level_of(const std::string& scope) const override;
  [[nodiscard]] LogLevel lowest_object_level() const override;
  void write(Time time, LogLevel level, std::string scope, std::string message) override;

  void write_before(Time time) override;
  void close() override {}

 private:
  struct Rule {
    std::string text;
    std::string pattern;
    LogLevel level;
  };

  struct Line {
    void serialize(auto& archive) { archive(time, level, scope, message); }

    Time time;
    LogLevel level;
    std::string scope;
    std::string message;
  };

  Ranks& ranks_;
  LogLevel default_level_;
  std::vector<Rule> rules_;
  std::vector<Line> lines_;
};

}  // namespace qedsim::sim
