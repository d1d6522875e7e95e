#pragma once

#include <bitset>

#include "hal/base/param.h"
#include "hal/base/series.h"
#include "model/kernel/port.h"
#include "model/nic/state/sparse_table.h"
#include "model/transport/congestion.h"

namespace qedsim::nic {

/// Paces each limiter, and runs a reaction point for each.
///
/// The scheduler charges a limiter with the bytes that one of its QPs has just sent, and serves
/// none of its QPs until the limiter is released. Each cycle this takes one of each kind of input,
/// serves the timers of one limiter and makes one release; the lowest limiter goes first. A charge
/// that needs no delay is released in the cycle in which it arrives. Limiter numbers that come in
/// are taken modulo the number of limiters.
class RateLimiter : public Block, public Sampled {
 public:
  static constexpr u32 kDefaultLimiters = 64;
  static constexpr u32 kMaxLimiters = 256;

  struct Params : ParamGroup {
    using ParamGroup::ParamGroup;
    Param<Rate> max_rate{this,
                         "max_rate",
                         kQedPort,
                         {1_mbps, kFastestPort},
                         "Ceiling of each limiter, in bits on the wire, up to the port's rate; "
                         "firmware can lower it"};
    Param<Cycles> catch_up{
        this, "catch_up", 375, {0, 375'000}, "Idle time that a limiter may make up for"};
  };

  struct Charge {
    u8 limiter;
    u32 wire_bytes;

    static void fields(auto& charge, auto&& field) {
      field("limiter", 8, charge.limiter);
      field("wire_bytes", 32, charge.wire_bytes);
    }
  };

  struct Release {
    u8 limiter;
    bool paced;

    bool operator==(const Release&) const = default;

    static void fields(auto& release, auto&& field) {
      field("limiter", 8, release.limiter);
      field("paced", 1, release.paced);
    }
  };

  /// `limiters` is a power of two, up to `kMaxLimiters`. A limiter at `port_rate` does not pace,
  /// since the link is no faster.
  RateLimiter(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params,
              u32 limiters = kDefaultLimiters, BitRate port_rate = kQedPort);

  Input<Charge> charges{this, "in_charge"};
  Output<Release> releases{this};
  Input<u8> cnps{this, "in_cnp", show_as<"limiter">};
  /// New settings also reset every reaction point.
  Input<hsi::LimiterData> settings{this, "in_settings"};

  void sample(SeriesSink& sink, Time now) override;
  /// The rate at a limiter's last charge or change. It is 0 if a twin stands in for this block.
  [[nodiscard]] BitRate rate_of(u8 index) const { return {u64{readings_[index].rate} * 1000}; }

 private:
  /// Pacing keeps time in this fraction of a cycle, so that rounding does not add up.
  static constexpr u64 kTicksPerCycle = 1U << 16;

  struct Limiter {
    /// Null until the first CNP.
    std::unique_ptr<transport::ReactionPoint> point;
    u32 rate = 0;
    u64 paid_until = 0;  ///< When its rate allows the next packet, in ticks.
    Cycle timer_due = kNever;
  };

  struct Reading {
    u32 rate;
    u32 alpha;
  };

  void step(Cycle now) override;
  void configure(hsi::LimiterData data);
  void serve_timer(Cycle now);
  void on_cnp(Cycle now, u8 index);
  void on_charge(Cycle now, u8 index, u32 wire_bytes);
  void release(Cycle now);
  /// Copies the rate and the timer from a reaction point that has just run.
  void follow(u8 index);
  void show(u8 index, Reading reading);
  [[nodiscard]] u8 wrap(u8 index) const { return static_cast<u8>(index & (limiters_.size() - 1)); }

  const Params& params_;
  u32 unpaced_rate_;
  u64 ticks_per_byte_at_one_kbps_;
  hsi::LimiterData settings_{};
  const transport::CongestionAlgorithm* algorithm_ = nullptr;
  std::vector<Limiter> limiters_;
  std::vector<u8> held_;      ///< The limiters that are charged and not yet released, lowest first.
  std::vector<u8> reacting_;  ///< The limiters that have a reaction point, lowest first.
  Cycle next_timer_ = kNever;

  SparseTable<Reading> readings_{kMaxLimiters};
  std::bitset<kMaxLimiters> shown_since_sample_;

  Counter charged_bytes_{this, "charged_bytes", "Wire bytes charged to limiters"};
  Counter delays_{this, "delays", "Charges that held their limiter back"};
  Counter received_cnps_{this, "received_cnps", "CNPs that reached a reaction point"};
  Counter cuts_{this, "cuts", "Times that a rate fell"};
  Counter increases_{this, "increases", "Times that a rate rose"};
  Traced<u8> limiter_{this, "limiter", "The limiter that was last charged or changed"};
  Traced<u32> rate_{this, "rate", "The rate of that limiter, in kb/s"};
  Traced<u32, 25> alpha_{this, "alpha", "The alpha of that limiter, in units of 2^-24"};
};

}  // namespace qedsim::nic
