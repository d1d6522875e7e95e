#pragma once

#include <set>

#include "model/transport/tcp/tcp_connection.h"
#include "sim/drivers/cm/resolver.h"
#include "sim/drivers/sockets/params.h"
#include "sim/drivers/sockets/socket.h"

namespace qedsim::sockets {

/// The state behind a Socket. The stack keeps it until the TCP connection has closed.
struct Endpoint {
  Stack& stack;
  Options options;
  u16 port = 0;
  Address peer{};
  std::optional<transport::TcpConnection> tcp;
  /// Set if the user has closed the socket, or if address resolution failed.
  std::optional<Status> ending;
  /// The listener's queue, from the SYN's arrival until the handshake succeeds or fails.
  std::shared_ptr<ListenQueue> awaited_by;
  Time timer = kForever;
  platform::WaitQueue changed;
  std::function<void()> notice;
};

/// The state behind a Listener.
struct ListenQueue {
  Stack& stack;
  Options options;
  u16 port;
  u32 backlog;
  bool is_open = true;
  /// The peers whose SYN has arrived and whose handshake has not ended.
  std::set<Address> handshakes;
  std::deque<std::shared_ptr<Endpoint>> ready;
  platform::WaitQueue changed;
};

/// The host's software TCP stack on one NIC port, over LL2 (the NIC's queues of raw Ethernet
/// frames). Users reach it through socket.h. It does not use the NIC until it is started.
class Stack final : public Component {
 public:
  Stack(Component* nic, verbs::Device& device, cm::Resolver& resolver, const SocketParams& params)
      : Component(nic, "sockets"), device_(device), resolver_(resolver), params_(params) {}

  /// Starts the stack, which then answers ARP and resets unknown connections. The call may block,
  /// and may be repeated.
  void start();

  [[nodiscard]] Time local_time() const override { return cpu().now(); }
  [[nodiscard]] platform::Cpu& cpu() const { return device_.cpu(); }
  [[nodiscard]] const transport::TcpCounters& tcp_counters() const { return tcp_counters_; }
  /// Returns the number of listeners and connections, including those in TIME-WAIT.
  [[nodiscard]] std::size_t remembered() const { return listeners_.size() + connections_.size(); }

 private:
  friend class Listener;
  friend class Socket;

  /// A local port and the peer.
  using Key = std::pair<u16, Address>;

  /// The ephemeral ports lie below the connection manager's, because iWARP uses those as TCP ports.
  static constexpr u16 kFirstFreePort = 16384;
  static constexpr u16 kFreePorts = 16384;

  u16 free_port(const Address& peer);
  void listen(const std::shared_ptr<ListenQueue>& queue);
  void stop_listening(ListenQueue& queue);
  void connect(const std::shared_ptr<Endpoint>& endpoint);
  /// Runs after any change to an endpoint. It sends pending segments, sets the timer, and wakes
  /// waiting threads.
  void serve(const std::shared_ptr<Endpoint>& endpoint);

  [[nodiscard]] transport::TcpSettings settings_for(const Options& options) const;
  void on_frame(ByteView frame);
  void run();
  void receive(const wire::Frame& frame);
  void receive_stray(const wire::TcpPath& back, const wire::TcpSegment& segment);
  void end_handshake(const std::shared_ptr<Endpoint>& endpoint);
  void set_timer(Endpoint& endpoint, Time deadline);

  verbs::Device& device_;
  cm::Resolver& resolver_;
  const SocketParams& params_;
  verbs::FramePort* port_ = nullptr;
  u32 ports_tried_ = 0;

  std::map<u16, std::shared_ptr<ListenQueue>> listeners_;
  std::map<Key, std::shared_ptr<Endpoint>> connections_;
  /// A timer may fire early, because it is not moved when a deadline becomes later.
  std::set<std::pair<Time, Key>> timers_;
  std::deque<wire::Frame> arrivals_;
  platform::WaitQueue work_;

  transport::TcpCounters tcp_counters_{this};
  Counter malformed_{this, "malformed", "TCP segments with a bad header or checksum"};
  Counter backlog_drops_{this, "backlog_drops", "SYNs that found the listener's backlog full"};
};

}  // namespace qedsim::sockets
