#pragma once

#include "hal/wire/ulp/mount3.h"
#include "sim/drivers/nfs/file_system.h"
#include "sim/drivers/rpc/settings.h"
#include "sim/workloads/halves/transfer_spec.h"
#include "sim/workloads/qp_params.h"

namespace qedsim::sim {

/// The `nfs` workload: each client reads or writes one file of its server's.
class NfsSpec final : public TransferSpec {
 public:
  enum class Op : u8 { kRead, kWrite };

  /// Linux's client puts as many segments in one chunk. Their list fits the smallest inline
  /// threshold.
  static constexpr u32 kMaxSegments = 16;

  Param<Choice<Op>> op{this, "op", Op::kWrite, "What the client does with the file"};
  Param<LargeSize> bytes{this,
                         "bytes",
                         std::nullopt,
                         {0, 1024_GiB},
                         "Of each flow's file; by default 1MiB, or in the background no limit"};
  Param<Size> size{this, "size", 1_MiB, {1, 64_MiB}, "Of each READ or WRITE"};
  Param<Count> depth{
      this, "depth", 16, {1, rpc::Settings::kMaxCredits}, "Calls that a client keeps started"};
  Param<Count> credits{this,
                       "credits",
                       32,
                       {1, rpc::Settings::kMaxCredits},
                       "Calls that the server lets each client have unanswered"};
  Param<Size> inline_threshold{
      this, "inline_threshold", 4_KiB, {1_KiB, 256_KiB}, "The longest SEND, in whole KiB"};
  Param<Size> segment_size{this,
                           "segment_size",
                           std::nullopt,
                           {1, 64_MiB},
                           "The most in one registration; by default 256KiB, or size / 16 if more"};
  Param<Flag> remote_invalidation{this, "remote_invalidation", true,
                                  "A reply takes one of its call's keys away"};
  Param<Choice<rpc::Dialect>> dialect{this, "dialect", rpc::Dialect::kRfc8166,
                                      "rfc5666 has RDMA_MSGP, and RDMA_DONE after a long reply"};
  Param<Duration> timeout{
      this, "timeout", 2s, {1us, 1h}, "A client connects anew if its oldest call waits this long"};
  Param<Count> attempts{this,
                        "attempts",
                        8,
                        {1, 1'000'000},
                        "Connections in a row without a reply before a client gives up"};
  Param<Duration> service_time{
      this, "service_time", 1us, {0ns, 1s}, "The server's CPU time for each call"};
  QpParams qp{this};
  Param<Choice<verbs::WaitMode>> completion{this, "completion", verbs::WaitMode::kPoll,
                                            "How both ends learn of completions"};
  Param<Text> file{this, "file", std::nullopt,
                   "The name of the file on the server; by default file0, file1 and so on by flow"};
  Param<Text> export_path{this, "export", "/export",
                          "The directory that is mounted, if one end is a live peer"};
  Param<Count> mount_port{
      this, "mount_port", wire::mount::kTcpPort, {1, 65535}, "The TCP port on which it is mounted"};
  Param<Text> source_file{this, "source_file", std::nullopt,
                          "Each flow moves this file, in pieces of size, in place of a pattern"};
  Param<Text> sink_file{this, "sink_file", std::nullopt,
                        "Written in the output folder from what arrived; @flow@ is FROM-TO-0"};

  void validate() const override;
  void plan(Plan& plan) override;
  void report_usage(Usage& usage) const override;
  [[nodiscard]] double planned_messages() const override;
  [[nodiscard]] std::unique_ptr<Workload> instantiate(const Site& site) const override;

  /// Whether it moves its file again and again, until it is wound down.
  [[nodiscard]] bool is_endless() const { return !bytes.has_value() && !source_file.has_value(); }
  [[nodiscard]] rpc::Settings settings_for(const HostParams& host) const;

  // These are known once it is planned.
  [[nodiscard]] std::string file_name(u64 flow) const;
  /// Tells a server's file system which bytes the flow's file holds, and for a read creates the
  /// file.
  void prepare(nfs::FileSystem& files, u64 flow) const;
  /// Whether the payload is checked. A live peer that supplies it cannot know the seeded pattern.
  [[nodiscard]] bool compares() const {
    return source_file.has_value() || !(*op == Op::kRead ? has_live_server_ : has_live_client_);
  }

 private:
  [[nodiscard]] bool supports_live_peers() const override { return true; }
  void check_ends(const Plan& plan);
  void claim_resources(Plan& plan) const;

  bool has_live_client_ = false;
  bool has_live_server_ = false;
};

}  // namespace qedsim::sim
