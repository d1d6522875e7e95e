#include "model/nic/queues/work_queue.h"

namespace qedsim::nic {

WorkQueue::Context WorkQueue::Context::created_by(const platform::control::Half& order) {
  const hsi::CreateQpData& data = order.data;
  return {.ring = Mapping::of_ring(data.pbl_address, data.pages, order.generation),
          .user = {data.pd, data.privileged, order.qp},
          .handle = data.handle,
          .icid = order.icid,
          .cq = data.cq,
          .dpi = data.dpi};
}

WorkQueue::WorkQueue(QpEngine& engine, std::string_view doorbell_port, std::string_view wqe_port)
    : doorbells(&engine, doorbell_port),
      wqe_requests(&engine),
      wqes(&engine, wqe_port),
      engine_(engine) {}

bool WorkQueue::accepts(const QueueDoorbell& doorbell, u16 posted, u16 completed) {
  if (exists() && doorbell.dpi == queue_->dpi) {
    const auto queued = static_cast<u16>(doorbell.posted - completed);
    if (queued <= hsi::kMaxWqes && queued >= static_cast<u16>(posted - completed)) return true;
    engine_.log(LogLevel::kWarning, engine_.object(),
                "doorbell for {} WQEs ignored: {} are posted and {} complete", doorbell.posted,
                posted, completed);
  }
  ++engine_.engine_counters_.ignored_doorbells;
  return false;
}

void WorkQueue::place(u16 request, u64 offset, const Buffer& data, ByteView payload) {
  auto placement = std::make_unique_for_overwrite<Placement>();
  placement->data = data;
  placement->offset = static_cast<u32>(payload.data() - data.bytes().data());
  engine_.keys.slice(offset, static_cast<u32>(payload.size()), placement->segments);
  engine_.to_scatter.push({origin(request), std::move(placement)});
}

}  // namespace qedsim::nic
