#include "model/nic/roce/pacer.h"

namespace qedsim::nic {
namespace {

transport::PacedFlow::Settings flow_settings_of(const transport::CongestionParams& params) {
  constexpr i64 kIdleRoundTrips = 20;
  const transport::AnyControllerKind& kind = *params.controller();
  return {
      kind,
      params.keys_of(kind),
      {.rate = 1_gbps, .base_rtt = *params.base_rtt},
      params.idle_restart.has_value() ? *params.idle_restart : kIdleRoundTrips * *params.base_rtt};
}

}  // namespace

Pacer::Pacer(const sc_core::sc_module_name& name, ClockDomain& domain,
             const transport::CongestionParams& params)
    : Block(name, domain), settings_(flow_settings_of(params)) {}

void Pacer::step(Cycle now) {
  if (!feedback.empty()) take_feedback(feedback.pop());
  for (const u32 side : {0U, 1U}) {
    Lane& lane = lanes[side];
    if (!lane.turns.empty() && lane.to_engine.has_credit()) {
      Turn turn = lane.turns.pop();
      const u64 burst = qp_at(hsi::qp_index_of(turn.icid)).flow->burst();
      turn.window_bytes = static_cast<u32>(std::min<u64>(turn.window_bytes, burst));
      lane.to_engine.push(turn);
    }
    if (!lane.to_scheduler.has_credit()) continue;
    if (!release(side)) {
      if (!lane.reports.empty()) take_report(side, lane.reports.pop());
    } else if (!lane.reports.empty()) {
      wake_next();
    }
    if (!due_[side].empty()) wake_at(std::max(due_[side].top().first, now + 1));
  }
}

void Pacer::take_feedback(const Arrival& packet) {
  const wire::TransportHeaders& headers = packet.headers;
  const u16 index = hsi::qp_index_of(packet.icid);
  const auto found = qps_.find(index);
  if (found == qps_.end() || !found->second.flow->on_feedback(
                                 local_time(), {headers.probe, headers.bth.backward_congestion,
                                                wire::hops_in(headers.telemetry, packet.slots()),
                                                headers.telemetry.path})) {
    return ++stray_acks_;
  }
  ++acks_;
  if (headers.bth.backward_congestion) ++marked_acks_;
  for (const u32 side : {0U, 1U}) schedule(index, side);
  show(index, found->second);
}

void Pacer::take_report(u32 side, TurnReport report) {
  const u16 index = hsi::qp_index_of(report.icid);
  Qp& qp = qp_at(index);
  Half& half = qp.halves[side];
  if (report.wants_turn || report.wire_bytes != 0) {
    if (half.generation != platform::Generation::kNone && half.generation != report.generation) {
      // The index has gone to a new QP.
      qp.flow.emplace(settings_);
      qp.halves[1 - side].generation = platform::Generation::kNone;
    }
    half.generation = report.generation;
  }
  if (report.wire_bytes != 0) {
    if (qp.flow->window_is_full()) ++window_timeouts_;
    qp.flow->on_sent(local_time(), side, report.probe_sequence);
    show(index, qp);
  }
  if (report.wants_turn) qp.flow->on_demand(local_time());
  if (report.wants_turn && qp.flow->next_send() > local_time()) {
    ++(qp.flow->window_is_full() ? window_waits_ : rate_waits_);
    half.held = report.priority;
    report.wants_turn = false;
    schedule(index, side);
  }
  if (report.wants_turn || report.ends_turn || report.ended_fetch) {
    lanes[side].to_scheduler.push(report);
  }
}

bool Pacer::release(u32 side) {
  auto& due = due_[side];
  while (!due.empty() && due.top().first <= now()) {
    const auto [cycle, index] = due.top();
    due.pop();
    Qp& qp = qps_.at(index);
    Half& half = qp.halves[side];
    if (half.due != cycle) continue;
    half.due = kNever;
    if (qp.flow->next_send() > local_time()) {
      schedule(index, side);
      continue;
    }
    lanes[side].to_scheduler.push({.icid = static_cast<u16>(2 * index + side),
                                   .wants_turn = true,
                                   .priority = *std::exchange(half.held, std::nullopt)});
    return true;
  }
  return false;
}

/// A time that has moved later needs no new entry, because `release` looks again.
void Pacer::schedule(u16 index, u32 side) {
  Qp& qp = qps_.at(index);
  Half& half = qp.halves[side];
  if (!half.held) return;
  const Cycle due = clock().cycle_at(std::max(qp.flow->next_send(), local_time()));
  if (due >= half.due) return;
  half.due = due;
  due_[side].emplace(due, index);
}

Pacer::Qp& Pacer::qp_at(u16 index) {
  Qp& qp = qps_[index];
  if (!qp.flow) qp.flow.emplace(settings_);
  return qp;
}

void Pacer::show(u16 index, Qp& qp) {
  const transport::Controller* controller = qp.flow->controller();
  if (controller == nullptr) return;
  qp.has_news = true;
  qp_ = index;
  rate_ = static_cast<u32>(controller->rate() / 1000);
  in_flight_ = static_cast<u32>(qp.flow->in_flight());
}

bool Pacer::holds_a_qp_back() const {
  return std::ranges::any_of(qps_, [&](const auto& entry) {
    const Qp& qp = entry.second;
    if (!qp.halves[0].held && !qp.halves[1].held) return false;
    const auto link_rate = static_cast<double>(settings_.link.rate.bits_per_second);
    const transport::Controller* controller = qp.flow->controller();
    return qp.flow->window_is_full() || (controller != nullptr && controller->rate() < link_rate);
  });
}

void Pacer::sample(SeriesSink& sink, Time /*now*/) {
  for (auto& [index, qp] : qps_) {
    const transport::Controller* controller = qp.flow->controller();
    if (!std::exchange(qp.has_news, false) || controller == nullptr) continue;
    const std::string object = fmt::format("qp{}", index);
    sink.reading(*this, object, "rate_gbps", controller->rate() / 1e9);
    if (const auto window = controller->window()) {
      sink.reading(*this, object, "window_bytes", static_cast<double>(*window));
    }
    if (qp.flow->rtt() != Time{}) {
      sink.reading(*this, object, "rtt_us", transport::ratio(qp.flow->rtt(), 1us));
    }
    for (const auto* series : controller->series()) {
      sink.reading(*this, object, series->name(), **series);
    }
  }
}

void Pacer::list_waits(std::vector<Wait>& waits) const {
  for (const auto& [index, qp] : qps_) {
    if ((!qp.halves[0].held && !qp.halves[1].held) || !qp.flow->window_is_full()) continue;
    waits.push_back(
        {fmt::format("has a full window of {} bytes, and waits for feedback", qp.flow->in_flight()),
         {},
         ObjectId{ObjectKind::kQp, index}});
  }
}

}  // namespace qedsim::nic
