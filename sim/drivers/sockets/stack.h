#pragma once

#include <set>

#include "model/transport/tcp_connection.h"
#include "sim/drivers/cm/resolver.h"
#include "sim/drivers/sockets/params.h"
#include "sim/drivers/sockets/socket.h"

namespace qedsim::sockets {

/// What a Socket is a handle to. The stack keeps it for as long as its connection needs.
struct Endpoint {
  Stack& stack;
  Options options;
  u16 port = 0;
  Address peer{};
  std::optional<transport::TcpConnection> tcp;
  /// Set if the user has closed it, or no peer was found.
  std::optional<Status> ending;
  /// Set from a SYN's arrival until the handshake has ended, one way or the other.
  std::shared_ptr<ListenQueue> awaited_by;
  Time timer = kForever;
  platform::WaitQueue changed;
  std::function<void()> notice;
};

/// What a Listener is a handle to.
struct ListenQueue {
  Stack& stack;
  Options options;
  u16 port;
  u32 backlog;
  bool is_open = true;
  /// The peers whose SYN has come, until their handshake ends.
  std::set<Address> handshakes;
  std::deque<std::shared_ptr<Endpoint>> ready;
  platform::WaitQueue changed;
};

/// A host's own TCP on one port of a NIC, over LL2. Users reach it through socket.h. It leaves the
/// NIC alone until it is started.
class Stack final : public Component {
 public:
  Stack(Component* nic, verbs::Device& device, cm::Resolver& resolver, const SocketParams& params)
      : Component(nic, "sockets"), device_(device), resolver_(resolver), params_(params) {}

  /// From then on it answers ARP, and resets connections that it does not know. It may block, and
  /// may be called again.
  void start();

  [[nodiscard]] Time local_time() const override { return cpu().now(); }
  [[nodiscard]] platform::Cpu& cpu() const { return device_.cpu(); }
  [[nodiscard]] const transport::TcpCounters& tcp_counters() const { return tcp_counters_; }
  /// Listeners and connections, also those in TIME-WAIT.
  [[nodiscard]] std::size_t remembered() const { return listeners_.size() + connections_.size(); }

 private:
  friend class Listener;
  friend class Socket;

  /// A local port and the peer.
  using Key = std::pair<u16, Address>;

  /// These lie below the connection manager's, which iWARP uses for TCP too.
  static constexpr u16 kFirstFreePort = 16384;
  static constexpr u16 kFreePorts = 16384;

  u16 free_port(const Address& peer);
  void listen(const std::shared_ptr<ListenQueue>& queue);
  void stop_listening(ListenQueue& queue);
  void connect(const std::shared_ptr<Endpoint>& endpoint);
  /// Follows up any change to an endpoint: sends, sets its timer, and wakes its users.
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
  /// A timer may be early: it is not moved when a deadline merely recedes.
  std::set<std::pair<Time, Key>> timers_;
  std::deque<wire::Frame> arrivals_;
  platform::WaitQueue work_;

  transport::TcpCounters tcp_counters_{this};
  Counter malformed_{this, "malformed", "TCP segments with a bad header or checksum"};
  Counter backlog_drops_{this, "backlog_drops", "SYNs that found the listener's backlog full"};
};

}  // namespace qedsim::sockets
