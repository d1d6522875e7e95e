#pragma once

#include "hal/base/fraction.h"
#include "sim/scenario/tables/file_format.h"
#include "sim/workloads/flows/arrivals.h"
#include "sim/workloads/payload.h"
#include "sim/workloads/qp_params.h"

namespace qedsim::sim {

/// The `flows` workload: transfers that arrive over time, each a stream of WRITEs on a QP that it
/// has to itself.
class FlowsSpec final : public WorkloadSpec {
 public:
  /// A flow is cut into pieces of this size, each of which is one WRITE.
  static constexpr u32 kPieceBytes = 64_KiB;

  /// The QPs between two hosts on one priority.
  struct Pool {
    HostPair hosts;
    u32 priority;
    u32 qps = 0;
    /// The pieces that its largest flow may have in flight.
    u32 depth = 1;
    u32 source_half = 0;
    u32 target_half = 0;
    /// At the target, it has `qps` times `depth` slots from this one on.
    u32 first_target_slot = 0;
  };

  struct Connection {
    u32 pool;
    u32 number;  ///< Within its pool.
  };

  /// One host's share of the workload.
  struct HostShare {
    std::vector<u32> flows;  ///< Those that it sends.
    /// Those that it sends from come first, and then those of each pool that it receives from.
    u32 slots = 0;
  };

  struct Trigger {
    /// How often it is activated if no flow fails.
    u32 activators = 0;
    std::set<u32> waiting_halves;
  };

  Param<Text> file{this, "file", std::nullopt,
                   "A flow list of ns-3, or a connection matrix of htsim"};
  Param<Choice<FileFormat>> format{this, "format", std::nullopt,
                                   "Of file; by default its first rows tell"};
  Param<Duration> start_unit{
      this,
      "start_unit",
      std::nullopt,
      {Time{1}, 1s},
      "Of a connection matrix's starts; by default 1ps, or 1us if all are below 100000"};
  Param<Text> sizes{this, "sizes", std::nullopt,
                    "In place of file: a file with a distribution of flow sizes, or web-search"};
  Param<Fraction> load{this,
                       "load",
                       std::nullopt,
                       {1e-6, 1},
                       "With sizes: offered payload, as a fraction of each sender's link"};
  Param<Duration> duration{
      this, "duration", std::nullopt, {1ns, 24h}, "With sizes: for how long flows arrive"};
  Param<Text> from{this, "from", std::nullopt,
                   "With sizes: the host or group that sends; by default all"};
  Param<Text> to{this, "to", std::nullopt,
                 "With sizes: the host or group that receives; by default all"};
  Param<Count> priority{this,
                        "priority",
                        std::nullopt,
                        {0, 7},
                        "With sizes or a connection matrix: of all flows; by default 0"};
  Param<Count> qps{this,
                   "qps",
                   64,
                   {1, hsi::kMaxQps},
                   "The most QPs from one host to another; a flow waits while all are in use"};
  Param<Choice<Connect>> connect{
      this, "connect", Connect::kStatic,
      "QP numbers and keys are traded out of band, or by the CM; on iWARP always by MPA"};
  QpParams qp{this};

  void validate() const override;
  void plan(Plan& plan) override;
  void report_usage(Usage& usage) const override;
  [[nodiscard]] double planned_messages() const override {
    return static_cast<double>(std::max<std::size_t>(arrivals_.size(), 1));
  }
  [[nodiscard]] std::unique_ptr<Workload> instantiate(const Site& site) const override;

  // These are known once it is planned.
  /// The flows, in the order of their arrival.
  [[nodiscard]] const std::vector<Arrival>& arrivals() const { return arrivals_; }
  [[nodiscard]] const std::vector<Pool>& pools() const { return pools_; }
  [[nodiscard]] u32 pool_of(std::size_t arrival) const { return pool_of_[arrival]; }
  [[nodiscard]] const std::vector<Connection>& connections() const { return connections_; }
  [[nodiscard]] const HostShare& share_of(u32 half) const { return shares_[half]; }
  /// By their ids.
  [[nodiscard]] const std::map<u32, Trigger>& triggers() const { return triggers_; }
  [[nodiscard]] bool uses_cm(const HostSpec& host) const {
    return *connect == Connect::kCm || host.address.is_iwarp;
  }
  /// The room that a piece takes in memory.
  [[nodiscard]] u32 slot_bytes() const { return slot_bytes_; }

  /// An empty flow has one piece.
  [[nodiscard]] u64 pieces_of(u32 flow) const {
    return std::max<u64>(1, divide_up(arrivals_[flow].bytes, kPieceBytes));
  }
  [[nodiscard]] u32 piece_length(u32 flow, u64 piece) const {
    return static_cast<u32>(
        std::min<u64>(arrivals_[flow].bytes - piece * kPieceBytes, kPieceBytes));
  }
  [[nodiscard]] Payload payload_of(u32 length) const { return {seed_, *name, length}; }

 private:
  std::vector<Arrival> read(Plan& plan);
  SizeDistribution read_sizes(Plan& plan);
  std::vector<Arrival> draw(Plan& plan);
  void form_pools(const FabricLayout& fabric);
  void claim_resources(Plan& plan) const;
  void divide_among_halves();
  void gather_triggers();

  /// The hosts that a flow could use, with any seed.
  std::set<u32> hosts_;
  std::vector<Arrival> arrivals_;
  std::vector<Pool> pools_;
  std::vector<u32> pool_of_;
  std::vector<Connection> connections_;
  std::vector<HostShare> shares_;  ///< By half.
  std::map<u32, Trigger> triggers_;
  u32 slot_bytes_ = 64;
  u64 seed_ = 0;
};

}  // namespace qedsim::sim
