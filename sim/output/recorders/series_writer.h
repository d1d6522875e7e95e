#pragma once

#include "hal/base/file.h"
#include "sim/output/recorders/recorder.h"
#include "sim/output/recorders/series_source.h"
#include "sim/ranks/ranks.h"

namespace qedsim::sim {

/// Writes `series.csv`: a row `time_ns,scope,metric,value` for each metric and interval.
class SeriesWriter final : public Recorder {
 public:
  static constexpr std::string_view kFileName = "series.csv";

  SeriesWriter(Ranks& ranks, const std::filesystem::path& folder);

  /// Rows with the same time are written in the order of their `source`.
  void add(Time time, std::size_t source, std::span<const SeriesRow> rows);

  void write_before(Time time) override;
  void close() override;

 private:
  struct Rows {
    void serialize(auto& archive) { archive(time, source, text); }

    Time time;
    std::size_t source;
    std::string text;
  };

  Ranks& ranks_;
  std::optional<OutputFile> file_;  ///< Only on the first rank.
  std::vector<Rows> pending_;
};

}  // namespace qedsim::sim
