#include "sim/workloads/flows/arrivals.h"

#include <cmath>

#include "hal/base/fraction.h"
#include "hal/base/random.h"
#include "hal/wire/net/pfc.h"

namespace qedsim::sim {
namespace {

constexpr std::array<std::string_view, 6> kFlowColumns{"from src source sender",
                                                       "to dst dest destination receiver",
                                                       "priority prio pg tc class queue",
                                                       "port dport",
                                                       "bytes size length",
                                                       "seconds start time arrival"};

bool starts_with_letter(std::string_view word) {
  return std::isalpha(static_cast<unsigned char>(word.front())) != 0;
}

using HostsByName = std::map<std::string, u32, std::less<>>;

u32 parse_host(std::string_view word, const Plan& plan, const HostsByName& by_name) {
  if (!starts_with_letter(word)) {
    if (const auto host = plan.fabric->host_numbered(parse_count(word))) return *host;
    throw InputError(
        fmt::format("{} is not the number of any of the {} hosts", word, plan.hosts.size()));
  }
  if (const auto host = by_name.find(word); host != by_name.end()) return host->second;
  std::vector<std::string> names;
  for (const auto& [name, node] : by_name) names.push_back(name);
  throw InputError(
      fmt::format("unknown host '{}'; the nearest is '{}'", word, nearest(word, names)));
}

/// The word is in seconds, unless it has a unit. It is rounded to whole nanoseconds, since scripts
/// print more digits than that.
Time parse_start(std::string_view word) {
  constexpr Time kLatest = 24h;
  const double nanoseconds = std::isalpha(static_cast<u8>(word.back())) != 0
                                 ? to_nanoseconds(parse_time(word))
                                 : Fraction::parse(word) * 1e9;
  if (nanoseconds > to_nanoseconds(kLatest)) throw InputError("a flow starts within 24 hours");
  return std::llround(nanoseconds) * 1ns;
}

Arrival read_flow(const LineReader& file, const Plan& plan, const HostsByName& by_name) {
  const auto host = [&](std::string_view word) { return parse_host(word, plan, by_name); };
  const HostPair hosts{file.read(0, host), file.read(1, host)};
  if (hosts.from == hosts.to) file.refuse(1, "the flow goes from a host to itself");
  if (const auto cause = mismatch_of(hosts, plan)) {
    file.refuse(1, *cause);
  }
  const u64 priority = file.read(2, parse_count);
  if (priority >= wire::kPriorities) file.refuse(2, "a priority is 0 to 7");
  file.read(3, parse_count);  // The port is not used, since RoCE has only one.
  const u64 bytes = file.read(4, parse_size);
  if (bytes > SizeDistribution::kMaxFlowBytes) file.refuse(4, "a flow is at most 256TiB");
  return {hosts, static_cast<u32>(priority), bytes, file.read(5, parse_start)};
}

/// The older ns3-rdma model has six columns too, of which the last three are PACKETS START END.
/// Such a list is recognised by its rows, which in our format would have no more bytes than
/// seconds.
class PacketListDetector {
 public:
  void see(const LineReader& file, const Arrival& flow) {
    constexpr u64 kPortOfHpccLists = 100;
    const auto bytes = file.read(4, [](std::string_view word) { return word; });
    const bool fits = std::isdigit(static_cast<u8>(bytes.back())) != 0 && flow.time != Time{} &&
                      static_cast<double>(flow.bytes) * 1e9 <= to_nanoseconds(flow.time);
    if (fits && bytes.find('.') != std::string_view::npos) refuse(file.origin(4));
    all_rows_fit_ &= fits;
    if (fits && origin_.empty() && file.read(3, parse_count) != kPortOfHpccLists) {
      origin_ = file.origin(4);
    }
  }

  void refuse_if_all_rows_fit() const {
    if (all_rows_fit_ && !origin_.empty()) refuse(origin_);
  }

 private:
  [[noreturn]] static void refuse(const std::string& origin) {
    throw InputError(
        origin,
        "these look like ns3-rdma's columns PACKETS START END, and a flow list has "
        "PORT BYTES SECONDS; convert it, or if this is a size, write it with its unit B");
  }

  bool all_rows_fit_ = true;
  /// Where the first row is whose port the HPCC model's scripts would not have written.
  std::string origin_;
};

}  // namespace

std::vector<Arrival> read_flow_file(LineReader& file, const Plan& plan) {
  const HostsByName by_name = plan.fabric->host_nodes_by_name();
  const auto is_host = [&](std::string_view word) { return by_name.contains(word); };
  file.next_below_headings(kFlowColumns, is_host);
  std::optional<u64> count;
  const std::string count_origin = file.origin(0);
  if (file.words() == 1) {
    count = file.read(0, parse_count);
    if (count == 0 || count > kMaxArrivals) {
      file.refuse(0, fmt::format("the number of flows is 1 to {}", kMaxArrivals));
    }
    file.next_below_headings(kFlowColumns, is_host);
  }
  std::vector<Arrival> arrivals;
  PacketListDetector packet_list;
  do {
    if (arrivals.size() == kMaxArrivals) {
      file.refuse(0, fmt::format("more than the limit of {} flows", kMaxArrivals));
    }
    file.require_form("FROM TO PRIORITY PORT BYTES SECONDS");
    packet_list.see(file, arrivals.emplace_back(read_flow(file, plan, by_name)));
  } while (arrivals.size() != count && file.next());
  packet_list.refuse_if_all_rows_fit();
  if (count > arrivals.size()) {
    throw InputError(count_origin, fmt::format("{} flows are announced, and only {} follow", *count,
                                               arrivals.size()));
  }
  return arrivals;
}

double OfferedLoad::mean_gap(const Plan& plan, u32 sender) const {
  const auto link_rate = static_cast<double>(plan.fabric->link_of(sender).rate.bits_per_second);
  return sizes.mean() * BitRate::kBitPicosecondsPerByte / (load * link_rate);
}

std::vector<Arrival> draw_arrivals(const OfferedLoad& offer, const Plan& plan,
                                   const std::string& workload) {
  std::vector<Arrival> arrivals;
  for (const u32 sender : offer.senders) {
    std::vector<u32> receivers = offer.receivers;
    std::erase(receivers, sender);
    Random random(plan.seed, workload + ".arrivals." + plan.fabric->name(sender));
    const double mean_gap = offer.mean_gap(plan, sender);
    const auto gap = [&] { return -std::log(1 - random.fraction()) * mean_gap; };
    const auto end = static_cast<double>(offer.duration.count());

    double time = gap();
    while (time < end) {
      const u32 receiver = receivers[random.below(receivers.size())];
      // Whole nanoseconds hide the last bit of the logarithm, which may differ between machines.
      arrivals.push_back({{sender, receiver},
                          offer.priority,
                          offer.sizes.size_at(random.fraction()),
                          static_cast<i64>(time / 1000) * 1ns});
      time += gap();
    }
  }
  return arrivals;
}

}  // namespace qedsim::sim
