#include "sim/drivers/cm/neighbours.h"

namespace qedsim::cm {

void Neighbours::search(const wire::Gid& ip, Time now) {
  if (ip == own_ip_like(ip)) {
    outputs_.emplace_back(Resolution{ip, settings_.mac});
  } else if (const auto entry = known_.find(ip); entry != known_.end()) {
    outputs_.emplace_back(Resolution{ip, entry->second});
  } else if (!own_ip_like(ip)) {
    outputs_.emplace_back(Resolution{ip});
  } else if (searches_.emplace(ip, Search{now + settings_.timeout, settings_.retries}).second) {
    send_request(ip);
  }
}

void Neighbours::receive(const wire::NeighbourMessage& message) {
  const std::optional<wire::Gid> own = own_ip_like(message.ip);
  if (wire::is_multicast(message.mac) || message.ip == own) return;
  const bool asks_for_us = !message.is_answer && message.other_ip == own;
  if (asks_for_us) {
    ++answers_;
    outputs_.emplace_back(
        wire::NeighbourMessage{true, *own, settings_.mac, message.ip, message.mac});
  }
  // Learn from a broadcast only if the entry is likely to be used (RFC 826).
  const bool was_requested = searches_.erase(message.ip) != 0;
  if (was_requested || known_.contains(message.ip) || (asks_for_us && !message.is_probe())) {
    known_[message.ip] = message.mac;
  }
  if (was_requested) outputs_.emplace_back(Resolution{message.ip, message.mac});
}

void Neighbours::expire(Time now) {
  for (auto next = searches_.begin(); next != searches_.end();) {
    const auto current = next++;
    auto& [ip, search] = *current;
    if (search.deadline > now) continue;
    if (search.retries_left == 0) {
      outputs_.emplace_back(Resolution{ip});
      searches_.erase(current);
    } else {
      search = {now + settings_.timeout, search.retries_left - 1};
      send_request(ip);
    }
  }
}

Time Neighbours::next_deadline() const {
  Time next = kForever;
  for (const auto& [ip, search] : searches_) next = std::min(next, search.deadline);
  return next;
}

std::optional<Neighbours::Output> Neighbours::take_output() {
  if (outputs_.empty()) return std::nullopt;
  const Output output = outputs_.front();
  outputs_.pop_front();
  return output;
}

std::optional<wire::Gid> Neighbours::own_ip_like(const wire::Gid& other) const {
  return wire::is_ipv4(other) == wire::is_ipv4(settings_.ip) ? settings_.ip : settings_.second_ip;
}

void Neighbours::send_request(const wire::Gid& ip) {
  ++questions_;
  outputs_.emplace_back(wire::NeighbourMessage{false, *own_ip_like(ip), settings_.mac, ip});
}

}  // namespace qedsim::cm
