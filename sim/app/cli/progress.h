#pragma once

#include <chrono>

#include "hal/base/units.h"

namespace qedsim::cli {

/// A bar on standard error, if that is a terminal and the run takes long enough to want one.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  [[nodiscard]] bool is_due() const;
  void draw(double fraction_done, Time simulated);

 private:
  bool enabled_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace qedsim::cli
