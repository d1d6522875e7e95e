#pragma once

#include <deque>

#include "sim/drivers/cm/id.h"
#include "sim/drivers/verbs/memory_region.h"
#include "sim/drivers/verbs/queue_pair.h"
#include "sim/workloads/flows/flows_spec.h"
#include "sim/workloads/thread_group.h"

namespace qedsim::sim {

/// All QPs are connected beforehand, so a flow's time is that of its data alone. Each sender has
/// one thread, which also compares what has reached the receiver's memory, in no simulated time.
class FlowsWorkload final : public Workload {
 public:
  FlowsWorkload(const FlowsSpec& spec, const Site& site);

  void set_up() override;
  void run() override;
  void tear_down() override;
  void wind_down() override;
  void close_files() override {}
  [[nodiscard]] const WorkloadResult& result() const override { return result_; }

 private:
  struct Connection;

  struct Endpoint {
    Host* host = nullptr;
    /// Those that it sends on come first, so that flows near in time get different limiters.
    std::vector<Connection*> connections;
    u32 slots = 0;
    std::vector<u32> free_slots;
    Ring<u32> arrived;   ///< Flows that its thread has not seen yet.
    u64 unfinished = 0;  ///< Flows that it has seen.

    // In the order of their making, so that they are destroyed in the right one.
    std::optional<verbs::UserContext> user;
    std::optional<verbs::ProtectionDomain> domain;
    std::unique_ptr<platform::DmaMemory> memory;
    std::optional<verbs::MemoryRegion> region;
    std::optional<verbs::CompletionQueue> cq;
    std::deque<verbs::QueuePair> qps;
    std::optional<cm::EventChannel> channel;  ///< This and the next two are for iWARP.
    std::optional<cm::Id> listener;
    std::vector<std::unique_ptr<cm::Id>> ids;
  };

  struct Piece {
    u64 number;
    u32 length;
    u32 source_slot;
    u32 target_slot;
  };

  struct Connection {
    u32 index;
    u32 pool;
    u32 number;  ///< Within its pool.
    Endpoint* source;
    Endpoint* target;
    verbs::QueuePair* source_qp = nullptr;
    verbs::QueuePair* target_qp = nullptr;
    StageClock clock;
    std::string failure;

    // Of the flow that it carries.
    u32 flow = 0;
    u64 pieces_posted = 0;
    Ring<Piece> in_flight;
  };

  struct Pool {
    u32 size = 0;
    Ring<Connection*> idle;
    Ring<u32> waiting;
  };

  void on_each_endpoint(void (FlowsWorkload::*phase)(Endpoint&));
  void open(Endpoint& endpoint);
  void connect(Endpoint& endpoint);
  void drive(Endpoint& endpoint);
  void close(Endpoint& endpoint);

  [[nodiscard]] verbs::ConnectOptions options_for(const Connection& connection) const;

  // flows_mpa.cpp
  static void listen(Endpoint& endpoint);
  void connect_by_mpa(Endpoint& endpoint);
  void fail_set_up(std::string_view status);

  void announce_arrivals();
  void start_waiting_flows(Pool& pool);
  void post_pieces(Connection& connection);
  void on_completion(Connection& connection, const verbs::Completion& completion);
  void record_completion(u32 flow, StageTimes last_piece);
  void advance(Connection& connection);
  void fail(u32 flow, std::string_view status);

  [[nodiscard]] u64 pieces_of(u32 flow) const;
  [[nodiscard]] hsi::Sge slice(const Endpoint& endpoint, u32 slot, u32 length) const;
  [[nodiscard]] ByteSpan buffer(const Endpoint& endpoint, u32 slot, u32 length) const;

  const FlowsSpec& spec_;
  Site site_;
  WorkloadResult result_;
  std::map<u32, Endpoint> endpoints_;  ///< By host.
  std::deque<Connection> connections_;
  std::vector<Pool> pools_;

  ThreadGroup threads_;
  platform::WaitQueue wound_down_;
  std::size_t announced_ = 0;
  bool all_announced_ = false;
  bool winding_down_ = false;
  std::string first_failure_;
};

}  // namespace qedsim::sim
