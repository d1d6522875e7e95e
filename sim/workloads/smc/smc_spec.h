#pragma once

#include "sim/drivers/smc/status.h"
#include "sim/workloads/halves/transfer_spec.h"
#include "sim/workloads/qp_params.h"

namespace qedsim::sim {

/// The `smc` workload: each connection carries one stream from `from` to `to`.
class SmcSpec final : public TransferSpec {
 public:
  enum class Pattern : u8 { kStream, kPingpong };
  enum class Fallback : u8 { kFail, kAllow };

  static constexpr u32 kMaxFlows = 1'000'000;

  Param<LargeSize> bytes{this,
                         "bytes",
                         std::nullopt,
                         {0, 1024_GiB},
                         "On each connection; by default 1MiB, or in the background no limit"};
  Param<Size> size{this, "size", 64_KiB, {1, 1_GiB}, "Of each write"};
  Param<Count> connections{this, "connections", 1, {1, kMaxFlows}, "For each pair of hosts"};
  Param<Count> concurrency{
      this, "concurrency", 64, {1, 1024}, "Of those, how many are open at once"};
  Param<Size> buffer{this,
                     "buffer",
                     256_KiB,
                     {1, 512_MiB},
                     "Of each RMB and send buffer; rounded up to a power of two, from 16KiB"};
  Param<Choice<Pattern>> pattern{this, "pattern", Pattern::kStream,
                                 "With pingpong, the server sends each write back"};
  Param<Choice<Fallback>> fallback{this, "fallback", Fallback::kFail,
                                   "What becomes of a connection that stays on TCP"};
  Param<Count> port{this,
                    "port",
                    7473,
                    {1, 65535},
                    "The server's; each further connection that is open at once takes the next"};
  QpParams qp{this};
  Param<Text> source_file{this, "source_file", std::nullopt,
                          "Each flow moves this file, in pieces of size, in place of a pattern"};
  Param<Text> sink_file{this, "sink_file", std::nullopt,
                        "Written in the output folder from what arrived; @flow@ is FROM-TO-N"};

  void validate() const override;
  void plan(Plan& plan) override;
  void report_usage(Usage& usage) const override;
  [[nodiscard]] bool uses_all_nics() const override { return true; }
  [[nodiscard]] double planned_messages() const override;
  [[nodiscard]] std::unique_ptr<Workload> instantiate(const Site& site) const override;

  [[nodiscard]] smc::Options options() const;

  // These are known once it is planned.
  /// How many connections a pair of hosts has open at once. A live client's connections all come to
  /// one port, and are read one after the other.
  [[nodiscard]] u32 lanes_per_pair() const {
    return has_live_client_ ? 1 : std::min(*connections, *concurrency);
  }
  /// Whether the payload is checked. A live client cannot know the seeded pattern.
  [[nodiscard]] bool compares() const { return !has_live_client_ || source_file.has_value(); }
  [[nodiscard]] bool is_endless() const { return !bytes.has_value() && !source_file.has_value(); }
  [[nodiscard]] u64 messages_per_flow() const {
    return is_endless() ? ~u64{0} : payload_.file_messages();
  }

 private:
  [[nodiscard]] bool supports_live_peers() const override { return true; }
  void check_hosts(const Plan& plan, HostPair pair) const;
  void claim_resources(Plan& plan, std::span<const HostPair> pairs) const;

  bool has_live_client_ = false;
  bool has_live_server_ = false;
};

}  // namespace qedsim::sim
