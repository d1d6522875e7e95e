#include "sim/workloads/flows/connection_matrix.h"

#include "hal/base/fraction.h"
#include "hal/base/text.h"
#include "sim/workloads/flows/host_names.h"
#include "sim/workloads/flows/matrix_triggers.h"

namespace qedsim::sim {
namespace {

constexpr std::string_view kArrow = "->";
constexpr std::string_view kMatrixCounts = "nodes connections triggers failures";

enum class ConnectionKey : u8 {
  kId,
  kStart,
  kSize,
  kTrigger,
  kSendDoneTrigger,
  kRecvDoneTrigger,
  kMsg,
  kPrio,
};

class MatrixReader {
 public:
  MatrixReader(LineReader& file, const MatrixOptions& options, Plan& plan)
      : file_(file), options_(options), plan_(plan), names_(plan) {}

  std::vector<Arrival> read() && {
    for (bool has_line = file_.next_row_of_any_form(); has_line; has_line = file_.next()) {
      read_line();
    }
    if (!counts_.contains("connections")) file_.refuse(0, "there is no line 'Connections N'");
    check_count("connections", flows_.size());
    check_count("triggers", triggers_.size());
    check_count("failures", 0);
    if (flows_.empty()) file_.refuse(0, "the matrix has no connection");
    triggers_.resolve(flows_, origins_);
    set_start_times();
    return std::move(flows_);
  }

 private:
  struct StatedCount {
    u64 value;
    std::string origin;
  };

  /// The index of each key's value in the line.
  using Values = std::map<ConnectionKey, std::size_t>;

  void read_line() {
    const std::string first = lower_case(file_.word(0));
    if (first.find(kArrow) != std::string::npos) return read_connection();
    if (first == "trigger") return triggers_.read(file_);
    if (first == "failure") {
      file_.refuse(0,
                   "htsim's switches are not ours; give the scenario a fault with `action: down`");
    }
    if (!is_among(first, kMatrixCounts)) {
      file_.refuse(0,
                   fmt::format("'{}' is none of Nodes, Connections, Triggers, FROM->TO and trigger",
                               file_.word(0)));
    }
    file_.require_form(fmt::format("{} N", file_.word(0)));
    if (counts_.emplace(first, StatedCount{file_.read(1, parse_count), file_.origin(1)}).second)
      return;
    file_.refuse(0, fmt::format("'{}' is given twice", file_.word(0)));
  }

  void check_count(const std::string& what, u64 found) const {
    const auto stated = counts_.find(what);
    if (stated == counts_.end() || stated->second.value == found) return;
    throw InputError(stated->second.origin, fmt::format("{} {} are announced, and {} follow",
                                                        stated->second.value, what, found));
  }

  [[nodiscard]] u32 parse_node(std::string_view word) const {
    const auto nodes = counts_.find("nodes");
    if (nodes != counts_.end() && is_number(word) && parse_count(word) >= nodes->second.value) {
      throw InputError(
          fmt::format("there is no node {} among the {} announced", word, nodes->second.value));
    }
    return names_.parse(word);
  }

  [[nodiscard]] HostPair parse_ends(std::string_view word) const {
    const std::size_t arrow = word.find(kArrow);
    const u32 from = parse_node(word.substr(0, arrow));
    return names_.pair(from, parse_node(word.substr(arrow + kArrow.size())));
  }

  [[nodiscard]] Values find_values() const {
    Values values;
    for (std::size_t at = 1; at < file_.words(); ++at) {
      const ConnectionKey key = file_.read(at, Choice<ConnectionKey>::parse);
      if (values.contains(key))
        file_.refuse(at, fmt::format("'{}' is given twice", file_.word(at)));
      if (key == ConnectionKey::kPrio) {
        file_.refuse(at, "prio orders the pulls of NDP's receiver, and RDMA has none; remove it");
      }
      // The number of a message is only a label, and may be left out.
      const bool is_bare =
          key == ConnectionKey::kMsg && (at + 1 == file_.words() || !is_number(file_.word(at + 1)));
      values[key] = at = is_bare ? at : value_after(file_, at);
    }
    return values;
  }

  void read_connection() {
    using enum ConnectionKey;
    if (flows_.size() == kMaxArrivals) {
      file_.refuse(0, fmt::format("more than the limit of {} flows", kMaxArrivals));
    }
    const HostPair hosts =
        file_.read(0, [this](std::string_view word) { return parse_ends(word); });
    const Values values = find_values();
    const auto id_after = [&](ConnectionKey key) {
      return values.contains(key) ? file_.read(values.at(key), parse_matrix_number) : 0;
    };
    if (!values.contains(kSize)) file_.refuse(0, "the connection has no size");
    if (values.contains(kStart) == values.contains(kTrigger)) {
      file_.refuse(0, "a connection has either a start or a trigger");
    }
    const u32 id = id_after(kId);
    if (values.contains(kMsg)) check_reuse(id, hosts);
    flows_.push_back({.hosts = hosts,
                      .priority = options_.priority,
                      .bytes = read_size(values.at(kSize)),
                      .triggers = {.start = id_after(kTrigger),
                                   .send_done = id_after(kSendDoneTrigger),
                                   .recv_done = id_after(kRecvDoneTrigger)},
                      .connection = values.contains(kMsg) ? id : 0});
    starts_.push_back(values.contains(kStart) ? file_.read(values.at(kStart), Fraction::parse) : 0);
    origins_.push_back(file_.origin(0));
  }

  [[nodiscard]] u64 read_size(std::size_t index) const {
    const u64 bytes = file_.read(index, parse_flow_size);
    if (bytes != 0) return bytes;
    if (options_.allows_endless_flows) return kEndlessFlow;
    file_.refuse(index, "in htsim a flow of size 0 never ends, so it needs `background: true`");
  }

  /// The messages of one id share a connection.
  void check_reuse(u32 id, HostPair hosts) {
    if (id == 0) file_.refuse(0, "a msg needs the id of its connection");
    const HostPair first = reused_.try_emplace(id, hosts).first->second;
    if (first.from == hosts.from && first.to == hosts.to) return;
    file_.refuse(0, fmt::format("connection {} is between two other hosts", id));
  }

  /// htsim's generators write picoseconds, and Broadcom's htsim reads them. The Consortium's reads
  /// microseconds. Nobody spreads flows over less than 100 ns, or with htsim over more than 100 ms.
  [[nodiscard]] Time guess_start_unit() const {
    constexpr double kFewestPicoseconds = 100'000;
    const auto latest = std::ranges::max_element(starts_);
    if (*latest == 0 || *latest >= kFewestPicoseconds) return Time{1};
    plan_.warnings.push_back(fmt::format(
        "{}: the latest start is {}, so starts are read in microseconds and not in picoseconds; "
        "`start_unit` says which",
        origins_[static_cast<std::size_t>(latest - starts_.begin())], *latest));
    return 1us;
  }

  /// A flow with a trigger gets the time of the flow above it, which keeps its place in the
  /// results.
  void set_start_times() {
    const double unit =
        to_nanoseconds(options_.start_unit ? *options_.start_unit : guess_start_unit());
    const auto has_start = [](const Arrival& flow) { return !flow.triggers.waits(); };
    const auto first = std::ranges::find_if(flows_, has_start) - flows_.begin();
    double start = starts_[static_cast<std::size_t>(first)];
    for (std::size_t flow = 0; flow < flows_.size(); ++flow) {
      if (has_start(flows_[flow])) start = starts_[flow];
      try {
        flows_[flow].time = start_after(start * unit);
      } catch (const InputError& error) {
        throw InputError(origins_[flow], error.what());
      }
    }
  }

  LineReader& file_;
  const MatrixOptions& options_;
  Plan& plan_;
  HostNames names_;
  std::map<std::string, StatedCount> counts_;
  MatrixTriggers triggers_;
  std::map<u32, HostPair> reused_;
  // These have an entry for each connection.
  std::vector<Arrival> flows_;
  std::vector<double> starts_;
  std::vector<std::string> origins_;
};

}  // namespace

bool is_line_of_connection_matrix(const LineReader& file) {
  for (std::size_t index = 0; index < file.words(); ++index) {
    const std::string_view word = file.word(index);
    if (word.empty()) continue;
    return is_among(word, kMatrixCounts) || word.find(kArrow) != std::string_view::npos;
  }
  return false;
}

std::vector<Arrival> read_connection_matrix(LineReader& file, const MatrixOptions& options,
                                            Plan& plan) {
  return MatrixReader(file, options, plan).read();
}

}  // namespace qedsim::sim
