#pragma once

#include "sim/scenario/expectation.h"

namespace qedsim::sim {

/// A self-contained HTML page that needs no network. Its scripts draw everything below the heading.
struct Page {
  std::string title;
  std::string description;
  bool passed;
  std::string verdict;
  /// The page's scripts in `sim/output/report/web`, besides those that every page has.
  std::vector<std::string_view> scripts;

  /// The scripts see `data` as a global of the same name.
  [[nodiscard]] std::string html(const Json& data) const;
};

}  // namespace qedsim::sim
