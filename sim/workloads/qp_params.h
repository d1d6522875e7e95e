#pragma once

#include "hal/wire/net/traffic.h"
#include "sim/drivers/verbs/work.h"
#include "sim/workloads/workload.h"

namespace qedsim::sim {

/// How two ends trade their QP numbers and keys: out of band, or through the CM.
enum class Connect : u8 { kStatic, kCm };

/// The keys of a workload's RC QPs. They are keys of the workload itself, not a group below it.
struct QpParams {
  explicit QpParams(WorkloadSpec* spec)
      : mtu(spec, "mtu", 1024, {hsi::kMinPathMtu, hsi::kMaxPathMtu, Steps::kPowersOfTwo},
            "Path MTU: the payload of a full packet"),
        ack_timeout(spec, "ack_timeout", 64ms, {0ms, 1h},
                    "Whole milliseconds, as ecore takes it; 0 is never"),
        retry_count(spec, "retry_count", 7, {0, 7}, "Retries without progress before a QP fails") {}

  void validate() const {
    if (*ack_timeout % 1ms != Time{}) ack_timeout.refuse("must be whole milliseconds");
  }

  /// Raises the default of the Ethernet MTU, so that the host's packets fit.
  void claim_ethernet_mtu(Plan& plan, u32 host) const {
    const wire::RoceMode mode = plan.host_of(host).address.mode;
    plan.ethernet_mtu = std::max(plan.ethernet_mtu, wire::ethernet_mtu_for(mode, *mtu));
  }

  /// For a workload that runs only on iWARP hosts, of which `host` is one.
  void ignore_on_iwarp(Usage& usage, u32 host) const {
    usage.ignore_on_iwarp(usage.host(host), mtu, {&ack_timeout, &retry_count});
  }

  [[nodiscard]] verbs::ConnectOptions connect_options(u32 priority = 0) const {
    return {.mtu = static_cast<u16>(*mtu),
            .ack_timeout_ms = static_cast<u32>(*ack_timeout / 1ms),
            .retry_count = static_cast<u8>(*retry_count),
            .traffic_class = wire::traffic_class_for(priority)};
  }

  Param<Size> mtu;
  Param<Duration> ack_timeout;
  Param<Count> retry_count;
};

}  // namespace qedsim::sim
