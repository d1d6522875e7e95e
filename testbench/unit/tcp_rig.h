// Two TCP connections, and a network between them that a test can tamper with.
#pragma once

#include <functional>

#include "hal/base/random.h"
#include "model/transport/tcp/tcp_connection.h"

namespace qedsim::transport {

inline wire::TcpSegment segment_in(const wire::Frame& frame) {
  const auto link = wire::parse_link_layer(frame.bytes());
  return wire::parse_tcp(wire::parse_network_layer(link.value()).value().payload).value();
}

class TcpPair {
 public:
  static constexpr Time kDelay = 5us;

  struct End {
    /// With timestamps, a full segment has 1000 bytes.
    TcpSettings settings{.mss = 1012, .ack_delay = 100us, .initial_rto = 10ms, .min_rto = 1ms};
    u32 initial_sequence = 0;
    bool reads = true;
    Component owner{nullptr, "end"};
    TcpCounters counters{&owner};
    std::optional<TcpConnection> tcp;
    std::vector<u8> written;
    std::vector<u8> received;
    /// Every frame, with the time at which it was sent.
    std::vector<std::pair<Time, wire::Frame>> sent;

    TcpConnection* operator->() { return &tcp.value(); }
    /// The payload lengths of the segments that have any.
    [[nodiscard]] std::vector<std::size_t> lengths() const {
      std::vector<std::size_t> all;
      for (const auto& [time, frame] : sent) {
        if (const auto length = segment_in(frame).payload.size()) all.push_back(length);
      }
      return all;
    }
  };

  /// `b` makes its connection when a SYN comes.
  void open() { a.tcp.emplace(a.settings, path, a.initial_sequence, a.counters); }
  void establish() {
    open();
    run(4 * kDelay);
    a.sent.clear();
    b.sent.clear();
  }

  void write(End& end, std::size_t size) {
    Buffer bytes(size);
    for (u8& byte : bytes.bytes()) byte = static_cast<u8>(random.next());
    end.written.insert(end.written.end(), bytes.bytes().begin(), bytes.bytes().end());
    end->write(Slice::of(bytes), now);
  }

  void run(Time duration) {
    const Time end = now + duration;
    for (Time next = step(); next <= end; next = step()) now = next;
    now = end;
  }

  /// Hands `to` a segment as if its peer had sent it.
  void forge(End& to, const wire::TcpSegment& segment) {
    deliver(to, wire::build_tcp(&to == &b ? path : path.reversed(), segment));
  }

  End a;
  End b;
  wire::TcpPath path{.source = wire::gid_of({10, 0, 0, 1}),
                     .destination = wire::gid_of({10, 0, 0, 2}),
                     .source_port = 40000,
                     .destination_port = 7};
  Time now{};
  Random random{1, "tcp"};
  /// Gives the delay of each copy of a segment that arrives.
  std::function<std::vector<Time>(const End& from, const wire::TcpSegment&)> network;

 private:
  void deliver(End& to, const wire::Frame& frame) {
    const wire::TcpSegment segment = segment_in(frame);
    if (to.tcp) {
      to->receive(segment, frame, now);
    } else if (segment.type() == wire::TcpType::kTcpSyn) {
      to.tcp.emplace(to.settings, path.reversed(), to.initial_sequence, to.counters, segment, now);
    }
  }

  /// Returns its next deadline.
  Time serve(End& end, End& peer) {
    if (!end.tcp) return kForever;
    end->expire(now);
    while (end.reads && end->readable() != 0) {
      const Slice slice = end->read();
      end.received.insert(end.received.end(), slice.bytes().begin(), slice.bytes().end());
    }
    while (end->has_output()) {
      const wire::Frame frame = end.sent.emplace_back(now, end->take_output(now)).second;
      for (const Time delay : network ? network(end, segment_in(frame)) : std::vector{kDelay}) {
        travelling_.emplace(now + delay, std::pair(&peer, frame));
      }
    }
    return end->next_deadline();
  }

  /// Delivers at most one frame, and returns when there is more to do.
  Time step() {
    if (!travelling_.empty() && travelling_.begin()->first <= now) {
      const auto [to, frame] = travelling_.extract(travelling_.begin()).mapped();
      deliver(*to, frame);
    }
    const Time first = serve(a, b);
    const Time next = std::min(first, serve(b, a));
    return travelling_.empty() ? next : std::min(next, travelling_.begin()->first);
  }

  std::multimap<Time, std::pair<End*, wire::Frame>> travelling_;
};

}  // namespace qedsim::transport
