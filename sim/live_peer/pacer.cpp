#include "sim/live_peer/pacer.h"

#include "sim/live_peer/live_port.h"

namespace qedsim::sim {
namespace {

/// So that the run's monitor is still called often.
constexpr Time kLongestWait = 20ms;

}  // namespace

bool Pacer::has_peer() const { return std::ranges::any_of(ports_, &LivePort::is_connected); }

Time Pacer::wait(Time step) const {
  if (!has_peer()) return step;
  std::vector<pollfd> interests(ports_.size());
  std::ranges::transform(ports_, interests.begin(), &LivePort::interest);
  const auto longest = std::chrono::ceil<std::chrono::nanoseconds>(std::min(step, kLongestWait));
  const timespec timeout{.tv_nsec = longest.count()};

  const auto began = std::chrono::steady_clock::now();
  ppoll(interests.data(), interests.size(), &timeout, nullptr);
  // If it was kept from running for longer, so may the peer have been.
  const auto waited = std::clamp(std::chrono::steady_clock::now() - began, 1ns, longest);
  return std::min<Time>(step, waited);
}

void Pacer::exchange() const {
  for (LivePort* port : ports_) port->exchange();
}

}  // namespace qedsim::sim
