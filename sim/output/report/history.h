#pragma once

#include <deque>
#include <map>

#include "sim/output/recorders/series_source.h"

namespace qedsim::sim {

/// Time series in bounded memory. It keeps only the bins in which something happens, so that a long
/// timeout costs no detail; whenever those become too many, their width doubles.
class History {
 public:
  struct Curve {
    std::string scope;
    std::string_view metric;
    /// The mean in each bin that is kept; of a limiter's rate, the last reading, or NaN if none.
    std::vector<float> values;
  };

  struct Summary {
    /// Of the bin that holds `time`.
    [[nodiscard]] i64 number_at(Time time) const { return std::max(time - origin, Time{}) / width; }

    Time origin;
    Time width;
    /// The numbers of the bins that are kept, in order. All others hold zeros.
    std::vector<i64> bins;
    std::vector<Curve> curves;
  };

  /// One domain's part. Each has a width of its own, since domains run ahead of one another.
  class Track {
   public:
    Track(Time origin, std::optional<Time> interval);

    /// From one sample to the next, for now.
    [[nodiscard]] Time interval() const { return interval_.value_or(width_ / kSamplesPerBin); }
    /// The first time of sampling after `time`.
    [[nodiscard]] Time next_sample(Time time) const;
    void add(Time time, std::span<const SeriesRow> rows);

   private:
    friend History;

    void widen();

    Time origin_;
    std::optional<Time> interval_;
    Time width_;
    std::vector<i64> bins_;
    std::map<std::pair<std::string, std::string_view>, std::vector<float>> series_;
  };

  /// It keeps what comes after `origin`. Without an `interval` of sampling, it chooses its own.
  History(Time origin, std::optional<Time> interval);

  Track& add_track() { return tracks_.emplace_back(origin_, interval_); }

  /// For a run that has lasted until `end`. Its last, unfinished bin is left out.
  [[nodiscard]] Summary summary(Time end) const;

 private:
  static constexpr std::size_t kMaxBins = 400;
  /// Some metrics are of an instant, and only the mean of several says anything.
  static constexpr i64 kSamplesPerBin = 4;
  static constexpr Time kNarrowestBin = 1us;

  [[nodiscard]] std::vector<i64> bins_to_keep(Time width, Time end) const;

  Time origin_;
  std::optional<Time> interval_;
  std::deque<Track> tracks_;
};

}  // namespace qedsim::sim
