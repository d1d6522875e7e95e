#include "sim/live_peer/pacer.h"

#include "sim/live_peer/live_port.h"

namespace qedsim::sim {
namespace {

/// Limits one wait, so that the run's monitor is still called often.
constexpr Time kLongestWait = 20ms;

}  // namespace

bool Pacer::has_peer() const { return std::ranges::any_of(ports_, &LivePort::is_connected); }

Time Pacer::wait(Time step) const {
  if (!has_peer()) return step;
  std::vector<pollfd> entries(ports_.size());
  std::ranges::transform(ports_, entries.begin(), &LivePort::poll_entry);
  const auto longest = std::chrono::ceil<std::chrono::nanoseconds>(std::min(step, kLongestWait));
  const timespec timeout{.tv_nsec = longest.count()};

  const auto began = std::chrono::steady_clock::now();
  ppoll(entries.data(), entries.size(), &timeout, nullptr);
  // If the OS delayed this process beyond the timeout, it may have delayed the peer too, so the
  // excess does not count.
  const auto waited = std::clamp(std::chrono::steady_clock::now() - began, 1ns, longest);
  return std::min<Time>(step, waited);
}

void Pacer::exchange() const {
  for (LivePort* port : ports_) port->exchange();
}

}  // namespace qedsim::sim
