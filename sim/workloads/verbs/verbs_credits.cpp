// The `verbs` workload's credits. iWARP has no RNR NAK, and a Send that finds no receive ends the
// connection. So the target says, by an empty Send of its own, when it has room for some more.
#include "sim/workloads/verbs/verbs_workload.h"

namespace qedsim::sim {

void VerbsWorkload::open_credits(Flow& flow, bool is_source) {
  if (is_source) {
    for (u32 i = 0; i < VerbsSpec::kCreditDepth; ++i) flow.source.qp().post_receive(flow.index, {});
  }
  // With `send_inv` no receive is posted before its key has been registered.
  const u64 at_first = *spec_.op == VerbsSpec::Op::kSendInv ? 0 : spec_.receive_slots();
  flow.credits = {at_first, at_first, at_first};
}

void VerbsWorkload::give_credit(Flow& flow) {
  Credits& credits = flow.credits;
  if (!spec_.needs_credits() || credits.granted >= spec_.messages()) return;
  ++credits.receivable;
  if (credits.receivable < std::min(credits.granted + spec_.credit_grant(), spec_.messages()))
    return;
  credits.granted += spec_.credit_grant();
  flow.target.qp().post_send({.id = flow.index << 32 | kCreditSlot});
}

u32 VerbsWorkload::take_credit(Flow& flow, const verbs::Completion& completion) {
  if (completion.ok()) {
    flow.source.qp().post_receive(flow.index, {});
    flow.credits.allowed += spec_.credit_grant();
  } else if (flow.credits.waiting_slots != 0) {
    fail(flow, completion.status);
  }
  u32 given_up = 0;
  for (u32 slots = std::exchange(flow.credits.waiting_slots, 0); slots != 0; --slots) {
    if (!post_next(flow)) ++given_up;
  }
  // From now on sends are flushed, which ends the flow.
  if (!completion.ok()) flow.credits.allowed = spec_.messages();
  return given_up;
}

}  // namespace qedsim::sim
