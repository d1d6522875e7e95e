#pragma once

#include "sim/workloads/collective/buffer.h"
#include "sim/workloads/payload.h"
#include "sim/workloads/qp_params.h"

namespace qedsim::sim {

/// The `collective` workload. Each rank is a half, with a QP for each peer that it sends to and
/// another for each that it receives from.
class CollectiveSpec final : public WorkloadSpec {
 public:
  ListParam<Text> hosts{this, "hosts",
                        "Hosts, groups or NICs, in the order of their ranks; by default all"};
  Param<Choice<collective::Op>> op{this, "op", collective::Op::kAllReduce,
                                   "The root of a broadcast is the first host"};
  Param<LargeSize> size{this, "size", 1_MiB, {1, 1024_GiB}, "Of each host's whole buffer"};
  Param<Choice<collective::Algorithm, '-'>> algorithm{
      this, "algorithm", std::nullopt, "By default direct for all_to_all, and otherwise ring"};
  Param<Count> count{this,
                     "count",
                     std::nullopt,
                     {1, ~u32{0}},
                     "Collectives, one after another; by default 1, or endless in the background"};
  Param<Size> chunk{this,
                    "chunk",
                    std::nullopt,
                    {256, 16_MiB, Steps::kPowersOfTwo},
                    "The longest WRITE; by default 64KiB, or down to 4KiB to pipeline a ring"};
  Param<Count> priority{this, "priority", 0, {0, 7}, "Of all its QPs"};
  Param<Choice<Connect>> connect{
      this, "connect", Connect::kStatic,
      "QP numbers and keys are traded out of band, or by the CM; on iWARP always by MPA"};
  QpParams qp{this};

  void validate() const override { qp.validate(); }
  void plan(Plan& plan) override;
  void report_usage(Usage& usage) const override;
  [[nodiscard]] double planned_messages() const override {
    return static_cast<double>(collectives()) * shape_.ranks;
  }
  [[nodiscard]] std::unique_ptr<Workload> instantiate(const Site& site) const override;

  // These are known once it is planned. A rank's number is that of its half.
  [[nodiscard]] const collective::Shape& shape() const { return shape_; }
  [[nodiscard]] u32 collectives() const {
    if (count.has_value()) return *count;
    return *background ? ~u32{0} : 1;
  }
  [[nodiscard]] bool is_iwarp() const { return is_iwarp_; }
  [[nodiscard]] bool uses_cm() const { return *connect == Connect::kCm || is_iwarp_; }
  [[nodiscard]] Random inputs() const { return {seed_, *name}; }
  /// The results have a flow for each QP that a rank sends on. This is the index of its first.
  [[nodiscard]] u32 first_flow_of(u32 rank) const { return first_flows_[rank]; }
  /// The room that a message takes in memory.
  [[nodiscard]] u64 slot_bytes() const;
  /// The most messages that one rank may have on their way to another.
  [[nodiscard]] u32 window(const FabricLayout& fabric, u32 from, u32 to) const;

 private:
  void assign_ranks(const Plan& plan);
  [[nodiscard]] u32 default_chunk() const;
  void claim_resources(Plan& plan);

  collective::Shape shape_{};
  std::vector<u32> first_flows_;
  bool is_iwarp_ = false;
  u64 seed_ = 0;
};

}  // namespace qedsim::sim
