#include "model/nic/roce/qp_trail.h"

namespace qedsim::nic {
namespace {

std::string describe_packet(const QpTrail::Packet& packet, const CoreClock& clock) {
  if (packet.cycle == kNever) return "nothing";
  std::string_view name = name_of(packet.operation);
  if (packet.operation == wire::Operation::kAcknowledge) name = name_of(packet.aeth.kind);
  return fmt::format("{} with PSN {} at {:.0f} ns", name, packet.psn,
                     to_nanoseconds(clock.time_of(packet.cycle)));
}

bool is_rnr_nak(const QpTrail::Packet& packet) {
  return packet.operation == wire::Operation::kAcknowledge &&
         packet.aeth.kind == wire::AckKind::kRnrNak;
}

/// Completes "it waits for".
std::string_view awaited_in(QpTrail::State state) {
  using enum QpTrail::State;
  switch (state) {
    case kInRnrDelay: return "the end of an RNR delay";
    case kAwaitingWqe: return "a WQE";
    case kAwaitingTurn: return "a turn to send";
    case kAwaitingDriver: return "its driver to let it begin the next request";
    case kAwaitingAnswer: return "an answer";
    case kAwaitingUntimedAnswer: return "an answer, and has no ACK timeout";
    case kAwaitingTurnToAnswer: return "a turn to answer";
    case kAwaitingRequest: return "a request";
    case kError: return "a reset";
    case kIdle: break;
  }
  return "nothing";
}

}  // namespace

std::string QpTrail::describe(const CoreClock& clock) const {
  const std::string unacknowledged =
      status.unacknowledged_psn
          ? fmt::format(", oldest unacknowledged {}", *status.unacknowledged_psn)
          : "";
  std::string_view cause;
  if (is_rnr_nak(sent) && status.wqes_outstanding == 0) {
    cause = ". Its receive queue or SRQ is empty";
  } else if (is_rnr_nak(seen)) {
    cause = ". The peer's receive queue or SRQ is empty";
  }
  return fmt::format(
      "waits for {}. State {}; {} WQEs outstanding; next PSN {}{}; last sent {}; last saw {}{}",
      awaited_in(status.state), status.state == State::kError ? "error" : "ready",
      status.wqes_outstanding, status.next_psn, unacknowledged, describe_packet(sent, clock),
      describe_packet(seen, clock), cause);
}

}  // namespace qedsim::nic
