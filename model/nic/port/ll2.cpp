#include "model/nic/port/ll2.h"

namespace qedsim::nic {

void Ll2::step(Cycle /*now*/) {
  take_producer(written_producers);
  take_producer(rung_producers);
  const bool has_finished = sender.finish_frame();
  const bool has_started = controls.empty() ? start_frames() : !has_finished && handle_order();
  const bool has_written = receiver.continue_transfers();
  const bool has_read = sender.continue_transfers();
  if (has_finished || has_started || has_written || has_read) wake_next();
}

void Ll2::take_producer(Input<QueueProducer>& source) {
  if (source.empty()) return;
  const QueueProducer producer = source.pop();
  if (producer.kind == QueueProducer::Kind::kTransmitCid) return sender.set_producer(producer);
  receiver.set_producers(producer);
}

bool Ll2::start_frames() {
  Input<InboundFrame>& source = from_tcp.empty() ? in : from_tcp;
  const bool has_received = !source.empty() && receiver.receive(source);
  return sender.start_frame() || has_received;
}

/// The host may free a queue's memory once it has the answer, so all DMA must have ended.
bool Ll2::handle_order() {
  if (!receiver.dma.is_idle() || !sender.dma.is_idle() || !replies.has_credit() ||
      !receiver.updates.has_credit() || !sender.updates.has_credit()) {
    return false;
  }
  const platform::Control control = controls.pop();
  bool ok = true;
  if (const auto* frames = std::get_if<platform::control::Frames>(&control)) {
    ok = obey(frames->order);
  } else if (const auto qp = std::get<platform::control::DatagramQp>(control); qp.exists) {
    receiver.datagram_qps.insert(hsi::kQpNumberPrefix | qp.icid);
  } else {
    receiver.datagram_qps.erase(hsi::kQpNumberPrefix | qp.icid);
  }
  replies.push({.ok = ok});
  return true;
}

bool Ll2::obey(const platform::frames::Order& order) {
  using namespace platform::frames;
  bool ok = true;
  std::visit(Overloaded{[&](const StartReceiving& queue) { receiver.start(queue); },
                        [&](const StartSending& queue) { sender.start(queue); },
                        [&](const Mark& mark) { ok = receiver.mark(mark); },
                        [&](const StopReceiving& queue) { receiver.stop(queue.cid); },
                        [&](const StopSending& queue) { sender.stop(queue.cid); },
                        [&](const Vport& settings) { vport = settings; },
                        [&](const Reset&) {
                          receiver.stop_all();
                          sender.stop_all();
                          vport = {};
                        }},
             order);
  return ok;
}

}  // namespace qedsim::nic
