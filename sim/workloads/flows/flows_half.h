#pragma once

#include "sim/workloads/flows/flows_spec.h"
#include "sim/workloads/flows/trigger_board.h"
#include "sim/workloads/flows/trigger_relay.h"
#include "sim/workloads/halves/connector.h"
#include "sim/workloads/halves/endpoint.h"

namespace qedsim::sim {

/// One host of the `flows` workload, which sends some flows and receives others. All QPs are
/// connected beforehand, so a flow's time is that of its data alone.
///
/// A flow is written in pieces. Each pool of QPs has slots of its own at its target, and the source
/// chooses among them. When a piece has completed, the source tells the target out of band, and
/// the target checks it before the slot's next piece can arrive.
class FlowsHalf final : public Half {
 public:
  FlowsHalf(const FlowsSpec& spec, const Site& site);

  void set_up() override;
  void tear_down() override;
  void wind_down() override;
  void close_files() override {}

 private:
  struct Pool;

  struct Piece {
    u64 number;
    u32 length;
    u32 source_slot;
    u32 target_slot;  ///< Among those of the pool.
  };

  /// A QP that this host sends on.
  struct Sender {
    Pool* pool;
    u32 position;  ///< Among the half's connections.
    u32 number;    ///< Within its pool.
    verbs::QueuePair* qp = nullptr;
    StageClock clock;
    std::string failure;

    // Of the flow that it carries.
    FlowResult* flow = nullptr;
    u64 pieces_posted = 0;
    Ring<Piece> in_flight;
    FabricLayout::Packets wire_bytes;  ///< Of the pieces that have completed.
  };

  struct Pool {
    const FlowsSpec::Pool* plan;
    Ring<Sender*> idle;
    Ring<FlowResult*> waiting;
    FreeList target_slots;
  };

  void open();
  void transfer() override;

  void send_flows();
  void drop_flows_not_started();
  [[nodiscard]] FlowResult& row_of(u32 flow) {
    return *std::ranges::lower_bound(result_.flows, flow, {}, &FlowResult::index);
  }
  [[nodiscard]] Time arrival_of(const FlowResult& flow) const {
    return origin_ + spec_.arrivals()[flow.index].time;
  }
  /// Starts or queues the flows that have arrived. Returns when the next one does, if any will.
  std::optional<Time> admit_arrivals();
  void admit_triggered_flows();
  void admit(FlowResult& flow, Time arrival);
  void start_waiting_flows(Pool& pool);
  void advance(Sender& sender);
  void post_piece(Sender& sender);
  void on_completion(Sender& sender, const verbs::Completion& completion);
  void count_piece(Sender& sender, const Piece& piece, StageTimes stages);

  void check_piece(const WriteCompleted& write);

  const FlowsSpec& spec_;
  const FlowsSpec::HostShare& share_;
  /// They come first among the half's connections.
  std::vector<Sender> senders_;
  std::map<u32, Pool> pools_;
  FreeList source_slots_;
  TriggerBoard board_;
  TriggerRelay relay_{spec_, *this};

  std::optional<Endpoint> endpoint_;
  Connector connector_;
  bool is_connected_ = false;

  /// The time from which arrivals count.
  Time origin_{};
  /// Flows that would arrive from then on are left out of the result.
  Time wound_down_at_ = kForever;
  /// The result has a row for each flow that this host sends, in the order of arrival. This is the
  /// first whose time has not come.
  std::size_t next_row_ = 0;
  /// The flows that have arrived and have not ended.
  std::size_t open_flows_ = 0;
};

}  // namespace qedsim::sim
