#include "sim/output/report/report.h"
#include "sim/host/nic_name.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "sim/output/report/bottleneck.h"
#include "sim/output/report/figures.h"
#include "sim/output/report/page.h"
#include "sim/output/report/slowdown.h"

namespace qedsim::sim {
namespace {

using Curve = History::Curve;

// These limits keep the page small for a large fabric. The most significant items are shown.
constexpr std::size_t kCurvesInPlot = 16;
constexpr std::size_t kLoadsInMap = 18;
constexpr double kLeastLoadInMap = 0.05;  // As a fraction of the heaviest load.
constexpr std::size_t kNicsListed = 8;
constexpr std::size_t kCountersListed = 4000;

double four_figures(double value) { return std::stod(fmt::format("{:.4g}", value)); }

Json curve_json(const Curve& curve) {
  Json json;
  json["scope"] = curve.scope;
  json["metric"] = curve.metric;
  Json& values = json["values"] = Json::array();
  for (const float value : curve.values) {
    values.push_back(std::isnan(value) ? Json() : Json(four_figures(value)));
  }
  return json;
}

/// Ranks a curve by the area under it. A limiter's rate is ranked by its highest minus its lowest
/// value.
double weight_of(const Curve& curve) {
  if (curve.metric != SeriesRow::kRate) {
    return std::accumulate(curve.values.begin(), curve.values.end(), 0.0);
  }
  float lowest = NAN;
  float highest = NAN;
  for (const float rate : curve.values) {
    lowest = std::fmin(lowest, rate);
    highest = std::fmax(highest, rate);
  }
  return std::fmax(highest - lowest, 0.0F);
}

template <class Wanted>
std::vector<const Curve*> heaviest(std::span<const Curve> curves, Wanted wanted) {
  std::multimap<double, const Curve*, std::greater<>> by_weight;
  for (const Curve& curve : curves) {
    const double weight = wanted(curve) ? weight_of(curve) : 0;
    if (weight > 0) by_weight.emplace(weight, &curve);
  }
  std::vector<const Curve*> sorted;
  for (const auto& [weight, curve] : by_weight) sorted.push_back(curve);
  return sorted;
}

Json plots_json(std::span<const Curve> curves) {
  Json plots;
  for (const char* metric : {"goodput_gbps", "queue_bytes", "rate_gbps", "paused_fraction"}) {
    const auto sorted =
        heaviest(curves, [&](const Curve& curve) { return curve.metric == metric; });
    plots[metric]["count"] = sorted.size();
    Json& shown = plots[metric]["curves"] = Json::array();
    for (std::size_t i = 0; i < std::min(sorted.size(), kCurvesInPlot); ++i) {
      shown.push_back(curve_json(*sorted[i]));
    }
  }
  return plots;
}

/// Converts the throughput of each inter-switch port to a utilisation. A host's link is measured at
/// its NIC instead.
void mark_trunks(std::vector<Curve>& curves, const FabricLayout& layout) {
  std::map<std::string, BitRate> trunks;
  for (u32 node = 0; node < layout.nodes(); ++node) {
    for (std::size_t port = 0; !layout.is_host(node) && port < layout.links_at(node).size();
         ++port) {
      const FabricLayout::Link& link = layout.links()[layout.links_at(node)[port]];
      if (layout.is_host(link.across_from(node))) continue;
      trunks[fmt::format("{}.port{}", layout.name(node), port)] = link.rate;
    }
  }
  for (Curve& curve : curves) {
    const auto trunk = trunks.find(curve.scope);
    if (curve.metric != name_of(Metric::kLinkGbps) || trunk == trunks.end()) continue;
    curve.metric = kTrunkLoad;
    for (float& value : curve.values)
      value *= 1e9F / static_cast<float>(trunk->second.bits_per_second);
  }
}

Bottleneck bottleneck_of(const Report& report, const WorkloadSpec& spec,
                         const WorkloadResult& workload) {
  std::set<std::string> ends;
  Time start = workload.flows.empty() ? Time{} : report.end;
  Time finish = workload.flows.empty() || workload.status.empty() ? report.end : Time{};
  for (const FlowResult& flow : workload.flows) {
    ends.insert({flow.from, flow.to});
    start = std::min(start, flow.start.value_or(report.end));
    finish = std::max(finish, flow.finish.value_or(Time{}));
  }
  std::set<std::string> nics;
  for (const std::string& end : ends) {
    const NicName name(end);
    if (spec.uses_all_nics()) {
      nics.emplace(name.host());
    } else {
      nics.insert(name.has_suffix() ? end : end + ".nic0");
    }
  }
  for (const HostSpec& host : report.scenario.hosts) {
    if (workload.flows.empty()) nics.insert(host.name);
  }
  std::vector<std::string> blocks;
  for (const Component* part : report.nic.parts()) blocks.push_back(part->label());
  return find_bottleneck(report.history, start, std::min(finish, report.end), nics, blocks);
}

/// The shares of the stage `wire` that went on cache misses at each end.
Json misses_json(const WireMisses::Totals& totals) {
  const auto share = [&](u128 part) {
    return part == 0 ? 0
                     : four_figures(static_cast<double>(part) / static_cast<double>(totals.wire));
  };
  return {{"requester", share(totals.at_requester)}, {"responder", share(totals.at_responder)}};
}

/// The mean stage times at the NICs that post most. This covers drivers whose messages are not
/// single work requests.
Json nic_stages_json(const std::map<u32, RequestTracker::Totals>& nics, WireMisses& misses) {
  std::multimap<u64, const RequestTracker::Totals*, std::greater<>> by_requests;
  for (const auto& [node, totals] : nics) by_requests.emplace(totals.requests, &totals);
  Json list = Json::array();
  for (const auto& [requests, totals] : by_requests) {
    if (requests == 0 || list.size() == kNicsListed) break;
    Json& entry = list.emplace_back();
    entry["nic"] = totals->nic;
    entry["requests"] = requests;
    entry["wire_misses"] = misses_json(misses.totals_of(totals->nic));
    for (std::size_t stage = 0; stage < kStages; ++stage) {
      entry["stages_ns"][std::string(name_of(static_cast<Stage>(stage)))] =
          four_figures(totals->nanoseconds[stage] / static_cast<double>(requests));
    }
  }
  return list;
}

/// The latency CDF. Each point is a latency and the fraction of messages that took no longer.
Json distribution_json(const Histogram& latency) {
  Json points = Json::array();
  u64 seen = 0;
  for (const auto& [time, count] : latency.distribution()) {
    seen += count;
    points.push_back(
        Json::array({four_figures(to_nanoseconds(time)),
                     static_cast<double>(seen) / static_cast<double>(latency.count())}));
  }
  return points;
}

/// Any block that counts `hits` and `misses` is a cache.
Json caches_json(const Json& hosts) {
  std::multimap<u64, Json, std::greater<>> by_misses;
  for (const auto& [host, parts] : hosts.items()) {
    for (const auto& [nic, blocks] : parts.items()) {
      Json entry;
      u64 misses = 0;
      for (const auto& [block, counters] : blocks.items()) {
        if (!counters.contains("hits") || !counters.contains("misses")) continue;
        entry["caches"][block] = Json::array({counters["hits"], counters["misses"]});
        misses += counters["misses"].get<u64>();
      }
      if (entry.is_null()) continue;
      entry["nic"] = host + "." + nic;
      by_misses.emplace(misses, std::move(entry));
    }
  }
  Json json;
  json["count"] = by_misses.size();
  for (auto& [misses, entry] : by_misses) {
    if (json["nics"].size() < kNicsListed) json["nics"].push_back(std::move(entry));
  }
  return json;
}

Json counters_json(const Json& results) {
  Json json;
  std::size_t count = 0;
  Json listed = Json::array();
  for (const std::string section : {"switches", "hosts"}) {
    for (const auto& [path, value] : figures_of(results[section])) {
      if (value == "0" || ++count > kCountersListed) continue;
      listed.push_back(Json::array({section + "." + path, value}));
    }
  }
  json["count"] = count;
  json["listed"] = std::move(listed);
  return json;
}

Json expectations_json(const Scenario& scenario, const Json& results) {
  Json list = Json::array();
  for (const Expectation& expectation : scenario.expectations) {
    Json& entry = list.emplace_back();
    entry["text"] = expectation.text();
    entry["holds"] = expectation.holds(results);
    entry["actual"] = text_of(expectation.actual(results));
  }
  return list;
}

}  // namespace

std::string Report::html() && {
  std::vector<Curve>& curves = history.curves;
  mark_trunks(curves, scenario.layout);
  std::vector<const Curve*> loads =
      heaviest(curves, [](const Curve& curve) { return is_load(curve.metric); });
  loads.resize(std::min(loads.size(), kLoadsInMap));
  const double least = loads.empty() ? 0 : kLeastLoadInMap * weight_of(*loads.front());
  std::erase_if(loads, [&](const Curve* curve) { return weight_of(*curve) < least; });

  Json data;
  for (const auto& [key, value] : results.items()) {
    if (key != "hosts" && key != "switches") data["results"][key] = value;
  }
  for (std::size_t i = 0; i < workloads.size(); ++i) {
    Json& workload = data["workloads"].emplace_back();
    workload["name"] = *scenario.workloads[i]->name;
    workload["kind"] = *scenario.workloads[i]->kind;
    workload["latency"] = distribution_json(workloads[i]->latency);
    if (has_slowdown_by_size(*scenario.workloads[i])) {
      workload["by_size"] = SlowdownBySize::of(*workloads[i]).json();
    }
    workload["wire_misses"] = misses_json(misses.totals_of(*scenario.workloads[i]->name));
    const auto [suspect, is_saturated, idle] =
        bottleneck_of(*this, *scenario.workloads[i], *workloads[i]);
    workload["idle"] = four_figures(idle);
    if (!suspect) continue;
    Json& bottleneck = workload["bottleneck"];
    bottleneck["scope"] = suspect->curve->scope;
    bottleneck["metric"] = suspect->curve->metric;
    bottleneck["load"] = four_figures(suspect->load);
    bottleneck["saturated"] = is_saturated;
    if (std::ranges::count(loads, suspect->curve) == 0) loads.push_back(suspect->curve);
  }
  data["expectations"] = expectations_json(scenario, results);
  data["stall"] = stall;
  // A JavaScript number cannot hold every 64-bit seed.
  data["seed"] = std::to_string(*scenario.seed);
  data["origin_ns"] = history.origin / 1ns;
  data["bin_ns"] = history.width / 1ns;
  data["bins"] = history.bins;
  data["plots"] = plots_json(curves);
  data["loads"] = Json::array();
  for (const Curve* curve : loads) data["loads"].push_back(curve_json(*curve));
  data["nic_stages"] = nic_stages_json(requests, misses);
  data["caches"] = caches_json(results["hosts"]);
  data["counters"] = counters_json(results);
  data["ladder"] = ladder.json();
  data["scenario"] = resolved_yaml(scenario);

  const bool passed = results["passed"].get<bool>();
  return Page{scenario.title,
              scenario.description.has_value() ? *scenario.description : "",
              passed,
              results.value("interrupted", false) ? "Interrupted"
              : passed                            ? "Passed"
                                                  : "Failed",
              {"time_plots.js", "ladder.js", "slowdown.js", "report.js"}}
      .html(data);
}

}  // namespace qedsim::sim
