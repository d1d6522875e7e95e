#pragma once

#include "sim/workloads/collective/collective_spec.h"
#include "sim/workloads/collective/pipe.h"
#include "sim/workloads/collective/rank.h"
#include "sim/workloads/halves/connector.h"

namespace qedsim::sim {

/// One rank of a collective: it carries each of its `Rank`'s streams on a `Pipe`. Once it is
/// connected, it hears nothing out of band unless another rank fails.
class CollectiveHalf final : public Half {
 public:
  CollectiveHalf(const CollectiveSpec& spec, const Site& site);

  void set_up() override;
  void tear_down() override;
  void wind_down() override;
  void close_files() override {}

 private:
  /// A stream of the rank. Its index is also its position at the connector, and its requests' id.
  struct Lane {
    collective::Pipe::Terms terms;
    FlowResult* flow = nullptr;  ///< Null unless it is outgoing.
    std::optional<collective::Pipe> pipe;
    u64 delivered = 0;
    bool is_broken = false;

    [[nodiscard]] bool is_busy() const { return !is_broken && pipe->is_busy(); }
  };

  void open();
  void transfer() override;
  void fail_all(std::string_view status) override;

  /// Returns false if it has been cut short.
  bool run_collective();
  /// Gives each lane in turn one message to move, until none can.
  void move_messages();
  bool move_message(u32 index);
  void await_completions();
  void complete(Lane& lane, const verbs::Completion& completion);
  void note_mismatches();

  void interrupt_wait();
  [[nodiscard]] bool must_stop() const { return is_winding_down_ || is_aborted_ || cpu_.halted(); }

  const CollectiveSpec& spec_;
  u32 number_;
  collective::Rank rank_;
  std::vector<Lane> lanes_;
  std::optional<Endpoint> endpoint_;
  Connector connector_;
  /// This rank or another has failed, so that no collective can finish.
  bool is_aborted_ = false;
  u64 undelivered_ = 0;
};

}  // namespace qedsim::sim
