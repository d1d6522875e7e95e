#pragma once

#include "sim/scenario/yaml.h"

struct yaml_parser_s;

namespace qedsim::sim {

/// Wraps libyaml's event parser. Unlike loading a whole tree, parsing events can stop at a limit.
class YamlEvents {
 public:
  enum class Type : u8 { kEmpty, kValue, kAlias, kList, kMapping, kClose, kEnd };

  struct Event {
    Type type;
    int line;
    int column;
    std::string anchor;  ///< The node's anchor, or the anchor that an alias refers to.
    std::string text;
  };

  /// Both arguments must outlive this object.
  YamlEvents(const std::string& text, const Locator& locate);
  YamlEvents(const YamlEvents&) = delete;
  YamlEvents& operator=(const YamlEvents&) = delete;
  ~YamlEvents();

  /// No event marks the start or end of a document. Throws an InputError for bad syntax.
  Event next();

  [[nodiscard]] std::string origin(const Event& event) const {
    return locate_(event.line, event.column);
  }

 private:
  [[noreturn]] void refuse_syntax() const;

  const std::string& text_;
  const Locator& locate_;
  std::unique_ptr<yaml_parser_s> parser_;
};

/// Rewrites input that is unambiguous but that libyaml refuses, such as no-break spaces and JSON's
/// tabs. Line numbers do not change. Throws an InputError for a tab in YAML's indentation.
std::string tidy_yaml(std::string text, const Locator& locate);

}  // namespace qedsim::sim
