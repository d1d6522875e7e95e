#pragma once

#include <nlohmann/json_fwd.hpp>

#include "sim/scenario/node.h"

namespace qedsim::sim {

using Json = nlohmann::ordered_json;

/// An assertion about the results, as `PATH OP VALUE`. The value may have a unit, or be another
/// path.
class Expectation {
 public:
  /// Throws an InputError if the node's text is not of that form.
  explicit Expectation(const Node& node);

  /// Throws an InputError if `results` lack a path that is used, or if the two sides differ in
  /// type.
  void check_against(const Json& results) const;
  [[nodiscard]] bool holds(const Json& results) const;
  /// The value in `results` at the expectation's path.
  [[nodiscard]] const Json& actual(const Json& results) const;

  /// Whether this expects `workload` to end with exactly `status`, which is then not a failure.
  [[nodiscard]] bool excuses(std::string_view workload, std::string_view status) const;
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  [[nodiscard]] const Json& look_up(const Json& results, const std::string& path) const;
  [[nodiscard]] Json wanted(const Json& results) const;
  [[nodiscard]] Json number() const;

  std::string origin_;
  std::string text_;
  std::string path_;
  std::string operator_;
  std::string value_;
};

}  // namespace qedsim::sim
