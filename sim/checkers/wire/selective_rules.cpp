#include "sim/checkers/wire/selective_rules.h"

namespace qedsim::wire_rules {

void check_window(const Flow& flow, const Packet& request, Violations& found) {
  const LongPsn psn = flow.log.place(request.headers.bth.psn);
  if (flow.requester_port == nullptr || !flow.is_whole ||
      psn < flow.acknowledged + wire::kSelectiveWindow)
    return;
  found.push_back(violation(request.stamp, Rule::kWindow,
                            "{} has PSN {}, but PSN {} is not acknowledged, and the window is {}",
                            request.name(), on_wire(psn), on_wire(flow.acknowledged),
                            wire::kSelectiveWindow));
}

/// Only a capture at a port is sure to have every request that was sent, or that has arrived.
void check_sack(const Flow& flow, const Answer& answer, Violations& found) {
  const bool has_all_requests = flow.requester_port != nullptr || flow.responder_port != nullptr;
  if (!has_all_requests || !flow.log.mtu() || answer.kind != Answer::Kind::kAck ||
      answer.packet.is_cut)
    return;
  for (const wire::SackRun& run : wire::runs_in_sack(answer.packet.payload)) {
    for (LongPsn psn = answer.psn + run.first; psn <= answer.psn + run.last; ++psn) {
      if (flow.log.at(psn) != nullptr || psn < flow.acknowledged) continue;
      found.push_back(violation(answer.packet.stamp, Rule::kSack,
                                "the ACK with PSN {} reports PSN {}, which has not arrived",
                                on_wire(answer.psn), on_wire(psn)));
      return;
    }
  }
}

}  // namespace qedsim::wire_rules
