#include "sim/workloads/flows/flow_list.h"

#include <cmath>

#include "hal/base/fraction.h"
#include "hal/wire/net/pfc.h"
#include "sim/workloads/flows/connection_matrix.h"
#include "sim/workloads/flows/host_names.h"

namespace qedsim::sim {
namespace {

struct FlowColumns {
  static constexpr std::size_t kPort = 3;

  explicit FlowColumns(FileFormat format) : has_port(format != FileFormat::kConweave) {
    if (!has_port) headings.erase(headings.begin() + kPort);
  }

  [[nodiscard]] std::string_view form() const {
    return has_port ? "FROM TO PRIORITY PORT BYTES SECONDS" : "FROM TO PRIORITY BYTES SECONDS";
  }
  [[nodiscard]] std::size_t bytes() const { return headings.size() - 2; }
  [[nodiscard]] std::size_t seconds() const { return headings.size() - 1; }

  bool has_port;
  std::vector<std::string_view> headings{"from src source sender",
                                         "to dst dest destination receiver",
                                         "priority prio pg tc class queue",
                                         "port dport",
                                         "bytes size length",
                                         "seconds start time arrival"};
};

/// The word is in seconds, unless it has a unit.
Time parse_start(std::string_view word) {
  return start_after(std::isalpha(static_cast<u8>(word.back())) != 0
                         ? to_nanoseconds(parse_time(word))
                         : Fraction::parse(word) * 1e9);
}

Arrival read_flow(const LineReader& file, const FlowColumns& columns, const HostNames& names) {
  file.require_form(columns.form());
  const u32 from = file.read(0, [&](std::string_view word) { return names.parse(word); });
  const HostPair hosts =
      file.read(1, [&](std::string_view word) { return names.pair(from, names.parse(word)); });
  const u64 priority = file.read(2, parse_count);
  if (priority >= wire::kPriorities) file.refuse(2, "a priority is 0 to 7");
  // The port is not used, since RoCE has only one.
  if (columns.has_port) file.read(FlowColumns::kPort, parse_count);
  return {hosts, static_cast<u32>(priority), file.read(columns.bytes(), parse_flow_size),
          file.read(columns.seconds(), parse_start)};
}

/// The older ns3-rdma model has six columns too, of which the last three are PACKETS START END. And
/// a list that lacks its last column has as many as ConWeave's. Both are recognised by their rows,
/// which would have no more bytes than seconds.
class MisreadingDetector {
 public:
  explicit MisreadingDetector(const FlowColumns& columns) : columns_(columns) {}

  void see(const LineReader& file, const Arrival& flow) {
    constexpr u64 kPortOfHpccLists = 100;
    const std::string_view bytes = file.word(columns_.bytes());
    const bool fits = std::isdigit(static_cast<u8>(bytes.back())) != 0 && flow.time != Time{} &&
                      static_cast<double>(flow.bytes) * 1e9 <= to_nanoseconds(flow.time);
    all_rows_fit_ &= fits;
    if (!fits) return;
    if (bytes.find('.') != std::string_view::npos) refuse(file.origin(columns_.bytes()));
    const bool has_usual_port =
        columns_.has_port && file.read(FlowColumns::kPort, parse_count) == kPortOfHpccLists;
    if (origin_.empty() && !has_usual_port) origin_ = file.origin(columns_.bytes());
  }

  void refuse_if_all_rows_fit() const {
    if (all_rows_fit_ && !origin_.empty()) refuse(origin_);
  }

 private:
  [[noreturn]] void refuse(const std::string& origin) const {
    throw InputError(
        origin, columns_.has_port
                    ? "these look like ns3-rdma's columns PACKETS START END, and a flow list has "
                      "PORT BYTES SECONDS; convert it, or if this is a size, write it with its "
                      "unit B or say `format: hpcc`"
                    : "these look like PORT BYTES without SECONDS; if they are ConWeave's BYTES "
                      "SECONDS, say `format: conweave`");
  }

  const FlowColumns& columns_;
  bool all_rows_fit_ = true;
  /// Where the first row is whose port the HPCC model's scripts would not have written.
  std::string origin_;
};

/// The models' generator writes an estimate of the count, and at last the count over it. If that
/// has a digit less, the estimate's last digit remains.
void check_count(u64 count, u64 rows, const std::string& origin, Plan& plan) {
  if (count <= rows) return;
  const std::string cause = fmt::format("{} flows are announced, and only {} follow", count, rows);
  if (count / 10 != rows) throw InputError(origin, cause);
  plan.warnings.push_back(
      fmt::format("{}: {}; traffic_gen.py can leave such a digit behind", origin, cause));
}

}  // namespace

FileFormat guess_flow_format(LineReader& file) {
  while (file.next_row_of_any_form() && file.filled_words() == 1) {
  }
  FileFormat format = FileFormat::kHpcc;
  if (is_line_of_connection_matrix(file)) {
    format = FileFormat::kHtsim;
  } else if (file.filled_words() == FlowColumns(FileFormat::kConweave).headings.size()) {
    format = FileFormat::kConweave;
  }
  file.rewind();
  return format;
}

std::vector<Arrival> read_flow_list(LineReader& file, FileFormat format, bool is_guessed,
                                    Plan& plan) {
  const FlowColumns columns(format);
  const HostNames names(plan);
  const auto is_host = [&](std::string_view word) { return names.contains(word); };
  file.next_below_headings(columns.headings, is_host);
  std::optional<u64> count;
  const std::string count_origin = file.origin(0);
  if (file.words() == 1) {
    count = file.read(0, parse_count);
    if (count == 0 || count > kMaxArrivals) {
      file.refuse(0, fmt::format("the number of flows is 1 to {}", kMaxArrivals));
    }
    file.next_below_headings(columns.headings, is_host);
  }
  std::vector<Arrival> arrivals;
  MisreadingDetector detector(columns);
  do {
    if (arrivals.size() == kMaxArrivals) {
      file.refuse(0, fmt::format("more than the limit of {} flows", kMaxArrivals));
    }
    arrivals.push_back(read_flow(file, columns, names));
    if (is_guessed) detector.see(file, arrivals.back());
  } while (arrivals.size() != count && file.next());
  detector.refuse_if_all_rows_fit();
  if (count) check_count(*count, arrivals.size(), count_origin, plan);
  plan.count_unread_rows(file, "flows");
  return arrivals;
}

}  // namespace qedsim::sim
