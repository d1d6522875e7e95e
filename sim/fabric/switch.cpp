#include "sim/fabric/switch.h"

#include "hal/wire/net/ecn.h"
#include "hal/wire/net/traffic.h"
#include "hal/wire/roce/telemetry.h"

namespace qedsim::sim {
namespace {

using transport::bit_of;

wire::MacAddress switch_mac(u32 node, u32 port) {
  return {0x02,
          0xff,
          static_cast<u8>(node >> 8),
          static_cast<u8>(node),
          static_cast<u8>(port >> 8),
          static_cast<u8>(port)};
}

}  // namespace

Switch::Port::Port(Switch& parent, u32 number)
    : Component(&parent, fmt::format("port{}", number)),
      owner(parent),
      index(number),
      link_index(parent.fabric_.layout.links_at(parent.node_)[number]),
      link(parent.fabric_.layout.links()[link_index]),
      marking(marking_thresholds(parent.params_, link.rate)) {}

void Switch::Port::plug(platform::Cable& outgoing) {
  cable = &outgoing;
  owner.add_inbound_delay(link.delay);
  owner.buffer_.add_port(wire::pause_headroom(link.rate, link.delay + *owner.params_.latency,
                                              *owner.fabric_.params.link.mtu));
}

void Switch::Port::receive(wire::Frame frame, Time arrival) {
  enqueue({arrival + *owner.params_.latency, std::move(frame)});
}

void Switch::Port::set_carrier(bool up, Time arrival) {
  owner.fabric_.report_link(link_index, up, arrival);
  enqueue({arrival + *owner.params_.latency, {}, up});
}

void Switch::Port::enqueue(Incoming item) {
  const Time due = item.due;
  incoming.push(std::move(item));
  if (incoming.size() > 1) return;
  owner.events_.push({due, Event::Kind::kArrival, index});
  owner.expect(due);
}

void Switch::Port::sample(SeriesSink& sink, Time now) {
  // Only the bytes already transmitted count for the frame that is on the wire.
  const u64 unsent = link.rate.bytes_in(std::max(Time{}, wire_free - now));
  sink.total(*this, Metric::kQueueBytes, queues.byte_picoseconds(now));
  sink.total(*this, Metric::kLinkGbps, wire_bytes - unsent);
  sink.total(*this, Metric::kPausedFraction, static_cast<u64>(pause.time_paused(now).count()));
  sink.total(*this, Metric::kPauses, *pfc_pauses);
}

Switch::Switch(const sc_core::sc_module_name& name, FabricState& fabric, u32 node,
               const KernelOptions& options)
    : Domain(name, nullptr, options),
      fabric_(fabric),
      params_(fabric.params.switches),
      node_(node),
      table_(fabric.routing, node),
      balancer_(params_),
      buffer_(params_),
      random_(fabric.seed, label()),
      hash_salt_(random_.next()) {}

platform::EthernetPort& Switch::add_port() {
  return *ports_.emplace_back(std::make_unique<Port>(*this, static_cast<u32>(ports_.size())));
}

Time Switch::run_until(Time horizon) {
  while (!events_.empty() && events_.top().time < horizon) {
    const Event event = events_.top();
    events_.pop();
    now_ = event.time;
    Port& port = *ports_[event.port];
    if (event.kind == Event::Kind::kArrival) {
      arrive(port);
    } else {
      service(port);
    }
  }
  return events_.empty() ? kForever : events_.top().time;
}

void Switch::arrive(Port& port) {
  Port::Incoming item = port.incoming.pop();
  if (!port.incoming.empty()) {
    port.incoming.front().frame.prefetch();
    events_.push({port.incoming.front().due, Event::Kind::kArrival, port.index});
  }
  if (!item.frame) {
    port.log(LogLevel::kInfo, "link {}", item.carrier ? "up" : "down");
    port.has_carrier = item.carrier;
    port.pause.restart(now_);
    for (unsigned priority = 0; priority < wire::kPriorities; ++priority) {
      if (!port.has_carrier) discard(port, priority, dropped_no_carrier_);
    }
  } else if (const auto pause = wire::parse_pfc(item.frame.bytes())) {
    if (*params_.pfc) port.pause.on_peer_frame(*pause, now_, port.link.rate);
  } else {
    return random_event(port.link.loss) ? ++dropped_link_error_
                                        : forward(port, std::move(item.frame));
  }
  service(port);
}

void Switch::forward(Port& ingress, wire::Frame frame) {
  wire::EthernetHeader header{};
  if (ByteView bytes = frame.bytes(); !take(bytes, header)) return ++dropped_no_route_;
  if (wire::is_multicast(header.destination)) return flood(ingress, header.source, frame);

  const std::span<const u32> choices = table_.ports_to(header.destination, now_);
  if (choices.empty()) return ++dropped_no_route_;
  const auto wait_at = [&](u32 port) { return ports_[port]->wait_for(frame); };
  Port& egress = *ports_[choices.size() == 1
                             ? choices.front()
                             : balancer_.choose(choices, wire::flow_hash(frame.bytes(), hash_salt_),
                                                now_, wait_at)];
  if (!egress.has_carrier) return ++dropped_no_carrier_;
  store(ingress, egress, std::move(frame));
}

/// Floods with reverse-path forwarding. A switch forwards only the copy that arrived on the first
/// port of its own route to the sender. Each host thus gets one copy, and no copy loops.
void Switch::flood(Port& ingress, const wire::MacAddress& source, const wire::Frame& frame) {
  if (!fabric_.layout.is_host(ingress.link.across_from(node_))) {
    const std::span<const u32> reverse_path = table_.ports_to(source, now_);
    if (reverse_path.empty()) return ++dropped_no_route_;
    if (reverse_path.front() != ingress.index) return;
  }
  for (const auto& egress : ports_) {
    if (egress.get() != &ingress && egress->has_carrier) store(ingress, *egress, frame);
  }
}

void Switch::store(Port& ingress, Port& egress, wire::Frame frame) {
  const u8 traffic_class = wire::traffic_class_of(frame.bytes());
  const u8 priority = wire::priority_of(traffic_class);
  const u32 bytes = frame.size();
  const bool admitted =
      buffer_.admit(ingress.accounts[priority], bytes, egress.queues.bytes(priority));
  update_pause(ingress, priority);

  EgressQueues::Entry entry{std::move(frame), bytes,
                            ingress.index % (1U << EgressQueues::kPortBits),
                            wire::is_ecn_capable(traffic_class), now_};
  if (admitted) {
    egress.queues.push(priority, std::move(entry), now_);
    service(egress);
  } else {
    report_overflow(egress);
    if (!*params_.pfc) choose_frame_to_drop(egress, priority, std::move(entry));
  }
  egress.queued = egress.queues.bytes();
  if (*egress.queued > *egress.peak_queue_bytes) {
    egress.peak_queue_bytes += *egress.queued - *egress.peak_queue_bytes;
  }
}

/// Decides whether `entry`, which has found no room, is dropped or replaces a queued frame. All
/// simulated ports share one exact clock, so equal senders would always arrive in the same order,
/// and the first would take every slot that comes free. Real ports' clocks drift against each
/// other. To model that, each frame gets a pseudo-random phase that depends on the seed. Among
/// frames that arrived within one frame time, the frame with the latest phase is dropped.
void Switch::choose_frame_to_drop(Port& egress, unsigned priority, EgressQueues::Entry entry) {
  const Ring<EgressQueues::Entry>& queue = egress.queues.entries(priority);
  const u32 bytes = entry.bytes;
  const u32 queued = egress.queues.bytes(priority);
  const Time first_bit = now_ - wire_time_of(entry);
  u64 latest = phase_of(entry);
  std::optional<u32> victim;
  for (u32 i = queue.size(); i-- > 0 && queue[i].arrival > first_bit;) {
    const EgressQueues::Entry& rival = queue[i];
    if (phase_of(rival) > latest && now_ - rival.arrival < wire_time_of(rival) &&
        buffer_.has_room(bytes, queued, rival.bytes)) {
      latest = phase_of(rival);
      victim = i;
    }
  }
  if (!victim) return;
  SharedBuffer::Account& account = ports_[entry.ingress]->accounts[priority];
  const EgressQueues::Entry lost =
      egress.queues.displace(priority, *victim, std::move(entry), now_);
  release({lost.bytes, lost.ingress, priority});
  buffer_.take(account, bytes);
}

Time Switch::wire_time_of(const EgressQueues::Entry& entry) const {
  return ports_[entry.ingress]->link.rate.time_for(wire::bytes_on_wire(entry.bytes));
}

/// The phase is a hash and not a random draw, so that a frame has the same phase in every
/// comparison.
u64 Switch::phase_of(const EgressQueues::Entry& entry) const {
  return Random::mix(Random::mix(hash_salt_ + entry.ingress) +
                     static_cast<u64>(entry.arrival.count()));
}

void Switch::report_overflow(const Port& egress) {
  ++dropped_overflow_;
  log(LogLevel::kDebug, "no buffer; a frame for {} is lost", egress.label());
  if (!*params_.pfc || *dropped_overflow_ != 1) return;
  if (buffer_.reserved() > *params_.buffer) {
    log(LogLevel::kWarning,
        "frames are lost although PFC is on: the links need {} bytes of headroom, which is more "
        "than fabric.switch.buffer",
        buffer_.reserved());
  } else {
    log(LogLevel::kWarning,
        "frames are lost although PFC is on: more came after a pause than there is headroom for; "
        "see fabric.switch.headroom and fabric.switch.lossless_priorities");
  }
}

void Switch::service_free_wire(Port& port) {
  if (port.sending.bytes != 0) release(std::exchange(port.sending, {}));
  if (!port.has_carrier) return;
  const Time watchdog_due = *params_.watchdog != Time{} ? run_watchdog(port) : kForever;

  if (port.pause.frame_due() <= now_) {
    if (port.pause.congested() != 0) ++port.pfc_pauses;
    const wire::Frame pfc =
        port.pause.take_frame(switch_mac(node_, port.index), now_, port.link.rate);
    return transmit(port, pfc, pfc.size());
  }
  const transport::Priorities waiting = port.queues.occupied();
  if (const auto ready = static_cast<u8>(waiting & ~port.pause.paused(now_)); ready != 0) {
    return send_next(port, port.arbiter.pick(ready));
  }
  const Time next = std::min({port.pause.frame_due(), watchdog_due,
                              waiting != 0 ? port.pause.next_expiry(now_) : kForever});
  if (next != kForever && std::exchange(port.timer, next) != next) {
    events_.push({next, Event::Kind::kService, port.index});
  }
}

void Switch::send_next(Port& port, unsigned priority) {
  EgressQueues::Entry entry = port.queues.pop(priority, now_);
  port.sending = {entry.bytes, entry.ingress, priority};
  port.queued = port.queues.bytes();
  ++port.frames;
  // Marking at departure reports the queue's present depth, and not its depth when the frame
  // arrived.
  if (entry.ecn_capable && should_mark(port, port.queues.bytes(priority))) {
    entry.frame = wire::marked_congested(entry.frame);
    ++port.ecn_marks;
  }
  if (params_.stamps_telemetry) stamp(port, entry.frame, port.queues.bytes(priority));
  transmit(port, std::move(entry.frame), entry.bytes);
}

void Switch::stamp(Port& port, wire::Frame& frame, u32 left_behind) {
  const wire::Hop hop(now_, port.wire_bytes, left_behind, port.link.rate);
  if (wire::stamp_telemetry(frame, hop, node_ << 16 | port.index) != wire::Stamping::kNoSlot)
    return;
  if (*unstamped_ == 0) {
    log(LogLevel::kWarning, "a packet has no slot left; see nic.congestion.telemetry_slots");
  }
  ++unstamped_;
}

void Switch::transmit(Port& port, wire::Frame frame, u32 frame_bytes) {
  const u32 bytes = wire::bytes_on_wire(frame_bytes);
  port.wire_bytes += bytes;
  port.wire_free = now_ + port.link.rate.time_for(bytes);
  events_.push({port.wire_free, Event::Kind::kService, port.index});
  // Link errors are applied here only towards a host, because a switch at the far end applies them
  // on arrival. PFC frames are exempt.
  if (port.link.loss > 0 && port.sending.bytes != 0 &&
      fabric_.layout.is_host(port.link.across_from(node_)) && random_event(port.link.loss)) {
    return ++dropped_link_error_;
  }
  port.cable->carry(std::move(frame), port.wire_free);
}

Time Switch::run_watchdog(Port& port) {
  Time next = kForever;
  const auto held = static_cast<u8>(port.queues.occupied() & port.pause.paused(now_));
  for (unsigned priority = 0; held != 0 && priority < wire::kPriorities; ++priority) {
    if ((held & bit_of(priority)) == 0) continue;
    const Time due = port.queues.stalled_since(priority) + *params_.watchdog;
    if (due > now_) {
      next = std::min(next, due);
      continue;
    }
    port.log(LogLevel::kInfo, "the watchdog empties the queue of priority {}", priority);
    ++port.watchdog_trips;
    discard(port, priority, dropped_watchdog_);
  }
  return next;
}

void Switch::discard(Port& port, unsigned priority, Counter& reason) {
  while (port.queues.bytes(priority) != 0) {
    const EgressQueues::Entry entry = port.queues.pop(priority, now_);
    release({entry.bytes, entry.ingress, priority});
    ++reason;
  }
  port.queued = port.queues.bytes();
}

void Switch::release(const Port::Sending& held) {
  Port& ingress = *ports_[held.ingress];
  buffer_.release(ingress.accounts[held.priority], held.bytes);
  update_pause(ingress, held.priority);
}

void Switch::update_pause(Port& port, unsigned priority) {
  const bool announced = (port.pause.congested() & bit_of(priority)) != 0;
  if (announced == port.accounts[priority].paused) return;
  port.pause.set_congested(port.pause.congested() ^ bit_of(priority));
  events_.push({now_, Event::Kind::kService, port.index});
}

bool Switch::should_mark(const Port& port, u32 left_behind) {
  if (left_behind <= port.marking.kmin) return false;
  return left_behind > port.marking.kmax ||
         random_event(*params_.ecn.pmax * (left_behind - port.marking.kmin) /
                      (port.marking.kmax - port.marking.kmin));
}

bool Switch::random_event(double chance) { return chance > 0 && random_.fraction() < chance; }

}  // namespace qedsim::sim
