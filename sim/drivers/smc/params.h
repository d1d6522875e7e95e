#pragma once

#include "hal/base/param.h"

namespace qedsim::smc {

enum class Support : u8 { kFull, kDecline, kNone };

constexpr u32 default_prefix_length(bool is_ipv4) { return is_ipv4 ? 24 : 64; }

/// The settings that apply to all SMC-R connections of one host.
struct SmcParams : ParamGroup {
  using ParamGroup::ParamGroup;
  Param<Choice<Support>> support{
      this, "support", Support::kFull,
      "With decline, the host acts as if it had no RoCE port; with none, its SYNs lack the option"};
  Param<Duration> test_link_after{this,
                                  "test_link_after",
                                  30s,
                                  {0ns, 1h},
                                  "Idle time before a link gets a TEST LINK; 0 is never"};
  Param<Duration> keep_spare_rmb{this,
                                 "keep_spare_rmb",
                                 1s,
                                 {0ns, 1h},
                                 "How long an unused RMB is kept for reuse before DELETE RKEY"};
  Param<Rate> copy_rate{this,
                        "copy_rate",
                        200_gbps,
                        {1_mbps, 100'000_gbps},
                        "The rate at which a thread copies into a send buffer, or out of an RMB"};
  Param<Count> prefix_length{this,
                             "prefix_length",
                             std::nullopt,
                             {0, 128},
                             "Subnet prefix length in Proposals; by default 24, or 64 for IPv6"};
};

}  // namespace qedsim::smc
