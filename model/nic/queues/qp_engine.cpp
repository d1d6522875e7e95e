#include "model/nic/queues/qp_engine.h"

#include "hal/wire/net/traffic.h"

namespace qedsim::nic {
namespace {

template <class Event>
u16 icid_of(const Event& event) {
  return std::visit([](const auto& token) { return token.icid; }, event);
}

}  // namespace

QpEngine::QpEngine(const sc_core::sc_module_name& name, ClockDomain& domain,
                   ContextMemory& contexts)
    : Block(name, domain), contexts_(contexts) {}

void QpEngine::list_waits(std::vector<Wait>& waits) const {
  for (u32 qp = 0; qp < trails_.size(); ++qp) {
    if (!trails_[qp].is_worth_reporting()) continue;
    waits.push_back({trails_[qp].describe(), {}, ObjectId{ObjectKind::kQp, qp}});
  }
}

void QpEngine::step(Cycle /*now*/) {
  serve();
  if (has_waiting(~0U)) admit();
}

bool QpEngine::needs_no_context(const Event& event) {
  const auto* control = std::get_if<platform::control::Half>(&event);
  return control != nullptr ? control->verb >= Verb::kFence
                            : std::holds_alternative<DrainRequest>(event);
}

WorkPtr QpEngine::serve_without_context(const Event& event) {
  auto carrier = std::make_unique_for_overwrite<Work>();
  const auto* control = std::get_if<platform::control::Half>(&event);
  if (control == nullptr) {
    carrier->icid = hsi::responder_of(icid_of(event));
    carrier->ends_drain = true;
    return carrier;
  }
  carrier->icid = control->icid;
  carrier->reply = std::make_unique<platform::ControlReply>();
  if (control->verb == Verb::kClearStatistics) {
    traffic_.fill(totals_ = {});
  } else if (control->verb == Verb::kReadStatistics) {
    hsi::Statistics& sum = carrier->reply->output.statistics = totals_;
    sum += traffic_[control->data.statistics_queue];
  }
  return carrier;
}

void QpEngine::admit() {
  if (events_.size() == kPipelineDepth || !acquires.has_credit()) return;
  // Packets come last: only they can arrive without pause.
  if (!controls.empty()) {
    events_.extend() = controls.pop();
  } else if (auto own = take_own_event()) {
    events_.push(std::move(*own));
  } else if (!turns.empty()) {
    events_.extend() = turns.pop();
  } else if (!doorbells.empty()) {
    events_.extend() = doorbells.pop();
  } else if (!packets.empty()) {
    events_.extend() = std::move(packets.front());
    packets.drop_front();
  } else {
    return;
  }
  if (needs_no_context(events_.back())) return wake_next();
  acquires.push(icid_of(events_.back()));
}

void QpEngine::serve() {
  if (events_.empty()) return;
  Event& event = events_.front();
  const bool alone = needs_no_context(event);
  if (!slot_ && !alone) {
    if (grants.empty()) return;
    slot_ = grants.pop();
    icid_ = icid_of(event);
    if (object().index >= trails_.size()) trails_.resize(object().index + 1);
    report_ = {.icid = icid(), .ends_turn = std::holds_alternative<Turn>(event)};
  }
  if (!work.has_credit(kMaxWorkPerCycle) || !reports.has_credit() || !releases.has_credit() ||
      !incidents.has_credit(2) || !marks.has_credit() || !own_outputs_ready()) {
    return;
  }

  if (alone) {
    work.push(serve_without_context(event));
  } else if (handle(event)) {
    finish();
  } else {
    return;
  }
  event.emplace<TimerExpiry>();  // Lets go of any frame.
  events_.drop_front();
  if (!events_.empty() && needs_no_context(events_.front())) wake_next();
}

void QpEngine::finish() {
  HalfContext& half = context();
  if (report_.ends_turn) half.scheduled = false;
  report_.wants_turn = !half.scheduled && wants_turn();
  half.scheduled = half.scheduled || report_.wants_turn;
  if (report_.wants_turn && !loops_back()) {
    report_.priority =
        transport::bit_of(wire::priority_of(half.config.attributes.path.traffic_class));
  }
  if (report_.ends_turn || report_.wants_turn || report_.ended_fetch) reports.push(report_);
  if (half.state == HalfContext::State::kAbsent) {
    trail() = {};
  } else {
    trail().progress = progress();
    trail().in_error = half.state == HalfContext::State::kError;
  }

  // Only a stray packet or doorbell leaves an absent context as it found it.
  const Event& event = events_.front();
  const bool stray =
      half.state == HalfContext::State::kAbsent &&
      (std::holds_alternative<Arrival>(event) || std::holds_alternative<QueueDoorbell>(event));
  releases.push({*slot_, !stray});
  slot_.reset();
  keys.reset();
}

bool QpEngine::accepts(const QueueDoorbell& doorbell) {
  const HalfContext& half = context();
  if (half.state != HalfContext::State::kAbsent && doorbell.dpi == half.config.dpi) return true;
  ++ignored_doorbells_;
  return false;
}

bool QpEngine::accepts(const Arrival& packet) {
  const HalfContext& half = context();
  trail().seen = {packet.headers, now()};
  if (half.state != HalfContext::State::kReady) {
    ++dropped_qp_state_;
    ++totals_.silent_drops;
    return false;
  }
  // The top bit of a P_Key is membership, which one side must have (IBTA vol. 1, 10.9.3).
  constexpr u16 kFullMember = 0x8000;
  const u16 ours = half.config.attributes.partition_key;
  const u16 theirs = packet.headers.bth.partition_key;
  const bool same_partition =
      (ours | kFullMember) == (theirs | kFullMember) && ((ours | theirs) & kFullMember) != 0;
  const wire::Path& path = half.config.attributes.path;
  if (!same_partition || packet.source != path.destination || packet.destination != path.source ||
      packet.vlan != path.vlan) {
    ++dropped_stranger_;
    ++totals_.silent_drops;
    if (!same_partition) ++totals_.bad_partition_keys;
    return false;
  }
  hsi::Statistics& traffic = traffic_[half.config.statistics_queue];
  ++traffic.received_packets;
  traffic.received_bytes += packet.payload_bytes;
  // ACKs are not paced, so a CNP for one would only slow the peer's other traffic.
  if (packet.met_congestion && packet.headers.bth.operation != wire::Operation::kAcknowledge) {
    marks.push({hsi::qp_index_of(icid()), ours, half.config.remote_qp, path});
  }
  return true;
}

KeyUser QpEngine::key_user() {
  const hsi::CreateQpData& config = context().config;
  return {config.pd, config.privileged, context().stamp / 2};
}

bool QpEngine::loops_back() {
  const wire::Path& path = context().config.attributes.path;
  return path.destination_mac == path.source_mac;
}

WorkPtr QpEngine::new_work() {
  auto fresh = std::make_unique_for_overwrite<Work>();
  fresh->icid = icid();
  fresh->stamp = context().stamp;
  return fresh;
}

void QpEngine::build_packet(Work& target, wire::TransportHeaders&& headers, u32 payload_bytes) {
  const hsi::CreateQpData& config = context().config;
  headers.bth.destination_qp = config.remote_qp;
  headers.bth.partition_key = config.attributes.partition_key;
  headers.bth.migrated = true;  // There is no alternate path to migrate to.
  if (may_log(LogLevel::kTrace)) {
    log(LogLevel::kTrace, object(), "sends {}", wire::describe_transport(headers, payload_bytes));
  }
  wire::UnsealedFrame packet = wire::build_roce(config.attributes.path, headers, payload_bytes);
  target.outgoing = std::move(packet.frame);
  target.loops_back = loops_back();
  if (!target.received) target.payload_offset = packet.payload_offset;
  hsi::Statistics& traffic = traffic_[config.statistics_queue];
  ++traffic.sent_packets;
  traffic.sent_bytes += payload_bytes;
  trail().sent = {headers, now()};
}

bool QpEngine::charge_turn(Work& target, u32 payload_bytes, const Turn& turn) {
  target.window_bytes = std::max(payload_bytes, Scheduler::kBlockBytes);
  report_.window_bytes += target.window_bytes;
  report_.wire_bytes += wire::bytes_on_wire(target.outgoing.size());
  return report_.window_bytes + context().config.mtu <= turn.window_bytes;
}

void QpEngine::reply(platform::ControlReply reply) {
  WorkPtr carrier = new_work();
  carrier->reply = std::make_unique<platform::ControlReply>(reply);
  work.push(std::move(carrier));
}

void QpEngine::announce(hsi::AsyncEvent event) {
  incidents.push({platform::Incident::Kind::kQpNotice, icid(), context().stamp, event});
}

void QpEngine::enter_error_state(hsi::AsyncEvent event) {
  HalfContext& half = context();
  half.state = HalfContext::State::kError;
  ++errors_;
  incidents.push({platform::Incident::Kind::kHalfFailed, icid(), half.stamp, event});
}

}  // namespace qedsim::nic
