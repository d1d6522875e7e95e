#include "sim/output/recorders/series_writer.h"

#include "sim/ranks/gather.h"

namespace qedsim::sim {

SeriesWriter::SeriesWriter(Ranks& ranks, const std::filesystem::path& folder) : ranks_(ranks) {
  if (ranks.is_first()) file_.emplace(folder / kFileName).write("time_ns,scope,metric,value\n");
}

void SeriesWriter::add(Time time, std::size_t source, std::span<const SeriesRow> rows) {
  if (rows.empty()) return;
  std::string& text = pending_.emplace_back(Rows{time, source}).text;
  for (const auto& [scope, metric, value, is_reading] : rows) {
    text += fmt::format("{},{},{},{:.8g}\n", time / 1ns, scope, metric, value);
  }
}

void SeriesWriter::write_before(Time time) {
  gather(ranks_, pending_);
  drain_before(pending_, time, &Rows::source, [&](const Rows& rows) { file_->write(rows.text); });
}

void SeriesWriter::close() {
  if (file_) file_->close();
}

}  // namespace qedsim::sim
