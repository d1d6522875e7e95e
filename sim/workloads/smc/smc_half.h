#pragma once

#include <deque>

#include "sim/drivers/smc/socket.h"
#include "sim/workloads/halves/transfer_half.h"
#include "sim/workloads/smc/smc_spec.h"
#include "sim/workloads/thread_group.h"

namespace qedsim::sim {

/// What the clients and the servers of the `smc` workload have in common.
///
/// Connections that are open at the same time are in different lanes. A lane has a port of its own,
/// and a thread at each end. Both take its connections in the same order, so the server knows which
/// bytes to expect, although a stream holds nothing but payload. A failure ends the lane.
class SmcHalf : public TransferHalf {
 public:
  void tear_down() final;

 protected:
  struct Lane {
    std::vector<Flow*> flows;
    sockets::Address address;               ///< The server's.
    std::optional<smc::Listener> listener;  ///< Only at the server.
    std::optional<smc::Socket> socket;
    std::vector<u8> message;
    /// At the server: when the client began each write that has not been read whole.
    Ring<Time> write_times;
    bool has_failed = false;
  };

  SmcHalf(const SmcSpec& spec, const Site& site);

  /// Runs the lane's connections, one after the other.
  virtual void run_lane(Lane& lane) = 0;

  Lane& lane_of(const Flow& flow);
  [[nodiscard]] bool is_pingpong() const { return *spec_.pattern == SmcSpec::Pattern::kPingpong; }

  /// Counts a message that has reached its destination, and then calls `store`.
  void deliver(Flow& flow, u64 message, ByteView bytes);
  /// Appends the bytes to the sink, and then calls `compare`.
  void store(Flow& flow, u64 message, ByteView bytes);
  /// The bytes may be the first part of the message.
  void compare(Flow& flow, u64 message, ByteView bytes);

  /// Looks at whether the lane's new socket has stayed on TCP. Returns false if that fails the
  /// flow.
  bool accept_fallback(Flow& flow);
  /// Closes the lane's socket, whose last call has returned `status`.
  void close(Flow& flow, smc::Status status);
  void fail_lane(Flow& flow, std::string_view status, std::string_view detail);
  void fail_on_length(Flow& flow, std::string detail);

  const SmcSpec& spec_;
  std::shared_ptr<smc::Node> node_;
  std::deque<Lane> lanes_;
  ThreadGroup threads_{cpu_};

 private:
  void transfer() final;
  void on_peer_failure(Flow& flow) final;
  static void abort(Lane& lane);

  /// The client reports how a flow went. The server does so only if its client is a live peer.
  [[nodiscard]] bool reports(const Flow& flow) const { return is_source() || !flow.peer; }
  void record(const SocketHistory& seen);

  std::vector<SocketHistory> histories_;  ///< By the flow's position.
};

}  // namespace qedsim::sim
