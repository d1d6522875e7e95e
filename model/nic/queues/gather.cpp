#include "model/nic/queues/gather.h"

namespace qedsim::nic {

[[gnu::flatten]] void Gather::step(Cycle /*now*/) {
  payload.take_done([&](const TransferDone& done) {
    Lane& lane = lanes[done.tag % 2];
    lane.reading_[(done.tag - 2 * lane.read_) / 2].transfers.count(done);
  });
  admit();
  for (Lane& lane : lanes) {
    if (lane.front_is_read()) finish_reading(lane);
  }
  send();
}

void Gather::admit() {
  const u32 number = lanes[next_to_admit_].can_admit() ? next_to_admit_ : 1 - next_to_admit_;
  Lane& lane = lanes[number];
  if (!lane.can_admit()) return;
  GatherOperation& operation = lane.in.front();
  const auto* packet = std::get_if<PacketPtr>(&operation.what);
  const u32 reads = packet != nullptr ? (*packet)->segments.count : 0;
  if (!payload.can_move(reads)) return;

  next_to_admit_ = 1 - number;
  if (reads != 0) {
    payload_bytes_ +=
        payload.move(DmaKind::kRead, (*packet)->segments.view(), (*packet)->bytes,
                     (*packet)->payload_offset, 2 * (lane.read_ + lane.reading_.size()) + number);
  }
  const bool follows_failure =
      operation.has_barrier && lane.barriers.pop() == BarrierResult::kWriteFailed;
  Lane::Entry& entry = lane.reading_.extend();
  entry.operation = std::move(operation);
  entry.transfers = {reads};
  entry.follows_failure = follows_failure;
  lane.in.drop_front();
}

void Gather::finish_reading(Lane& lane) {
  if (!replies.has_credit() || !incidents.has_credit()) return;

  Lane::Entry& entry = lane.reading_.front();
  const Origin& origin = entry.operation.origin;
  // `scatter` has already told the firmware of a failure that a barrier reports.
  if (entry.follows_failure) failed_.add(origin);
  if (entry.transfers.failure && failed_.add(origin))
    incidents.push(entry.transfers.incident(origin));

  // A fence needs only the DMA to be over, not the port to be sending. The scheduler has kept a
  // place for each drain.
  if (const auto* fence = std::get_if<DmaFence>(&entry.operation.what)) {
    std::visit(Overloaded{[&](const DmaDrained& answer) { drained.push(answer); },
                          [&](const platform::ControlReply& answer) { replies.push(answer); }},
               fence->answer);
  } else {
    auto& packet = std::get<PacketPtr>(entry.operation.what);
    if (packet->is_unread_resend) resends_read.push(origin);
    lane.ready_.push({std::move(packet), origin, failed_.find(origin) != nullptr});
  }
  lane.reading_.drop_front();
  ++lane.read_;
  if (lane.front_is_read()) wake_next();
}

void Gather::send() {
  const u32 number = lane_to_send();
  Lane& lane = lanes[number];
  if (!raw.empty() && (favours_raw_ || lane.ready_.empty())) {
    const bool loops_back = raw.front().loops_back;
    if (!(loops_back ? loopback : out).has_credit()) return;
    send_frame(raw.pop().frame, loops_back);
    favours_raw_ = false;
  } else {
    if (!can_send(lane)) return;
    send_from(lane);
    next_to_send_ = 1 - number;
    favours_raw_ = true;
  }
  if (can_send(lanes[lane_to_send()])) wake_next();
}

u32 Gather::lane_to_send() const {
  return lanes[next_to_send_].ready_.empty() ? 1 - next_to_send_ : next_to_send_;
}

bool Gather::can_send(const Lane& lane) {
  if (lane.ready_.empty() || !window_freed.has_credit()) return false;
  const Packet& packet = *lane.ready_.front().packet;
  if (std::holds_alternative<Packet::ToStream>(packet.destination)) return ulpdus.has_credit();
  const bool loops_back = std::holds_alternative<Packet::ToLoopback>(packet.destination);
  return (loops_back ? loopback : out).has_credit() && acks_sent.has_credit();
}

void Gather::send_from(Lane& lane) {
  const auto [packet, origin, is_withheld] = lane.ready_.pop();
  const auto* port = std::get_if<Packet::ToPort>(&packet->destination);
  const auto* stream = std::get_if<Packet::ToStream>(&packet->destination);
  if (packet->window_bytes) {
    window_freed.push(*packet->window_bytes);
  } else if (stream == nullptr) {
    acks_sent.push({});
  }
  if (is_withheld) {
    ++dropped_dma_failed_;
  } else if (stream != nullptr) {
    ulpdus.push({stream->stream, std::move(packet->bytes), stream->closes});
  } else {
    if (port != nullptr && port->departure) tags.push({frames_out_, *port->departure});
    send_frame(std::move(packet->bytes), port == nullptr);
  }
}

void Gather::send_frame(wire::Frame frame, bool loops_back) {
  if (!loops_back) ++frames_out_;
  (loops_back ? loopback : out).push(std::move(frame));
}

void Gather::show_state(Fields& field) const {
  field.within("responder", [&] { lanes[0].show_oldest(field); });
  field.within("requester", [&] { lanes[1].show_oldest(field); });
}

void Gather::Lane::show_oldest(Fields& field) const {
  WaitsFor reason = WaitsFor::kNothing;
  const GatherOperation* operation = nullptr;
  const Origin* origin = nullptr;
  const Packet* packet = nullptr;
  if (!ready_.empty()) {
    reason = WaitsFor::kCredit;
    origin = &ready_.front().origin;
    packet = ready_.front().packet.get();
  } else if (!reading_.empty()) {
    reason = front_is_read() ? WaitsFor::kArbiter : WaitsFor::kPayload;
    operation = &reading_.front().operation;
  } else if (!in.empty()) {
    reason = can_admit() ? WaitsFor::kCredit : WaitsFor::kBarrier;
    operation = &in.front();
  }
  if (operation != nullptr) {
    origin = &operation->origin;
    if (const auto* held = std::get_if<PacketPtr>(&operation->what)) packet = held->get();
  }
  show_wait(field, reason);
  field("", origin);
  field("", packet);
  field("count", ready_.size() + reading_.size());
}

}  // namespace qedsim::nic
