// htsim's .topo file describes a fat-tree of two or three tiers. Each line is a key and a number:
// first those of the whole tree, and then, after `Tier N`, those of each tier.
#include <fmt/core.h>

#include "hal/base/text.h"
#include "sim/fabric/topologies.h"
#include "sim/fabric/topology_file.h"

namespace qedsim::sim {
namespace {

constexpr std::string_view kTreeKeys = "nodes tiers podsize";
constexpr std::string_view kTierKeys =
    "downlink_speed_gbps downlink_latency_ns switch_latency_ns radix_down radix_up bundle "
    "oversubscribed queue_down queue_up";

/// The keys of the whole tree, or of one tier.
class TopoSection {
 public:
  TopoSection(std::string_view keys, std::string origin)
      : keys_(keys), origin_(std::move(origin)) {}

  void read(const LineReader& file) {
    // No product of three values overflows.
    constexpr u64 kLargest = 1U << 21;
    const std::string key = file.read(0, lower_case);
    if (!is_among(key, keys_)) {
      file.refuse(0, fmt::format("unknown key '{}' here; the nearest is '{}'", key,
                                 nearest(key, split(keys_, ' '))));
    }
    const u64 value = file.read(1, parse_count);
    const u64 least = key == "switch_latency_ns" ? 0 : 1;
    if (!key.starts_with("queue") && (value < least || value > kLargest)) {
      file.refuse(1, fmt::format("the range is {} to {}", least, kLargest));
    }
    if (!values_.try_emplace(key, value, file.origin(0)).second)
      file.refuse(0, "this key is given twice");
  }

  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key); }
  [[nodiscard]] u64 get(const std::string& key, std::optional<u64> fallback = std::nullopt) const {
    if (has(key)) return values_.at(key).first;
    if (!fallback) refuse(key, "is required");
    return *fallback;
  }
  [[nodiscard]] const std::string& origin_of(const std::string& key) const {
    return has(key) ? values_.at(key).second : origin_;
  }
  [[noreturn]] void refuse(const std::string& key, const std::string& cause) const {
    throw InputError(origin_of(key), fmt::format("{}: {}", key, cause));
  }
  /// Divides `whole`, which is the number of `what`, by the key's value.
  [[nodiscard]] u64 divide(u64 whole, std::string_view what, const std::string& key,
                           std::optional<u64> fallback = std::nullopt) const {
    const u64 part = get(key, fallback);
    if (whole % part != 0) refuse(key, fmt::format("does not divide the {} {}", whole, what));
    return whole / part;
  }

 private:
  std::string_view keys_;
  std::string origin_;
  std::map<std::string, std::pair<u64, std::string>> values_;
};

class TopoReader {
 public:
  explicit TopoReader(LineReader& file) : tree_(kTreeKeys, first_origin(file)) {
    TopoSection* section = &tree_;
    do {
      file.require_form("KEY NUMBER");
      if (file.read(0, lower_case) != "tier") {
        section->read(file);
        continue;
      }
      const u64 tier = file.read(1, parse_count);
      if (tier >= tier_count())
        file.refuse(1, fmt::format("the tiers are numbered from 0 to {}", tier_count() - 1));
      section = &tiers_.try_emplace(tier, kTierKeys, file.origin(0)).first->second;
    } while (file.next());
    if (tiers_.size() != tier_count())
      tree_.refuse("tiers", fmt::format("only {} are described", tiers_.size()));
  }

  /// Nodes are numbered as hosts, tors, aggs and cores, each in htsim's order.
  Wiring wire() {
    const u64 hosts = tree_.get("nodes");
    const u64 pods = tree_.divide(hosts, "nodes", "podsize");
    const u64 tors_per_pod = tiers_.at(0).divide(hosts / pods, "hosts of a pod", "radix_down");
    const u64 aggs_per_pod = neighbours_above(0);
    const u64 cores_per_agg = tier_count() == 3 ? neighbours_above(1) : 0;
    if (tier_count() == 2 && pods != 1)
      tree_.refuse("podsize", "two tiers are one pod, with all the nodes");
    if (tiers_.at(0).get("bundle", 1) != 1)
      tiers_.at(0).refuse("bundle", "a host has one link in htsim");
    require_neighbours_below(1, tors_per_pod);
    if (tier_count() == 3) require_neighbours_below(2, pods);

    const u64 first_agg = hosts + pods * tors_per_pod;
    const u64 first_core = first_agg + pods * aggs_per_pod;
    wiring_ = {.origin = tree_.origin_of("nodes"),
               .nodes = first_core + aggs_per_pod * cores_per_agg};
    if (wiring_.nodes - hosts > kMaxSwitches) {
      tree_.refuse("nodes", fmt::format("they need {} switches, and the limit is {}",
                                        wiring_.nodes - hosts, kMaxSwitches));
    }
    for (u64 number = hosts; number < wiring_.nodes; ++number) wiring_.switches.insert(number);
    for (u64 host = 0; host < hosts; ++host)
      join(0, host, hosts + host / tiers_.at(0).get("radix_down"));
    for (u64 tor = 0; tor < pods * tors_per_pod; ++tor) {
      for (u64 agg = 0; agg < aggs_per_pod; ++agg) {
        join(1, hosts + tor, first_agg + tor / tors_per_pod * aggs_per_pod + agg);
      }
    }
    for (u64 agg = 0; agg < pods * aggs_per_pod; ++agg) {
      for (u64 core = 0; core < cores_per_agg; ++core) {
        join(2, first_agg + agg, first_core + agg % aggs_per_pod + core * aggs_per_pod);
      }
    }
    check_other_keys();
    return std::move(wiring_);
  }

 private:
  static std::string first_origin(LineReader& file) {
    file.expect("KEY NUMBER");
    return file.origin(0);
  }

  [[nodiscard]] u64 tier_count() const {
    const u64 count = tree_.get("tiers");
    if (count != 2 && count != 3) tree_.refuse("tiers", "must be 2 or 3");
    return count;
  }

  [[nodiscard]] u64 neighbours_above(u64 tier) const {
    return tiers_.at(tier + 1).divide(tiers_.at(tier).get("radix_up"), "uplinks of a switch below",
                                      "bundle", 1);
  }

  void require_neighbours_below(u64 tier, u64 switches) const {
    const u64 links = switches * tiers_.at(tier).get("bundle", 1);
    if (tiers_.at(tier).get("radix_down") == links) return;
    tiers_.at(tier).refuse("radix_down",
                           fmt::format("the tier below brings {} links to each switch", links));
  }

  /// Adds a bundle of the tier's downlinks. A frame enters a switch by one link and leaves by
  /// another, so each takes half of the switch's latency.
  void join(u64 tier, u64 below, u64 above) {
    const TopoSection& upper = tiers_.at(tier);
    const u64 in_switches = upper.get("switch_latency_ns", 0) +
                            (tier == 0 ? 0 : tiers_.at(tier - 1).get("switch_latency_ns", 0));
    const Time delay =
        Time{1ns} * static_cast<i64>(2 * upper.get("downlink_latency_ns") + in_switches) / 2;
    const BitRate rate{upper.get("downlink_speed_gbps") * (1_gbps).bits_per_second};
    for (u64 i = 0; i < upper.get("bundle", 1); ++i) {
      if (wiring_.links.size() == kMaxLinks)
        tree_.refuse("nodes", fmt::format("they need more than the limit of {} links", kMaxLinks));
      wiring_.links.push_back(
          {below, above, rate, delay, 0, upper.origin_of("downlink_speed_gbps")});
    }
  }

  void check_other_keys() {
    for (const auto& [tier, keys] : tiers_) {
      for (const std::string key : {"queue_down", "queue_up"}) {
        if (!keys.has(key)) continue;
        wiring_.warnings.push_back(
            fmt::format("{}: {} is left out, as a switch's ports share fabric.switch.buffer",
                        keys.origin_of(key), key));
      }
      const u64 ratio = keys.get("oversubscribed", 1);
      if (tier + 1 == tier_count()) {
        if (keys.has("radix_up")) keys.refuse("radix_up", "the top tier has no uplinks");
        if (ratio != 1) keys.refuse("oversubscribed", "the top tier has no uplinks");
        continue;
      }
      const u64 down = keys.get("radix_down") * keys.get("downlink_speed_gbps");
      const u64 up = keys.get("radix_up") * tiers_.at(tier + 1).get("downlink_speed_gbps");
      if (down == ratio * up) continue;
      keys.refuse(
          "oversubscribed",
          fmt::format("is {}, but a switch has {} Gb/s down and {} Gb/s up", ratio, down, up));
    }
  }

  TopoSection tree_;
  std::map<u64, TopoSection> tiers_;
  Wiring wiring_;
};

}  // namespace

Wiring read_htsim_topology(LineReader& file) { return TopoReader(file).wire(); }

}  // namespace qedsim::sim
