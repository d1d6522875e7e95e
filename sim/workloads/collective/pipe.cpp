#include "sim/workloads/collective/pipe.h"

namespace qedsim::sim::collective {

Pipe::Pipe(Endpoint& endpoint, u64 first_slot, const Terms& terms, bool is_sender, u64 id)
    : endpoint_(&endpoint),
      first_slot_(first_slot),
      terms_(terms),
      is_sender_(is_sender),
      id_(id),
      granted_(terms.slots) {
  const u32 receives = is_sender ? kCreditsPerRing : terms.slots;
  const u32 sends = is_sender ? terms.slots * (terms.has_immediate ? 1 : 2) : kCreditsPerRing;
  qp_ = &endpoint.add_qp({.send_depth = sends, .receive_depth = receives});
  for (u32 i = 0; i < receives; ++i) qp_->post_receive(id_, {});
}

bool Pipe::is_ready() const {
  if (!is_sender_) return passed_ < arrived_;
  // A credit may overtake the completions of the messages that it is for.
  return passed_ < granted_ && unacknowledged_.size() < terms_.slots;
}

void Pipe::send(u32 length, const RemoteBuffers& receiver) {
  const hsi::Sge local = endpoint_->sge(slot_of(passed_), length);
  verbs::SendWork write{.id = id_,
                        .opcode = verbs::Opcode::kWrite,
                        .local = {&local, 1},
                        .remote = receiver.at(passed_ % terms_.slots * terms_.slot_bytes, length),
                        .signalled = terms_.has_immediate};
  if (terms_.has_immediate) write.immediate = length;
  qp_->post_send(write);
  if (!terms_.has_immediate) qp_->post_send({.id = id_});
  unacknowledged_.push(length);
  ++passed_;
}

void Pipe::consume() {
  endpoint_->release(slot_of(passed_));
  if (++passed_ + terms_.slots <= terms_.messages) qp_->post_receive(id_, {});
  return_credits();
}

void Pipe::return_credits() {
  while (granted_ < terms_.messages && granted_ + slots_per_credit() <= passed_ + terms_.slots &&
         unacknowledged_.size() < kCreditsPerRing) {
    qp_->post_send({.id = id_});
    unacknowledged_.push(0);
    granted_ += slots_per_credit();
  }
}

std::optional<u32> Pipe::complete(const verbs::Completion& completion) {
  if (!completion.is_receive) {
    const u32 length = unacknowledged_.pop();
    if (is_sender_) {
      endpoint_->release(slot_of(passed_ - unacknowledged_.size() - 1));
      return length;
    }
    return_credits();
  } else if (is_sender_) {
    qp_->post_receive(id_, {});
    granted_ += slots_per_credit();
  } else {
    ++arrived_;
  }
  return std::nullopt;
}

}  // namespace qedsim::sim::collective
