// Why the requester has run out of retries, in the terms of the verbs. Only the log uses this.
#include "model/nic/roce/requester.h"

namespace qedsim::nic {

/// A responder that expects another PSN than any that is outstanding says so in its ACKs or NAKs,
/// which the requester must ignore.
std::optional<transport::Psn> Requester::foreign_psn_of_peer() {
  const QpTrail::Packet& answer = trail().seen;
  if (answer.cycle == kNever || answer.operation != wire::Operation::kAcknowledge) return {};
  const transport::Psn expected =
      transport::Psn{answer.psn} + (answer.aeth.kind == wire::AckKind::kAck ? 1 : 0);
  const transport::Psn oldest = qp_->rc->unacknowledged_psn();
  if (expected - oldest <= qp_->rc->next_new_psn() - oldest) return {};
  return expected;
}

void Requester::explain(hsi::RequesterStatus failure) {
  const std::string peer = fmt::format("QP {:#x} at {}", qp_->half.config.remote_qp,
                                       wire::to_string(attributes().path.destination));
  if (failure == hsi::RequesterStatus::kRnrRetryExceeded) {
    log(LogLevel::kWarning, object(),
        "the receive queue or SRQ of {} is empty, and rnr_retry {} is used up", peer,
        attributes().rnr_retry_count);
  }
  if (failure != hsi::RequesterStatus::kRetryExceeded) return;
  const u32 psn = qp_->rc->unacknowledged_psn().value;
  if (const auto expected = foreign_psn_of_peer()) {
    log(LogLevel::kWarning, object(), "sends PSN {}, but by its last answer {} expects PSN {}", psn,
        peer, expected->value);
  } else {
    log(LogLevel::kWarning, object(), "{} has not acknowledged PSN {}, and retry_cnt {} is used up",
        peer, psn, attributes().retry_count);
  }
}

}  // namespace qedsim::nic
