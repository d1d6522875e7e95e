#include "sim/output/report/request_tracker.h"

#include <numeric>

#include "hal/hsi/doorbell.h"
#include "hal/hsi/iwarp.h"
#include "hal/hsi/objects.h"

namespace qedsim::sim {

RequestTracker::RequestTracker(Timeline* timeline, u32 process, WireMisses* misses,
                               Adapter& adapter)
    : timeline_(timeline),
      misses_(misses),
      host_(adapter.host),
      address_(adapter.address.mac),
      adapter_(adapter),
      totals_{adapter.nic.path()},
      process_(process) {
  adapter.root_complex.bus().add(*this);
  adapter.nic.observe(*this);
  if (misses != nullptr) misses->watch(address_, adapter.nic);
}

void RequestTracker::finish(Time end) {
  while (!queues_.empty()) abandon(queues_.begin()->first, end);
  for (const auto& [echo, waiting] : ramrods_) {
    add_ramrod(waiting.first, waiting.second, end, "unfinished");
  }
}

void RequestTracker::dpi_written(u64 offset, ByteView bytes) {
  // A DPM burst starts at offset 0 of the window, and begins with the same fields as a doorbell.
  const u64 operation = offset % hsi::kDpiWindowBytes;
  const bool is_for_send_queue = operation == hsi::kSqDoorbell || operation == 0;
  const auto doorbell = is_for_send_queue ? decode<hsi::ProducerDoorbell>(bytes) : std::nullopt;
  const auto icid = doorbell ? doorbell->queue(true, is_iwarp_) : std::nullopt;
  if (!icid) return;

  SendQueue& queue = queues_[hsi::qp_index_of(*icid)];
  const u64 posted = queue.posted + static_cast<u16>(doorbell->wqes_posted - queue.posted);
  if (posted - queue.ended > hsi::kMaxWqes) return;
  if (queue.posted == 0) listen_to_workload(*icid, queue);
  for (; queue.posted < posted; ++queue.posted) queue.clock.posted(host_.local_time());
}

void RequestTracker::listen_to_workload(u16 icid, SendQueue& queue) {
  auto* clock = dynamic_cast<StageClock*>(workload_observer(icid));
  if (clock == nullptr) return;
  queue.is_timed_by_workload = true;
  clock->report_to([this, qp = hsi::qp_index_of(icid), workload = std::string(clock->workload)](
                       Time posted, const StageTimes& stages) {
    SendQueue& own = queues_[qp];
    // A request posted to a failed QP is flushed by the driver, so no doorbell was seen for it.
    if (own.ended == own.posted) return;
    const Time end = std::accumulate(stages.begin(), stages.end(), posted);
    own.clock.completed(end, std::nullopt);
    add_request(qp, own.ended++, end, stages, "request");
    add_wire_span(own, workload, end, stages);
  });
}

void RequestTracker::passed(u16 icid, platform::Milestone milestone, u16 wqes, Time time) {
  if (auto* observer = workload_observer(icid)) observer->passed(icid, milestone, wqes, time);
  const u32 qp = hsi::qp_index_of(icid);
  SendQueue& queue = queues_[qp];
  queue.clock.passed(icid, milestone, wqes, time);
  if (milestone != platform::Milestone::kReported || queue.is_timed_by_workload) return;

  const u64 reported = queue.ended + static_cast<u16>(wqes - queue.ended);
  while (reported <= queue.posted && queue.ended < reported) {
    const StageTimes stages = queue.clock.completed(time, std::nullopt);
    add_request(qp, queue.ended++, time, stages, "request");
    add_wire_span(queue, totals_.nic, time, stages);
    ++totals_.requests;
    for (std::size_t i = 0; i < kStages; ++i) totals_.nanoseconds[i] += to_nanoseconds(stages[i]);
  }
}

void RequestTracker::ramrod_posted(const hsi::Ramrod& ramrod, ByteView data) {
  if (ramrod.id() == hsi::RamrodId::kFunctionInit)
    is_iwarp_ = ramrod.protocol == hsi::Protocol::kIwarp;
  follow_connection(ramrod, data);
  ramrods_[ramrod.echo] = {ramrod, host_.local_time()};
}

void RequestTracker::ramrod_answered(const hsi::Ramrod& ramrod, ByteView data, bool ok) {
  const Time now = host_.local_time();
  if (const auto posted = ramrods_.extract(ramrod.echo)) {
    add_ramrod(ramrod, posted.mapped().second, now, ok ? "ok" : "refused");
  }
  if (!ok) return;
  // A new QP counts its requests from 0 again.
  for (const hsi::CreatedHalf& half : hsi::halves_created_by(ramrod, data)) {
    const u32 qp = hsi::qp_index_of(static_cast<u16>(half.icid));
    abandon(qp, now);
    queues_[qp].responder = half.data.attributes.path.destination_mac;
  }
}

/// An iWARP QP gets its path later, from the TCP connection that MPA_OFFLOAD joins it to.
void RequestTracker::follow_connection(const hsi::Ramrod& ramrod, ByteView data) {
  if (ramrod.id() == hsi::RamrodId::kTcpOffload) {
    const auto offload = decode<hsi::TcpOffloadData>(data);
    if (offload) tcp_peers_[ramrod.cid] = offload->tcp.path().destination_mac;
  } else if (ramrod.id() == hsi::RamrodId::kMpaOffload) {
    const auto offload = decode<hsi::MpaOffloadData>(data);
    const auto queue = queues_.find(ramrod.cid);
    if (offload && queue != queues_.end()) queue->second.responder = tcp_peers_[offload->tcp_cid];
  }
}

void RequestTracker::add_wire_span(const SendQueue& queue, const std::string& owner, Time end,
                                   const StageTimes& stages) {
  if (misses_ == nullptr) return;
  const auto* const wire = &stages[static_cast<u8>(Stage::kWire)];
  const Time start = end - std::accumulate(wire, stages.end(), Time{});
  misses_->add({start, start + *wire, address_, queue.responder, owner});
}

platform::MilestoneObserver* RequestTracker::workload_observer(u16 icid) const {
  return adapter_.observer_of(icid);
}

void RequestTracker::abandon(u32 qp, Time time) {
  SendQueue& queue = queues_[qp];
  while (queue.ended < queue.posted) {
    add_request(qp, queue.ended++, time, queue.clock.completed(time, std::nullopt), "unfinished");
  }
  queues_.erase(qp);
}

void RequestTracker::add_request(u32 qp, u64 number, Time end, StageTimes stages,
                                 std::string_view name) {
  if (timeline_ == nullptr) return;
  const Time start = end - std::accumulate(stages.begin(), stages.end(), Time{});
  // A StageClock assigns all remaining time to `cqe`. If the request was never acknowledged, move
  // that time to the first stage that the request did not finish.
  if (stages[static_cast<u8>(Stage::kWire)] == Time{}) {
    std::swap(stages[static_cast<u8>(Stage::kCqe)], *std::ranges::find(stages, Time{}));
  }
  timeline_->add({end, process_, Timeline::row_of_qp(qp), start, std::string(name),
                  fmt::format(R"("qp":{},"number":{})", qp, number), stages});
}

void RequestTracker::add_ramrod(const hsi::Ramrod& ramrod, Time start, Time end,
                                std::string_view result) {
  if (timeline_ == nullptr) return;
  timeline_->add({end, process_, Timeline::kSlowPathRow, start, std::string(name_of(ramrod.id())),
                  fmt::format(R"("cid":{},"result":"{}")", ramrod.cid, result)});
}

}  // namespace qedsim::sim
