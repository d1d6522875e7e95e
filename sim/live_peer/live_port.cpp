#include "sim/live_peer/live_port.h"

#include "hal/wire/net/traffic.h"

namespace qedsim::sim {
namespace {

/// Once this many frames wait for the cable, the port stops reading from the socket.
constexpr u32 kMaxDepartures = 1024;

}  // namespace

LivePort::LivePort(const sc_core::sc_module_name& name, Component* host,
                   const wire::MacAddress& address, u32 ethernet_mtu, const KernelOptions& options)
    : Domain(name, host, options), address_(address), ethernet_mtu_(ethernet_mtu) {
  add_inbound_delay(Time{1});  // The peer may send at any time, so this domain cannot run ahead.
}

void LivePort::plug(platform::Cable& outgoing) {
  cable_ = &outgoing;
  add_inbound_delay(outgoing.delay());
}

void LivePort::receive(wire::Frame frame, Time arrival) {
  arrivals_.push({arrival, std::move(frame)});
  expect(arrival);
}

pollfd LivePort::poll_entry() const {
  return socket_ ? socket_->poll_entry(has_room()) : pollfd{.fd = -1};
}

bool LivePort::has_room() const { return departures_.size() < kMaxDepartures; }

void LivePort::exchange() {
  if (!socket_) return;
  socket_->flush();
  if (!has_room()) return;
  for (wire::Frame& frame : socket_->receive()) take_from_peer(std::move(frame));
  expect(next_departure(agenda::now()));
  if (socket_->close_reason().empty()) return;
  log(LogLevel::kWarning, "the live peer is gone: {}", socket_->close_reason());
  socket_.reset();
}

void LivePort::take_from_peer(wire::Frame frame) {
  const auto link = wire::parse_link_layer(frame.bytes());
  if (!link || link->payload.size() > ethernet_mtu_) {
    log(*dropped_length_ == 0 ? LogLevel::kWarning : LogLevel::kDebug,
        "a frame of {} bytes is dropped; fabric.link.mtu is {}", frame.size(), ethernet_mtu_);
    return ++dropped_length_;
  }
  if (link->header.source != address_ && !std::exchange(has_warned_of_address_, true)) {
    log(LogLevel::kWarning, "a frame comes from {}, but switches know this host by its mac, {}",
        wire::to_string(link->header.source), wire::to_string(address_));
  }
  frame.pad_to(wire::kMinFrameBytes);
  departures_.push(std::move(frame));
}

Time LivePort::run_until(Time horizon) {
  const Time now = agenda::now();
  while (!arrivals_.empty() && arrivals_.front().time < horizon) {
    pass_to_peer(arrivals_.pop().frame, now);
  }
  if (next_departure(now) < horizon) depart(now);
  return std::min(next_departure(now), arrivals_.empty() ? kForever : arrivals_.front().time);
}

void LivePort::pass_to_peer(const wire::Frame& frame, Time now) {
  if (tap_ != nullptr) tap_->received(frame, now);
  if (const auto times = wire::parse_pfc(frame.bytes())) {
    return pause_.on_peer_frame(*times, now, cable_->rate());
  }
  ++(socket_ && socket_->send(frame.bytes()) ? frames_received_ : dropped_unread_);
}

/// The socket is a single queue, so a frame that PFC has paused also blocks other priorities.
Time LivePort::next_departure(Time now) const {
  if (departures_.empty()) return kForever;
  const u8 priority = wire::priority_of(wire::traffic_class_of(departures_.front().bytes()));
  const bool is_paused = (pause_.paused(now) & transport::bit_of(priority)) != 0;
  return std::max(wire_free_, is_paused ? pause_.next_expiry(now) : now);
}

void LivePort::depart(Time now) {
  wire::Frame frame = departures_.pop();
  if (tap_ != nullptr) tap_->sent(frame, now);
  ++frames_sent_;
  wire_free_ = now + cable_->rate().time_for(wire::bytes_on_wire(frame.size()));
  cable_->carry(std::move(frame), wire_free_);
}

}  // namespace qedsim::sim
