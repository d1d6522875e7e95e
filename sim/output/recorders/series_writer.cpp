#include "sim/output/recorders/series_writer.h"

namespace qedsim::sim {

SeriesWriter::SeriesWriter(const std::filesystem::path& folder) : file_(folder / kFileName) {
  file_.write("time_ns,scope,metric,value\n");
}

void SeriesWriter::add(Time time, std::size_t source, std::span<const SeriesRow> rows) {
  if (rows.empty()) return;
  std::string& text = pending_.emplace_back(Rows{time, source}).text;
  for (const auto& [scope, metric, value, is_reading] : rows) {
    text += fmt::format("{},{},{},{:.8g}\n", time / 1ns, scope, metric, value);
  }
}

void SeriesWriter::write_before(Time time) {
  drain_before(pending_, time, &Rows::source, [&](const Rows& rows) { file_.write(rows.text); });
}

}  // namespace qedsim::sim
