#pragma once

#include "model/transport/controller.h"

namespace qedsim::transport {

/// Chooses a NIC's congestion control. DCQCN runs in the rate limiter, and every other algorithm as
/// a `Controller` of each QP.
struct CongestionParams : ParamGroup {
  /// The keys of each algorithm become a group of `nic`, beside this one.
  CongestionParams(ParamGroup* nic, std::string_view name);

  Param<Text> algorithm{this, "algorithm", std::nullopt,
                        "none, dcqcn, timely, hpcc, dctcp, or one that has been added; by default "
                        "none, or dcqcn with dcqcn.enabled"};
  Param<Duration> base_rtt{this,
                           "base_rtt",
                           std::nullopt,
                           {1ns, 1s},
                           "The round trip that a controller's window covers; by default the "
                           "longest of the empty fabric, with the time inside the NICs"};
  Param<Duration> idle_restart{this,
                               "idle_restart",
                               std::nullopt,
                               {1ns, 24h},
                               "A QP that has been idle for this long starts again with a new "
                               "controller; by default 20 times base_rtt"};
  Param<Count> telemetry_slots{
      this,
      "telemetry_slots",
      std::nullopt,
      {1, wire::Telemetry::kMaxSlots},
      "The switches that can stamp a packet; by default those of the longest route"};

  void validate() const override;

  /// Whether `algorithm` has that value.
  [[nodiscard]] bool names(std::string_view choice) const;
  /// Null unless the algorithm is a controller.
  [[nodiscard]] const AnyControllerKind* controller() const;
  [[nodiscard]] const ControllerParams& keys_of(const AnyControllerKind& kind) const;
  [[nodiscard]] Signals signals() const;
  /// The slots in each packet, which are 0 unless the algorithm needs telemetry.
  [[nodiscard]] u8 slots() const;
  /// What the algorithm adds to each packet.
  [[nodiscard]] u32 header_bytes() const;

 private:
  const ParamGroup& nic_;
  std::vector<std::unique_ptr<ControllerParams>> keys_;
};

}  // namespace qedsim::transport
