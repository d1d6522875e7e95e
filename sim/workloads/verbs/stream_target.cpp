#include "sim/workloads/verbs/stream_target.h"

namespace qedsim::sim {

StreamTarget::StreamTarget(const VerbsSpec& spec, const Site& site)
    : VerbsHalf(spec, site, spec.target_slots()),
      messages_sent_(flows_.size()),
      flows_running_(flows_.size()),
      peer_flows_(spec.has_peer() ? flows_.size() : 0) {
  on<ReadPosted>([this](ReadPosted read) { fill_for_read(read); });
  on<WriteCompleted>([this](const WriteCompleted& write) { check_write(write); });
  on<FlowEnded>([this](const FlowEnded& ended) { on_flow_ended(ended); });
}

void StreamTarget::open() {
  const verbs::QpOptions options{.send_depth = 0, .receive_depth = 0};
  open_endpoint(options);
  prepare_buffers();
  for (const Flow& flow : flows_) add_qp(flow, options);
}

void StreamTarget::prepare_buffers() {
  if (!spec_.has_peer()) return;
  if (spec_.is_write()) {
    landed_.resize(flows_.size() * slots_per_flow_);
    endpoint_->on_write([this](u64 slot, u64 bytes) { on_landed(slot, bytes); });
  } else if (*spec_.op == Op::kRead) {
    for (const Flow& flow : flows_) {
      for (u64 message = 0; message < slots_per_flow_; ++message)
        fill_for_read({flow.index, message});
    }
  }
}

void StreamTarget::on_landed(u64 slot, u64 bytes) {
  landed_[slot] += static_cast<u32>(bytes);
  Flow& flow = flows_[slot / slots_per_flow_];
  const PeerFlow& peer = peer_flows_[flow.position];
  while (!peer.has_ended) {
    const u64 next = slot_of(flow, peer.messages);
    const u32 length = spec_.payload().length_of(peer.messages);
    if (landed_[next] < length) return;
    landed_[next] = 0;
    deliver(flow, peer.messages, next, length);
    endpoint_->release(next);
    count_peer_message(flow);
  }
}

void StreamTarget::on_answered(u32 position) {
  const PeerFlow& peer = peer_flows_[position];
  if (peer.has_ended) return;
  count_uncompared(flows_[position], spec_.payload().length_of(peer.messages));
  count_peer_message(flows_[position]);
}

void StreamTarget::count_peer_message(Flow& flow) {
  ++result_.messages;
  flow.record.finish = cpu_.now();
  if (++peer_flows_[flow.position].messages == spec_.messages() || flow.has_failed)
    end_peer_flow(flow);
}

void StreamTarget::end_peer_flow(const Flow& flow) {
  PeerFlow& peer = peer_flows_[flow.position];
  if (std::exchange(peer.has_ended, true)) return;
  on_flow_ended({flow.index, flow.has_failed ? 0 : peer.messages});
}

void StreamTarget::on_disconnected(Flow& flow) {
  const PeerFlow& peer = peer_flows_[flow.position];
  if (!peer.has_ended && !flow.has_failed && !spec_.is_endless()) {
    fail_because(flow, "disconnected",
                 fmt::format("the connection with {} has ended after {} of {} messages",
                             flow.record.from, peer.messages, spec_.messages()));
  }
  end_peer_flow(flow);
}

void StreamTarget::on_breach(u32 position, const Breach& breach) {
  VerbsHalf::on_breach(position, breach);
  for (const Flow& flow : flows_) end_peer_flow(flow);
  cpu_.wake_all(last_flow_ended_);
}

void StreamTarget::wind_down() {
  VerbsHalf::wind_down();
  if (!spec_.has_peer()) return;
  connector_.stop_waiting();
  for (Flow& flow : flows_) {
    const PeerFlow& peer = peer_flows_[flow.position];
    if (!flow.has_failed && !spec_.is_endless() && peer.messages < spec_.messages()) {
      fail_because(flow, "too_few_messages",
                   fmt::format("{} has sent {} of {} messages when the run ends", flow.record.from,
                               peer.messages, spec_.messages()));
    }
    end_peer_flow(flow);
  }
}

void StreamTarget::await_peer() {
  connector_.on_event([this] { cpu_.wake_all(last_flow_ended_); });
  const auto has_ended = [this] {
    for (Flow& flow : flows_) {
      if (flow.has_failed) end_peer_flow(flow);
      if (connector_.has_closed(flow.position)) on_disconnected(flow);
    }
    return sources_have_ended();
  };
  if (!cpu_.wait_until(last_flow_ended_, has_ended)) return;

  // If our last ACK is lost, the peer sends its request again, and a QP must be there to answer.
  const auto is_closed = [this](const Flow& flow) { return connector_.has_closed(flow.position); };
  const auto deadline = [this] { return watch_->last_packet() + spec_.linger_time(); };
  while (!has_failed() && !cpu_.halted() && cpu_.now() < deadline() &&
         !std::ranges::all_of(flows_, is_closed)) {
    std::ignore = cpu_.wait(last_flow_ended_, deadline());
    // A peer that is still sending would keep a background workload from ever ending.
    if (is_winding_down_) break;
  }
  // The peer is to get the NAK, which is still inside the NIC.
  constexpr Time kTimeForNak = 20us;
  if (has_failed()) cpu_.spend(kTimeForNak);
}

void StreamTarget::fill_for_read(ReadPosted read) {
  const u64 slot = slot_of(flow_of(read.flow), read.message);
  endpoint_->fill(slot, spec_.payload(), read.flow, read.message);
}

void StreamTarget::check_write(const WriteCompleted& write) {
  Flow& flow = flow_of(write.flow);
  const u64 slot = slot_of(flow, write.slot);
  const u32 length = spec_.payload().length_of(write.message);
  const Time late_by = endpoint_->landed_after(slot, write.time);
  if (deliver(flow, write.message, slot, length) && late_by > Time{}) {
    result_.mismatched_bytes += length;
    log_error("message {} from {} completed {} before its last bytes landed", write.message,
              flow.record.from, format_time(late_by));
    fail(flow, "data_mismatch");
  }
  // A file may have zeros, which a slot that was released would seem to have received.
  if (!spec_.source_file.has_value()) endpoint_->release(slot);
}

void StreamTarget::on_flow_ended(const FlowEnded& ended) {
  messages_sent_[flow_of(ended.flow).position] = ended.messages;
  atomics_.changes += ended.atomics.changes;
  atomics_.sum_of_originals += ended.atomics.sum_of_originals;
  if (--flows_running_ != 0) return;
  cpu_.wake_all(last_flow_ended_);
  if (endpoint_) endpoint_->cq().cancel_wait();
}

void StreamTarget::finish() {
  if (spec_.has_peer()) await_peer();
  if (!cpu_.wait_until(last_flow_ended_, [this] { return sources_have_ended(); })) return;
  // After a failure, nobody knows which atomics were executed.
  if (spec_.is_atomic() && spec_.has_peer()) {
    const ByteView word = endpoint_->bytes(0, wire::kAtomicBytes);
    result_.local["word"] = decode_whole<hsi::Word>(word).value;
  } else if (spec_.is_atomic() && std::ranges::none_of(flows_, &Flow::has_failed)) {
    check_atomic_word();
  }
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
