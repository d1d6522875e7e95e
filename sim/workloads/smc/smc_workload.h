#pragma once

#include <deque>

#include "sim/drivers/smc/socket.h"
#include "sim/workloads/smc/smc_spec.h"
#include "sim/workloads/thread_group.h"

namespace qedsim::sim {

/// Connections that are open at once lie in different lanes. A lane is a client thread and a server
/// thread with a port of its own, which take its connections in the same order. So the server knows
/// which bytes to expect, though the stream holds nothing but payload.
///
/// The two share only the bookkeeping: times for the latency, and that a failure ends the lane. If
/// one is a live peer, its thread is left out and the other keeps the books.
class SmcWorkload final : public Workload {
 public:
  SmcWorkload(const SmcSpec& spec, const Site& site);

  void set_up() override;
  void run() override;
  void tear_down() override;
  void wind_down() override;
  void close_files() override;
  [[nodiscard]] const WorkloadResult& result() const override { return result_; }

 private:
  /// A lane's client or its server.
  struct Side {
    smc::Node* node;  ///< Null for a live peer.
    std::optional<smc::Socket> socket;
    std::vector<u8> message;
  };

  struct Lane {
    std::vector<u64> flows;
    sockets::Address address;
    Side client;
    Side server;
    std::optional<smc::Listener> listener;
    /// Of the writes that the server has yet to read whole.
    std::deque<Time> write_times;
    bool has_failed = false;
  };

  struct Flow {
    std::optional<SinkFile> sink;
    u32 failovers = 0;
    bool has_fallen_back = false;
  };

  smc::Node* node_of(u32 host);
  void open(Lane& lane);

  void run_client(Lane& lane);
  bool connect(Lane& lane, u64 flow);
  smc::Status send_stream(Lane& lane, u64 flow);
  smc::Status send_message(Lane& lane, u64 flow, u64 message);

  void run_server(Lane& lane);
  smc::Status receive_stream(Lane& lane, u64 flow);

  void deliver(Lane& lane, u64 flow, u64 message, ByteView bytes);
  void keep(Lane& lane, u64 flow, u64 message, ByteView bytes);
  void compare(Lane& lane, u64 flow, u64 message, ByteView bytes);
  /// False if that has failed the flow.
  bool note_fallback(Lane& lane, u64 flow, const smc::Socket& socket);
  void close(Lane& lane, u64 flow, Side& side, smc::Status status);
  void fail_on_length(Lane& lane, u64 flow, std::string detail);
  void fail(Lane& lane, u64 flow, std::string_view status, std::string_view detail);
  [[nodiscard]] bool is_pingpong() const { return *spec_.pattern == SmcSpec::Pattern::kPingpong; }

  const SmcSpec& spec_;
  Site site_;
  WorkloadResult result_;
  std::map<u32, std::shared_ptr<smc::Node>> nodes_;  ///< By host.
  std::vector<Flow> flows_;
  std::deque<Lane> lanes_;
  ThreadGroup threads_{site_.cpu};
  std::string first_failure_;
  bool winding_down_ = false;
};

}  // namespace qedsim::sim
