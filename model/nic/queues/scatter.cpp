#include "model/nic/queues/scatter.h"

#include "hal/hsi/interrupt.h"
#include "model/transport/rc_responder.h"

namespace qedsim::nic {
namespace {

/// Keeps a completion from claiming success for data that was not placed.
void spoil(Completion& completion) {
  if (auto* cqe = std::get_if<hsi::RequesterCqe>(&completion.cqe)) {
    if (cqe->status == hsi::RequesterStatus::kOk) {
      cqe->status = hsi::RequesterStatus::kLocalQpOperationError;
    }
  } else if (auto& status = std::get<hsi::ResponderCqe>(completion.cqe).status;
             status == hsi::ResponderStatus::kOk) {
    status = hsi::ResponderStatus::kLocalQpOperationError;
  }
}

}  // namespace

void Scatter::step(Cycle /*now*/) {
  if (payload.has_done()) end_transfer(payload.take_done());
  if (atomic_word_) {
    finish_atomic();
  } else {
    admit();
  }
  retire();
}

void Scatter::end_transfer(const TransferDone& done) {
  queue_[done.tag - retired_].count(done);
  landed_at_ = std::max(landed_at_, done.visible_at);
}

void Scatter::admit() {
  const u32 input = in[favoured_input_].empty() ? 1 - favoured_input_ : favoured_input_;
  if (in[input].empty() || queue_.size() == kDepth) return;
  const Work& next = *in[input].front();
  const bool moves = next.received || next.atomic;
  if (moves && !payload.can_move(next.segments)) return;

  favoured_input_ = 1 - input;
  WorkPtr work = in[input].pop();
  const u32 transfers = moves ? work->segments.count : 0;
  const u32 tag = retired_ + queue_.size();
  if (work->atomic) {
    atomic_word_ = Buffer(wire::kAtomicBytes);
    payload.move(DmaKind::kRead, work->segments, atomic_word_, 0, tag);
  } else if (work->received) {
    const u32 bytes =
        payload.move(DmaKind::kWrite, work->segments, work->received, work->payload_offset, tag);
    if (bytes != 0) payload_bytes_ += bytes;
    work->segments.count = 0;
    work->received = {};
  }
  queue_.push({std::move(work), transfers});
}

/// The word is in the host's byte order.
void Scatter::finish_atomic() {
  WorkInTransfer& entry = queue_.back();
  Work& work = *entry.work;
  if (entry.transfers_left != 0 || !originals.has_credit() || !payload.can_move(work.segments))
    return;

  const Buffer word = std::exchange(atomic_word_, {});
  const u64 original = entry.failure ? 0 : decode_whole<hsi::Word>(word.bytes()).value;
  const u64 result =
      transport::atomic_result(work.atomic->operation, work.atomic->operands, original);
  if (!entry.failure && result != original) {
    encode_into(word.bytes(), hsi::Word{result});
    payload.move(DmaKind::kWrite, work.segments, word, 0, retired_ + queue_.size() - 1);
    entry.transfers_left = 1;
  }
  work.atomic.reset();
  originals.push(original);
}

void Scatter::retire() {
  if (queue_.empty() || queue_.front().transfers_left != 0 || queue_.front().work->atomic) return;
  const Work& next = *queue_.front().work;
  const bool goes_on = next.outgoing || next.reply || next.ends_drain;
  if ((next.completion && !completions.has_credit()) || (goes_on && !out.has_credit()) ||
      (next.placed_bytes != 0 && !placed.has_credit()) ||
      (queue_.front().failure && !incidents.has_credit())) {
    return;
  }

  WorkInTransfer entry = queue_.pop();
  ++retired_;
  Work& work = *entry.work;
  if (entry.failure && !failed_.contains(work)) incidents.push(failed_.add(work, *entry.failure));
  if (failed_.contains(work)) {
    if (work.completion) spoil(*work.completion);
    work.withheld = true;
    work.placed_bytes = 0;
  }
  if (work.completion) completions.push(*work.completion);
  if (work.placed_bytes != 0) placed.push({work.stream, work.placed_bytes}, landed_at_);
  // A request does not speak of earlier writes, so it need not wait for them.
  const bool is_request = work.outgoing && hsi::is_requester(work.icid);
  if (goes_on) out.push(std::move(entry.work), is_request ? 0 : landed_at_);
  if (!queue_.empty()) wake_next();
}

}  // namespace qedsim::nic
