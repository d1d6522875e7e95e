#include "model/nic/queues/scatter.h"

#include "hal/hsi/interrupt.h"
#include "model/transport/rc_responder.h"

namespace qedsim::nic {
namespace {

u32 transfers_of(const ScatterOperation& operation) {
  if (const auto* placement = std::get_if<std::unique_ptr<Placement>>(&operation.what))
    return (*placement)->segments.count;
  return std::holds_alternative<Atomic>(operation.what) ? 1 : 0;
}

}  // namespace

[[gnu::flatten]] void Scatter::step(Cycle /*now*/) {
  payload.take_done([&](const TransferDone& done) {
    queue_[done.tag - retired_].transfers.count(done);
    landed_at_ = std::max(landed_at_, done.visible_at);
  });
  atomic_word_ ? finish_atomic() : admit();
  while (can_retire()) retire();
}

void Scatter::admit() {
  const u32 number = engines[favoured_engine_].in.empty() ? 1 - favoured_engine_ : favoured_engine_;
  Engine& engine = engines[number];
  const auto has_next = [&] {
    return !engine.in.empty() && queue_.size() < kDepth && !atomic_word_;
  };
  if (!has_next() || !payload.can_move(transfers_of(engine.in.front()))) return;
  favoured_engine_ = 1 - number;
  do {
    start(engine);
  } while (has_next() && transfers_of(engine.in.front()) == 0);
}

void Scatter::start(Engine& engine) {
  ScatterOperation& operation = engine.in.front();
  const u32 tag = retired_ + queue_.size();
  if (const auto* atomic = std::get_if<Atomic>(&operation.what)) {
    atomic_word_ = Buffer(wire::kAtomicBytes);
    payload.move(DmaKind::kRead, {&atomic->word, 1}, atomic_word_, 0, tag);
  } else if (const auto* held = std::get_if<std::unique_ptr<Placement>>(&operation.what)) {
    const Placement& placement = **held;
    const u32 bytes = payload.move(DmaKind::kWrite, placement.segments.view(), placement.data,
                                   placement.offset, tag);
    if (bytes != 0) payload_bytes_ += bytes;
  }
  Entry& entry = queue_.extend();
  entry.engine = &engine;
  entry.transfers = {transfers_of(operation)};
  entry.operation = std::move(operation);
  engine.in.drop_front();
}

/// The word is in the host's byte order.
[[gnu::noinline]] void Scatter::finish_atomic() {
  Transfers& transfers = queue_.back().transfers;
  if (transfers.left != 0 || !originals.has_credit() || !payload.can_move(1)) return;

  const auto& atomic = std::get<Atomic>(queue_.back().operation.what);
  const Buffer word = std::exchange(atomic_word_, {});
  const u64 original = transfers.failure ? 0 : decode_whole<hsi::Word>(word.bytes()).value;
  const u64 result = transport::atomic_result(atomic.operation, atomic.operands, original);
  if (!transfers.failure && result != original) {
    encode_into(word.bytes(), hsi::Word{result});
    payload.move(DmaKind::kWrite, {&atomic.word, 1}, word, 0, retired_ + queue_.size() - 1);
    transfers.left = 1;
  }
  originals.push(original);
}

bool Scatter::can_retire() {
  if (queue_.empty() || (atomic_word_ && queue_.size() == 1)) return false;
  const auto& [operation, engine, transfers] = queue_.front();
  if (transfers.left != 0) return false;
  if (std::holds_alternative<Barrier>(operation.what)) return engine->barriers.has_credit();
  if (std::holds_alternative<Completion>(operation.what))
    return completions.has_credit(failed_.find(operation.origin) != nullptr ? 2 : 1);
  if (std::holds_alternative<Confirmation>(operation.what)) return placed.has_credit();
  return !transfers.failure || incidents.has_credit();
}

void Scatter::retire() {
  auto& [operation, engine, transfers] = queue_.front();
  const Origin& origin = operation.origin;
  if (transfers.failure && failed_.add(origin)) incidents.push(transfers.incident(origin));
  FailedQueues::Failure* failure = failed_.find(origin);
  if (const auto* barrier = std::get_if<Barrier>(&operation.what)) {
    engine->barriers.push(failure != nullptr ? BarrierResult::kWriteFailed : BarrierResult::kPassed,
                          *barrier == Barrier::kWritesLanded ? landed_at_ : 0);
  } else if (auto* completion = std::get_if<Completion>(&operation.what)) {
    if (failure != nullptr) report_failure(*failure, *completion);
    completions.push(*completion);
  } else if (const auto* bytes = std::get_if<Confirmation>(&operation.what); bytes && !failure) {
    placed.push(*bytes, landed_at_);
  } else if (auto* placement = std::get_if<std::unique_ptr<Placement>>(&operation.what)) {
    placement->reset();  // Frees the frame, which the ring's slot would otherwise keep.
  }
  queue_.drop_front();
  ++retired_;
}

/// No completion may claim success for data that was not placed. The first that would do so reports
/// the failure, and the later ones are flushed.
[[gnu::noinline]] void Scatter::report_failure(FailedQueues::Failure& failure,
                                               Completion& completion) {
  auto* send = std::get_if<hsi::RequesterCqe>(&completion.cqe);
  if (send == nullptr) {
    auto& status = std::get<hsi::ResponderCqe>(completion.cqe).status;
    if (status == hsi::ResponderStatus::kOk) status = hsi::ResponderStatus::kLocalQpOperationError;
    if (std::exchange(failure.has_cqe, true)) status = hsi::ResponderStatus::kFlushed;
    return;
  }
  // A send CQE stands for all requests up to its own, of which the failed one may be unsignalled.
  const auto end = static_cast<u16>(failure.origin.request + 1);
  const bool covers_failure = static_cast<u16>(send->sq_consumer - end) <= hsi::kMaxWqes;
  if (!covers_failure || send->status == hsi::RequesterStatus::kFlushed) return;
  if (!std::exchange(failure.has_cqe, true)) {
    const u16 consumer = std::exchange(send->sq_consumer, end);
    if (consumer != end || send->status == hsi::RequesterStatus::kOk)
      send->status = hsi::RequesterStatus::kLocalQpOperationError;
    if (consumer == end) return;
    completions.push(completion);
    send->sq_consumer = consumer;
  }
  send->status = hsi::RequesterStatus::kFlushed;
}

void Scatter::show_state(Fields& field) const {
  WaitsFor reason = WaitsFor::kNothing;
  if (!queue_.empty()) {
    reason = queue_.front().transfers.left != 0 ? WaitsFor::kMemory : WaitsFor::kCredit;
  }
  show_wait(field, reason);
  field("", queue_.empty() ? nullptr : &queue_.front().operation);
  field("count", queue_.size());
}

}  // namespace qedsim::nic
