#include "model/nic/roce/notifier.h"

#include "hal/wire/roce/icrc.h"

namespace qedsim::nic {
namespace {

/// Opcode 0x81, BECN, and 16 reserved bytes (IBTA vol. 1, A17.9.3).
wire::Frame build_cnp(const CongestionMark& mark) {
  constexpr u32 kReservedBytes = 16;
  wire::Path path = mark.path;
  path.traffic_class = Notifier::kCnpTrafficClass;
  wire::TransportHeaders headers{};
  headers.bth.service = wire::Service::kCnp;
  headers.bth.operation = wire::Operation{1};
  headers.bth.partition_key = mark.partition_key;
  headers.bth.backward_congestion = true;
  headers.bth.destination_qp = mark.remote_qp;

  auto [frame, payload_offset] = wire::build_roce(path, headers, kReservedBytes);
  std::ranges::fill(frame.bytes().subspan(payload_offset), 0);
  wire::seal_icrc(frame.bytes());
  return frame;
}

}  // namespace

void Notifier::step(Cycle now) {
  if (!interval.empty()) interval_us_ = interval.pop();
  for (Input<CongestionMark>& port : marks) {
    if (!port.empty()) on_mark(now, port.pop());
  }
  if (owed_.empty()) return;
  if (owed_.top().first <= now) {
    if (!out.has_credit()) return;
    Flow& flow = flows_[owed_.top().second];
    owed_.pop();
    flow.owes_cnp = false;
    flow.quiet_until = now + clock().cycle_at(interval_us_.value_or(0) * 1us);
    out.push(build_cnp(flow.last));
    ++counters_.cnps;
  }
  if (!owed_.empty()) wake_at(std::max(owed_.top().first, now + 1));
}

void Notifier::on_mark(Cycle now, const CongestionMark& mark) {
  ++counters_.marked_packets;
  if (!interval_us_) return;
  Flow& flow = flows_[mark.qp_index];
  flow.last = mark;
  if (!std::exchange(flow.owes_cnp, true)) {
    owed_.emplace(std::max(now, flow.quiet_until), mark.qp_index);
  }
}

}  // namespace qedsim::nic
