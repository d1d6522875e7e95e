#include "sim/app/cli/progress.h"

#include <fmt/core.h>

#include "sim/app/cli/summary.h"

namespace qedsim::cli {
namespace {

constexpr auto kRedrawInterval = 100ms;
constexpr std::string_view kEraseLine = "\033[K";

}  // namespace

ProgressBar::ProgressBar(bool wanted)
    : enabled_(wanted), next_draw_(std::chrono::steady_clock::now() + kRedrawInterval) {}

ProgressBar::~ProgressBar() {
  if (drawn_) fmt::print(stderr, "{}", kEraseLine);
}

bool ProgressBar::is_due() const {
  return enabled_ && std::chrono::steady_clock::now() >= next_draw_;
}

void ProgressBar::draw(double fraction_done, Time simulated) {
  constexpr std::size_t kWidth = 30;
  const std::string filled(static_cast<std::size_t>(fraction_done * kWidth), '#');
  // The cursor goes back to the start of the line, so that a log message overwrites the bar.
  fmt::print(stderr, "[{:.<{}}] {:3.0f}%  {}{}\r", filled, kWidth, 100 * fraction_done,
             rough_time(to_nanoseconds(simulated)), kEraseLine);
  drawn_ = true;
  next_draw_ = std::chrono::steady_clock::now() + kRedrawInterval;
}

}  // namespace qedsim::cli
