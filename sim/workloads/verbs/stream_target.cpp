#include "sim/workloads/verbs/stream_target.h"

namespace qedsim::sim {

StreamTarget::StreamTarget(const VerbsSpec& spec, const Site& site)
    : VerbsHalf(spec, site, spec.target_slots()),
      messages_sent_(flows_.size()),
      flows_running_(flows_.size()) {
  on<ReadPosted>([this](ReadPosted read) { fill_for_read(read); });
  on<WriteCompleted>([this](const WriteCompleted& write) { check_write(write); });
  on<FlowEnded>([this](const FlowEnded& ended) { on_flow_ended(ended); });
}

void StreamTarget::open() {
  const verbs::QpOptions options{.send_depth = 0, .receive_depth = 0};
  open_endpoint(options);
  for (const Flow& flow : flows_) add_qp(flow, options);
}

void StreamTarget::fill_for_read(ReadPosted read) {
  const u64 slot = slot_of(flow_of(read.flow), read.message);
  const u32 length = spec_.payload().length_of(read.message);
  spec_.payload().fill(read.flow, read.message, endpoint_->bytes(slot, length));
}

void StreamTarget::check_write(const WriteCompleted& write) {
  Flow& flow = flow_of(write.flow);
  const u64 slot = slot_of(flow, write.slot);
  const ByteView bytes = endpoint_->bytes(slot, spec_.payload().length_of(write.message));
  const Time late_by = endpoint_->landed_after(slot, write.time);
  if (deliver(flow, write.message, bytes) && late_by > Time{}) {
    result_.mismatched_bytes += bytes.size();
    log_error("message {} from {} completed {} before its last bytes landed", write.message,
              flow.record.from, format_time(late_by));
    fail(flow, "data_mismatch");
  }
  // All flows move the same file, so what one has left behind could hide another's missing bytes.
  if (!spec_.source_file.has_value()) endpoint_->release(slot);
}

void StreamTarget::on_flow_ended(const FlowEnded& ended) {
  messages_sent_[flow_of(ended.flow).position] = ended.messages;
  atomics_.changes += ended.atomics.changes;
  atomics_.sum_of_originals += ended.atomics.sum_of_originals;
  if (--flows_running_ != 0) return;
  cpu_.wake_all(last_flow_ended_);
  endpoint_->cq().cancel_wait();
}

void StreamTarget::finish() {
  if (!cpu_.wait_until(last_flow_ended_, [this] { return sources_have_ended(); })) return;
  // After a failure, nobody knows which atomics were executed.
  if (spec_.is_atomic() && std::ranges::none_of(flows_, &Flow::has_failed)) check_atomic_word();
  for (Flow& flow : flows_) {
    if (!flow.has_failed) flow.record.status = "ok";
  }
}

/// Each value from 0 up must have been found by exactly one of the atomics that changed the word.
void StreamTarget::check_atomic_word() {
  const u64 word = decode_whole<hsi::Word>(endpoint_->spare_bytes()).value;
  const auto [changes, sum] = atomics_;
  if (word == changes && sum == static_cast<u64>(u128{changes} * (changes - 1) / 2)) return;
  log_error("the atomics' word is {} after {} changes", word, changes);
  result_.mismatched_bytes += wire::kAtomicBytes;
  fail_all("data_mismatch");
}

}  // namespace qedsim::sim
