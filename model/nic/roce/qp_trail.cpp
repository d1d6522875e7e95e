#include "model/nic/roce/qp_trail.h"

namespace qedsim::nic {
namespace {

std::string describe_packet(const QpTrail::Packet& packet) {
  if (packet.cycle == kNever) return "nothing";
  std::string_view name = name_of(packet.operation);
  if (packet.operation == wire::Operation::kAcknowledge) name = name_of(packet.aeth.kind);
  return fmt::format("{} with PSN {} at {:.0f} ns", name, packet.psn,
                     to_nanoseconds(core_clock::time_of(packet.cycle)));
}

}  // namespace

std::string QpTrail::describe() const {
  const std::string unacknowledged =
      status.unacknowledged_psn
          ? fmt::format(", oldest unacknowledged {}", *status.unacknowledged_psn)
          : "";
  return fmt::format(
      "waits for {}. State {}; {} WQEs outstanding; next PSN {}{}; last sent {}; last saw {}",
      in_error ? "a reset" : status.waits_for, in_error ? "error" : "ready",
      status.wqes_outstanding, status.next_psn, unacknowledged, describe_packet(sent),
      describe_packet(seen));
}

}  // namespace qedsim::nic
