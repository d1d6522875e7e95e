#include "model/nic/queues/gather.h"

namespace qedsim::nic {

void Gather::step(Cycle /*now*/) {
  if (payload.has_done()) end_read(payload.take_done());
  admit();
  for (Lane& lane : lanes_) promote(lane);
  send();
}

void Gather::end_read(const TransferDone& done) {
  Lane& lane = lanes_[done.tag % 2];
  lane.fetching[(done.tag - 2 * lane.promoted) / 2].count(done);
}

void Gather::admit() {
  if (in.empty() || !payload.can_move(in.front()->segments)) return;
  WorkPtr work = in.pop();
  const u32 number = work->icid % 2;
  Lane& lane = lanes_[number];
  const u32 reads = work->segments.count;
  if (reads != 0) {
    payload_bytes_ +=
        payload.move(DmaKind::kRead, work->segments, work->outgoing, work->payload_offset,
                     2 * (lane.promoted + lane.fetching.size()) + number);
  }
  lane.fetching.push({std::move(work), reads});
}

void Gather::promote(Lane& lane) {
  const auto front_is_whole = [&] {
    return !lane.fetching.empty() && lane.fetching.front().transfers_left == 0;
  };
  if (!front_is_whole() || !replies.has_credit() || !incidents.has_credit()) return;

  WorkInTransfer entry = lane.fetching.pop();
  ++lane.promoted;
  Work& work = *entry.work;
  if (entry.failure && !failed_.contains(work)) incidents.push(failed_.add(work, *entry.failure));
  work.withheld = work.withheld || failed_.contains(work);
  // These need only the DMA to be over, not the port to be sending. The scheduler has kept a place
  // for each drain.
  if (work.reply) replies.push(*work.reply);
  if (work.ends_drain) drained.push({hsi::requester_of(work.icid)});
  if (work.outgoing) lane.ready.push(std::move(entry.work));
  if (front_is_whole()) wake_next();
}

void Gather::send() {
  const u32 number = lanes_[favoured_lane_].ready.empty() ? 1 - favoured_lane_ : favoured_lane_;
  Lane& lane = lanes_[number];
  if (!raw.empty() && (favours_raw_ || lane.ready.empty())) {
    const bool loops_back = raw.front().loops_back;
    if (!way_for(loops_back).has_credit()) return;
    send_frame(raw.pop().frame, loops_back);
    favours_raw_ = false;
  } else {
    if (lane.ready.empty() || !has_way(*lane.ready.front()) || !window_freed.has_credit()) return;
    send_from(lane);
    favoured_lane_ = 1 - number;
    favours_raw_ = true;
  }
  if (!lanes_[0].ready.empty() || !lanes_[1].ready.empty()) wake_next();
}

void Gather::send_from(Lane& lane) {
  WorkPtr work = lane.ready.pop();
  if (work->window_bytes != 0) {
    window_freed.push(work->window_bytes);
  } else if (work->stream == StreamId::kNone) {
    acks_sent.push({});
  }
  if (work->withheld) {
    ++dropped_dma_failed_;
  } else if (work->stream != StreamId::kNone) {
    ulpdus.push({work->stream, std::move(work->outgoing), work->ends_stream});
  } else {
    if (work->departure) tags.push({frames_out_, *work->departure});
    send_frame(std::move(work->outgoing), work->loops_back);
  }
}

void Gather::send_frame(wire::Frame frame, bool loops_back) {
  if (!loops_back) ++frames_out_;
  way_for(loops_back).push(std::move(frame));
}

}  // namespace qedsim::nic
