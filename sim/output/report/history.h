#pragma once

#include <map>

#include "sim/output/recorders/series_source.h"
#include "sim/ranks/ranks.h"

namespace qedsim::sim {

/// Stores time series in bounded memory. Only bins with activity are kept, so a long timeout costs
/// no resolution. When there are too many bins, their width doubles.
class History {
 public:
  struct Curve {
    std::string scope;
    std::string metric;
    /// The mean in each kept bin. For a limiter's rate it is the last sample, or NaN if none.
    std::vector<float> values;
  };

  struct Summary {
    /// The number of the bin that contains `time`.
    [[nodiscard]] i64 number_at(Time time) const { return std::max(time - origin, Time{}) / width; }

    Time origin;
    Time width;
    /// The numbers of the bins that are kept, in order. All others hold zeros.
    std::vector<i64> bins;
    std::vector<Curve> curves;
  };

  /// The series of one domain. Each track has its own bin width, since domains run ahead of one
  /// another.
  class Track {
   public:
    Track() = default;
    Track(Time origin, std::optional<Time> interval);

    void serialize(auto& archive) { archive(origin_, interval_, width_, bins_, series_); }

    /// The current sampling interval.
    [[nodiscard]] Time interval() const { return interval_.value_or(width_ / kSamplesPerBin); }
    /// The first sampling time after `time`.
    [[nodiscard]] Time next_sample(Time time) const;
    void add(Time time, std::span<const SeriesRow> rows);

   private:
    friend History;

    void widen();

    Time origin_{};
    std::optional<Time> interval_;
    Time width_{};
    std::vector<i64> bins_;
    std::map<std::pair<std::string, std::string>, std::vector<float>> series_;
  };

  /// Samples up to `origin` are discarded. If no sampling `interval` is given, each track derives
  /// one from its bin width.
  History(Time origin, std::optional<Time> interval);

  /// Curves are listed in the order of their tracks' `position`.
  Track& add_track(u32 position) { return tracks_[position] = Track(origin_, interval_); }
  /// Collective. Moves all tracks to the first rank.
  void gather_tracks(Ranks& ranks);

  /// Merges the tracks of a run that lasted until `end`. The last, partial bin is left out.
  [[nodiscard]] Summary summary(Time end) const;

 private:
  static constexpr std::size_t kMaxBins = 400;
  /// Some metrics are instantaneous samples, which are meaningful only as a mean of several.
  static constexpr i64 kSamplesPerBin = 4;
  static constexpr Time kNarrowestBin = 1us;

  [[nodiscard]] std::vector<i64> bins_to_keep(Time width, Time end) const;

  Time origin_;
  std::optional<Time> interval_;
  std::map<u32, Track> tracks_;
};

}  // namespace qedsim::sim
