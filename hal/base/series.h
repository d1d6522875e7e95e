// What a component contributes to the time series.
#pragma once

#include <string_view>

#include "hal/base/units.h"

namespace qedsim {

class Component;

enum class Metric : u8 {
  kQueueBytes,      ///< The total is in byte-picoseconds.
  kLinkGbps,        ///< The total is in bytes.
  kGoodputGbps,     ///< The total is in bytes.
  kSentGbps,        ///< The total is in bytes.
  kPausedFraction,  ///< The total is in picoseconds.
  kPauses,
};

class SeriesSink {
 public:
  virtual ~SeriesSink() = default;

  /// Reports a total since the start of the run. The series shows its growth in each interval.
  virtual void total(const Component& source, Metric metric, u128 value) = 0;
  /// Reports the present value of something that `object`, such as a QP or a limiter, has. `name`
  /// must outlive the run.
  virtual void reading(const Component& source, std::string_view object, std::string_view name,
                       double value) = 0;
};

/// A Component that also derives from this is sampled at the end of each interval.
class Sampled {
 public:
  virtual ~Sampled() = default;

  /// Called when all events before `now`, and no later events, have been simulated. It must not
  /// change the simulation.
  virtual void sample(SeriesSink& sink, Time now) = 0;
};

}  // namespace qedsim
