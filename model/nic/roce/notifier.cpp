#include "model/nic/roce/notifier.h"

#include "hal/wire/roce/icrc.h"

namespace qedsim::nic {
namespace {

/// Returns an unsealed frame, with a payload of zeros.
wire::UnsealedFrame build_notification(const CongestionMark& mark, wire::TransportHeaders headers,
                                       u32 payload_bytes) {
  wire::Path path = mark.path;
  path.traffic_class = Notifier::kCnpTrafficClass;
  headers.bth.partition_key = mark.partition_key;
  headers.bth.destination_qp = mark.remote_qp;
  wire::UnsealedFrame built = wire::build_roce(path, headers, payload_bytes);
  std::ranges::fill(built.frame.bytes().subspan(built.payload_offset), 0);
  return built;
}

/// Opcode 0x81, BECN, and 16 reserved bytes (IBTA vol. 1, A17.9.3).
wire::Frame build_cnp(const CongestionMark& mark) {
  constexpr u32 kReservedBytes = 16;
  const wire::Bth bth{
      .service = wire::Service::kCnp, .operation = wire::Operation{1}, .backward_congestion = true};
  wire::Frame frame = build_notification(mark, {.bth = bth}, kReservedBytes).frame;
  wire::seal_icrc(frame.bytes());
  return frame;
}

wire::Frame build_feedback(const CongestionMark& mark) {
  const CongestionMark::Echo& echo = *mark.echo;
  const ByteView slots = echo.slots.bytes();
  wire::Bth bth{.service = wire::Service::kFeedback,
                .backward_congestion = echo.marked,
                .own_headers = wire::own_header::kProbe};
  if (!slots.empty()) bth.own_headers |= wire::own_header::kTelemetry;
  auto [frame, end] =
      build_notification(mark, {.bth = bth, .probe = echo.probe, .telemetry = echo.telemetry}, 0);
  copy_bytes(slots, frame.bytes().subspan(end - slots.size()).begin());
  wire::seal_icrc(frame.bytes());
  return frame;
}

}  // namespace

void Notifier::step(Cycle now) {
  if (!interval.empty()) interval_us_ = interval.pop();
  for (Input<CongestionMark>& port : marks) {
    if (!port.empty()) on_mark(now, port.pop());
  }
  if (!feedback_.empty()) {
    if (!out.has_credit()) return;
    out.push(feedback_.pop());
    ++counters_.feedback;
    if (!feedback_.empty()) wake_next();
  } else if (!owed_.empty() && owed_.top().first <= now) {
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
  if (!mark.echo || mark.echo->marked) ++counters_.marked_packets;
  if (mark.echo) {
    if (feedback_.size() == kWaitingFeedback) {
      feedback_.pop();
      ++counters_.skipped_feedback;
    }
    return feedback_.push(build_feedback(mark));
  }
  if (!interval_us_) return;
  Flow& flow = flows_[mark.qp_index];
  flow.last = mark;
  if (!std::exchange(flow.owes_cnp, true)) {
    owed_.emplace(std::max(now, flow.quiet_until), mark.qp_index);
  }
}

}  // namespace qedsim::nic
