#pragma once

#include "sim/scenario/expectation.h"

namespace qedsim::sim {

/// An HTML page that needs no other file and no network. Its scripts draw all below the heading.
struct Page {
  std::string title;
  std::string description;
  bool passed;
  std::string verdict;
  /// Files of `sim/output/report/web`, besides those that every page has.
  std::vector<std::string_view> scripts;

  /// The scripts find `data` under that name.
  [[nodiscard]] std::string html(const Json& data) const;
};

}  // namespace qedsim::sim
