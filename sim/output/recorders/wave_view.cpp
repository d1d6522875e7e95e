#include "sim/output/recorders/wave_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace qedsim::sim {
namespace {

/// The signals that the view shows for each NIC, in the order in which a request passes them.
constexpr std::array<std::string_view, 28> kViewSignals{"driver.posts",
                                                        "doorbell.sq",
                                                        "qp_context.icid",
                                                        "qp_context.hits",
                                                        "qp_context.misses",
                                                        "qp_context.fetches_in_flight",
                                                        "scheduler.turns",
                                                        "wqe_fetch.fetches",
                                                        "wqe_fetch.wqes",
                                                        "pbl_walker.hits",
                                                        "pbl_walker.misses",
                                                        "pbl_walker.misses_in_flight",
                                                        "requester.data_packets",
                                                        "requester.psn",
                                                        "rate_limiter.charged_bytes",
                                                        "gather.payload_bytes",
                                                        "icrc.frames",
                                                        "tx_mac.frames",
                                                        "rx_mac.frames",
                                                        "responder.state",
                                                        "scatter.payload_bytes",
                                                        "responder.acks",
                                                        "requester.acks",
                                                        "cq_writer.cqes",
                                                        "cnq.entries",
                                                        "cnq.status_blocks",
                                                        "cnq.interrupts",
                                                        "driver.completions"};
constexpr std::size_t kNicsInView = 4;

/// GTKWave's flags for a comment, a bit, a decimal number and ASCII text.
constexpr std::string_view kComment = "@200";
constexpr std::string_view kBit = "@28";
constexpr std::string_view kDecimal = "@24";
constexpr std::string_view kText = "@820";

/// The save file's entry for `signal`, labelled `alias`. Dots in the alias become slashes, because
/// GTKWave prints only what follows a dot.
std::string row_of(const ShownSignal& signal, std::string alias) {
  std::ranges::replace(alias, '.', '/');
  if (signal.width == 1) return fmt::format("{}\n+{{{}}} {}\n", kBit, alias, signal.path);
  return fmt::format("{}\n+{{{}}} {}[{}:0]\n", signal.is_text ? kText : kDecimal, alias,
                     signal.path, signal.width - 1);
}

/// At the zoom -N, GTKWave draws 2^N units of time in 200 pixels.
double zoom_for(Time span) {
  constexpr double kWavePixels = 1100;
  return -std::log2(std::max(1.0, static_cast<double>(span.count()) * 200 / kWavePixels));
}

}  // namespace

std::string request_view(std::span<const ShownSignal> signals, Time from, Time to) {
  std::vector<std::pair<std::string, std::array<std::string, kViewSignals.size()>>> nics;
  for (const ShownSignal& signal : signals) {
    const auto* shown = std::ranges::find_if(kViewSignals, [&](std::string_view name) {
      return signal.path.ends_with(fmt::format(".{}", name));
    });
    if (shown == kViewSignals.end()) continue;
    const std::string nic = signal.path.substr(0, signal.path.size() - shown->size() - 1);
    if (nics.empty() || nics.back().first != nic) {
      if (nics.size() == kNicsInView) break;
      nics.push_back({nic, {}});
    }
    nics.back().second[static_cast<std::size_t>(shown - kViewSignals.begin())] =
        row_of(signal, std::string(*shown));
  }

  std::string view = fmt::format(
      "[dumpfile] \"./waves.vcd\"\n[savefile] \"./waves.gtkw\"\n[timestart] {}\n[size] 1440 900\n"
      "*{:.3f} -1\n[signals_width] 300\n[sst_expanded] 0\n",
      from.count(), zoom_for(to - from));
  for (const auto& [nic, rows] : nics) {
    view += fmt::format("{}\n-{}\n{}", kComment, nic, fmt::join(rows, ""));
  }
  return view;
}

}  // namespace qedsim::sim
