#pragma once

#include <chrono>

#include "hal/base/units.h"

namespace qedsim::cli {

/// A progress bar on standard error. It does not appear for very short runs.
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
