// The interface between the rate limiter and a congestion control algorithm. An algorithm is one
// file in this folder, which registers itself with a static CongestionAlgorithm.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hal/base/frequency.h"
#include "hal/hsi/limiter_data.h"

namespace qedsim::transport {

/// Decides the rate of one limiter, from that limiter's first CNP on. Rates are in kb/s.
class ReactionPoint {
 public:
  /// `min_rate` is at least 1 and at most `max_rate`.
  using Settings = hsi::LimiterData;

  /// The fixed-point value of an alpha of 1. 16 bits would be too few: with g = 1/256, a step of
  /// alpha's decay would be lost in rounding long before alpha is negligible.
  static constexpr u32 kAlphaOne = 1U << 24;

  virtual ~ReactionPoint() = default;

  /// The current rate. The limiter clamps it between `min_rate` and `max_rate`.
  [[nodiscard]] virtual u32 rate() const = 0;
  /// For waveforms and time series only.
  [[nodiscard]] virtual u32 alpha() const { return 0; }
  /// The cycle at which to call `on_timer`. Return `kNever` if nothing is left to change, so that
  /// the reaction point costs no simulation time.
  [[nodiscard]] virtual Cycle timer_due() const = 0;

  virtual void on_cnp(Cycle now) = 0;
  /// Called at `timer_due`, or a few cycles later if other limiters' timers are also due.
  virtual void on_timer(Cycle now) = 0;
  virtual void on_sent(Cycle /*now*/, u32 /*wire_bytes*/) {}

 protected:
  /// The cycles of this NIC's clock in that time, and at least one.
  [[nodiscard]] Cycle cycles_in(u32 microseconds) const {
    return std::max<Cycle>(1, clock_.cycle_at(microseconds * 1us));
  }

 private:
  friend class CongestionAlgorithm;

  /// `CongestionAlgorithm::make` leaves the clock here, so that a derived class need not pass it on
  /// and may still call `cycles_in` in its constructor.
  static inline CoreClock clock_of_next_;
  CoreClock clock_ = clock_of_next_;
};

class CongestionAlgorithm {
 public:
  /// The settings outlive the reaction point, which may keep a reference to them.
  using Factory = std::unique_ptr<ReactionPoint> (*)(const ReactionPoint::Settings&);

  template <class Point>
  static std::unique_ptr<ReactionPoint> factory_of(const ReactionPoint::Settings& settings) {
    return std::make_unique<Point>(settings);
  }

  /// Registers an algorithm. Only algorithms that the host interface defines pass a `number`; the
  /// others are assigned a free number.
  CongestionAlgorithm(std::string name, Factory factory, std::optional<u8> number = std::nullopt);
  CongestionAlgorithm(const CongestionAlgorithm&) = delete;
  CongestionAlgorithm& operator=(const CongestionAlgorithm&) = delete;

  /// Returns null if no such algorithm is registered.
  static const CongestionAlgorithm* find(u8 number);
  static const CongestionAlgorithm* find(std::string_view name);
  static std::vector<std::string> names();

  [[nodiscard]] const std::string& name() const { return name_; }
  /// The value of `hsi::LimiterData::algorithm` that selects this algorithm.
  [[nodiscard]] u8 number() const { return number_; }
  [[nodiscard]] std::unique_ptr<ReactionPoint> make(const ReactionPoint::Settings& settings,
                                                    const CoreClock& clock = {}) const {
    ReactionPoint::clock_of_next_ = clock;
    return factory_(settings);
  }

 private:
  std::string name_;
  Factory factory_;
  u8 number_;
};

}  // namespace qedsim::transport
