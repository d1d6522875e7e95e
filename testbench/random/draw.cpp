#include "testbench/random/draw.h"

#include <regex>

#include "hal/base/random.h"
#include "model/transport/congestion.h"
#include "sim/scenario/ignored_keys.h"

namespace qedsim::sim {
namespace {

std::vector<std::string> extremes_of(const ParamBase& param) {
  static const std::regex kRange(R"(, (\S+) to (\S+))");
  const std::string domain = param.domain();
  if (std::smatch ends; std::regex_search(domain, ends, kRange)) return {ends[1], ends[2]};
  if (!param.shape().choices.empty()) return param.shape().choices;
  if (domain == Flag::kUnit) return {"false", "true"};
  if (param.name() == "ip_version") return {"4", "6"};
  if (param.name() == "variant") {
    const auto names = transport::CongestionAlgorithm::names();
    return {names.begin(), names.end()};
  }
  if (param.name() == "algorithm") return {"none", "dcqcn", "timely", "hpcc", "dctcp"};
  throw std::logic_error(fmt::format("the extremes of {} are not known", param.name()));
}

void list_extremes(const ParamGroup& top, std::vector<Extremes>& list) {
  std::vector<std::pair<const ParamGroup*, std::string>> groups{{&top, ""}};
  for (std::size_t next = 0; next < groups.size(); ++next) {
    const auto [group, path] = groups[next];
    for (const ParamBase* param : group->params())
      list.push_back({fmt::format("{}/{}", path, param->name()), extremes_of(*param)});
    for (const ParamGroup* inner : group->groups())
      groups.emplace_back(inner, fmt::format("{}/{}", path, inner->name()));
  }
}

bool has_any(std::string_view key, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return key.find(word) != key.npos; });
}

class Draw {
 public:
  Draw(u64 seed, Focus focus) : seed_(seed), focus_(focus), random_(seed, "scenario") {}

  Trial trial() {
    protocol_ = pick({"roce-v1", "roce-v2", "roce-v2", "iwarp", "iwarp"});
    if (focus_ == Focus::kSelectiveRepeat && is_iwarp()) protocol_ = "roce-v2";
    hosts_ = one_in(3) ? 3 : 2;
    trial_ = {{{"seed", seed_}, {"stop", "86400s"}}};
    Json& scenario = trial_.scenario;
    scenario["nic"] = {{"protocol", protocol_}};
    if (protocol_ != "roce-v1") scenario["nic"]["ip_version"] = pick({"4", "4", "6"});
    set_extremes(scenario["nic"], pick({0U, 2U, 5U, 12U}), true);
    // The extremes of latency leave out the range in which the NIC's parts race one another.
    if (one_in(5)) scenario["nic"]["pcie"]["latency"] = fmt::format("{}us", up_to(8));
    if (one_in(4)) scenario["fabric"]["link"]["rate"] = pick({"1Gbps", "25Gbps"});
    if (one_in(8)) scenario["fabric"]["switch"] = {{"pfc", false}, {"buffer", "128KiB"}};
    for (u32 index = 0; index < hosts_; ++index) scenario["hosts"].push_back(host(index));
    for (u32 left = pick({1U, 2U, 2U, 3U, 4U}); left > 0; --left) add("workloads", "w", workload());
    for (u32 left = pick({0U, 0U, 1U, 2U}); left > 0; --left) add("faults", "f", link_fault());
    if (is_iwarp() && one_in(8)) corrupt_twice();
    for (u32 left = pick({0U, 0U, 0U, 1U, 3U}); left > 0; --left)
      add("faults", "f", ramrod_fault());
    if (focus_ == Focus::kSelectiveRepeat) disorder_the_fabric();
    trial_.is_cut_short = one_in(25);
    if (trial_.is_cut_short) scenario["stop"] = fmt::format("{}us", up_to(400));
    return trial_;
  }

 private:
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_.below(choices.size())];
  }
  bool one_in(u64 n) { return random_.below(n) == 0; }
  u64 up_to(u64 most) { return 1 + random_.below(most); }
  std::string host_name(u64 index) const { return {static_cast<char>('a' + index % hosts_)}; }
  [[nodiscard]] bool is_iwarp() const { return protocol_ == "iwarp"; }

  void add(const char* list, std::string_view prefix, Json entry) {
    entry["name"] = fmt::format("{}{}", prefix, trial_.scenario[list].size());
    trial_.scenario[list].push_back(std::move(entry));
  }

  [[nodiscard]] bool suits_protocol(std::string_view key) const {
    if (has_any(key, {"/protocol", "/ip_version"})) return false;  // They are drawn first.
    if (has_any(key, {"/tcp_offload/", "/mpa/", "/iwarp/"})) return is_iwarp();
    if (has_any(key, {"/recovery", "/selective/"})) return !is_iwarp();
    return !has_any(key, {"/dcqcn/", "/congestion/", "/timely/", "/hpcc/", "/dctcp/"}) ||
           protocol_ == "roce-v2";
  }

  /// Without it the key would be refused.
  static void switch_on_feature_of(const std::string& key, Json& nic) {
    if (has_any(key, {"/dcqcn/"})) nic["dcqcn"]["enabled"] = "true";
    if (has_any(key, {"/congestion/"})) nic["congestion"]["algorithm"] = "hpcc";
    for (const std::string name : {"timely", "hpcc", "dctcp"}) {
      if (key.starts_with("/" + name)) nic["congestion"]["algorithm"] = name;
    }
    // TIMELY's thresholds must not cross.
    if (has_any(key, {"/timely/low", "/timely/high"}))
      nic["timely"].update({{"low", "0s"}, {"high", "1s"}});
    if (has_any(key, {"/selective/"})) nic["recovery"] = "selective";
    if (has_any(key, {"/decrease_period"})) nic["dcqcn"]["variant"] = "connectx";
  }

  void set_extremes(Json& nic, u32 count, bool is_for_all_hosts) {
    while (count > 0) {
      const auto& [key, values] = nic_extremes()[random_.below(nic_extremes().size())];
      // Hosts that differ in these two may be unable to connect.
      const bool must_agree = has_any(key, {"/rtr", "/mpa_revision"});
      if (!suits_protocol(key) || (must_agree && !is_for_all_hosts)) continue;
      --count;
      // The low ends make queues and caches overflow, so they come more often.
      const u64 index = one_in(3) ? 0 : random_.below(values.size());
      switch_on_feature_of(key, nic);
      nic[Json::json_pointer(key)] = values[index];
      // Only the fastest port has limiters that fast.
      if (index != 0 && key == "/rate_limiter/max_rate")
        nic.update({{"model", "400g"}, {"data_path", "256"}});
      if (index == 0 && has_any(key, {"timeout", "retries", "_rto", "keep_alive_"}))
        trial_.is_impatient = true;
      if (index != 0 && has_any(key, {"_rto"})) trial_.is_slow_to_resend = true;
    }
  }

  Json host(u32 index) {
    Json entry{{"name", host_name(index)}};
    if (one_in(3)) entry["nics"] = 1 + up_to(3);
    if (one_in(3)) set_extremes(entry["nic"], pick({1U, 4U}), false);
    if (one_in(6)) entry["two_level_pbl"] = true;
    if (one_in(6)) entry["page_size"] = "2MiB";
    if (one_in(6)) entry["memory_latency"] = pick({"0s", "3us"});
    if (one_in(4)) entry["cpu"][pick({"post", "poll", "interrupt"})] = pick({"0s", "5us"});
    return entry;
  }

  Json workload() {
    const u64 kind = random_.below(is_iwarp() ? 5 : 7);
    Json entry = kind < 3 ? verbs() : kind == 3 ? flows() : kind == 4 ? nfs() : smc();
    if (focus_ == Focus::kCollectives && !one_in(3)) entry = collective();
    if (entry["kind"] != "flows" && entry["kind"] != "collective") {
      const u64 from = random_.below(hosts_);
      entry["from"] = host_name(from);
      entry["to"] = host_name(from + up_to(hosts_ - 1));
    }
    if (one_in(4)) entry["start"] = fmt::format("{}us", up_to(200));
    if (is_iwarp() || entry.contains("transport")) return entry;
    // Waiting costs no CPU, and with this much patience only a fault can use the retries up.
    entry["ack_timeout"] = "4s";
    if (entry["kind"] == "smc") entry["ack_timeout"] = "200ms";
    if (one_in(16)) {
      entry.update({{"ack_timeout", "1ms"}, {"retry_count", random_.below(2)}});
      trial_.is_impatient = true;
    }
    return entry;
  }

  Json verbs() {
    const std::string op = is_iwarp()
                               ? pick({"send", "send_inv", "write", "read"})
                               : pick({"send", "send_imm", "send_inv", "write", "write_imm", "read",
                                       "read", "fetch_add", "cmp_swap", "atomic_write", "flush"});
    Json entry{{"kind", "verbs"}, {"op", op}, {"count", up_to(12)}, {"qps", pick({1, 1, 2, 9})}};
    if (!has_any(op, {"fetch_add", "cmp_swap", "atomic_write"})) {
      entry["size"] = random_.below(pick({2U, 128U, 3000U, 20'000U}));
      entry["offset"] = random_.below(4096);
      if (entry["size"] <= 128 && op != "read" && one_in(2)) entry["inline"] = true;
    }
    if (one_in(3)) entry["completion"] = "interrupt";
    if (!is_iwarp() && one_in(3)) entry["connect"] = "cm";
    if (!is_iwarp()) entry["mtu"] = pick({256, 1024, 4096});
    if (!is_iwarp() && one_in(4)) entry["start_psn"] = 0x1000000 - up_to(40);
    if (!is_iwarp() && op == "send" && entry["size"] <= 256 && one_in(2)) {
      entry.erase("inline");
      entry["transport"] = "ud";
    } else if (one_in(5)) {
      entry["pattern"] = "pingpong";
    } else {
      vary_stream(entry, op);
    }
    return entry;
  }

  void vary_stream(Json& entry, std::string_view op) {
    entry["depth"] = pick({1, 4, 16});
    if (one_in(3) && (op == "send" || op.ends_with("_imm"))) entry["srq"] = true;
    if (one_in(5)) entry["priority"] = up_to(7);
    if (one_in(5)) {
      entry["batch"] = entry["depth"];
    } else if (!is_iwarp() && one_in(4)) {
      entry["dpm"] = true;
    }
  }

  Json flows() {
    return {{"kind", "flows"},
            {"sizes", QEDSIM_ROOT "/testbench/random/sizes.cdf"},
            {"load", pick({0.3, 1.0})},
            {"duration", pick({"2us", "6us"})},
            {"qps", pick({1, 4, 64})}};
  }

  Json collective() {
    Json entry{
        {"kind", "collective"},
        {"op", pick({"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast"})},
        {"algorithm", pick({"ring", "halving-doubling", "direct"})},
        {"size", up_to(pick({30U, 20'000U}))},
        {"count", up_to(3)}};
    if (one_in(2)) entry["chunk"] = pick({256, 4096});
    // Large chunks leave a QP few slots, so that these messages need credits.
    if (one_in(4)) entry.update({{"size", up_to(100)}, {"count", 40}, {"chunk", "64KiB"}});
    if (!is_iwarp() && one_in(3)) entry["connect"] = "cm";
    return entry;
  }

  Json nfs() {
    const u64 size = up_to(pick({600U, 9000U, 70'000U}));
    Json entry{{"kind", "nfs"},
               {"op", pick({"read", "write"})},
               {"size", size},
               {"bytes", random_.below(4 * size)},
               {"depth", pick({1, 16})},
               {"credits", pick({1, 2, 32})},
               {"inline_threshold", pick({"1KiB", "4KiB"})},
               {"remote_invalidation", one_in(2)},
               {"dialect", pick({"rfc8166", "rfc8166", "rfc5666"})},
               {"completion", pick({"poll", "interrupt"})},
               {"timeout", "600s"}};
    if (one_in(8)) {
      entry.update({{"timeout", fmt::format("{}us", up_to(80))}, {"attempts", up_to(3)}});
      trial_.is_impatient = true;
    }
    return entry;
  }

  Json smc() {
    const u64 size = up_to(pick({100U, 30'000U}));
    return {{"kind", "smc"},
            {"size", size},
            {"bytes", random_.below(5 * size)},
            {"connections", pick({1, 1, 4})},
            {"concurrency", pick({1, 4})},
            {"buffer", pick({"16KiB", "64KiB"})},
            {"pattern", pick({"stream", "stream", "pingpong"})},
            {"port", 7000 + 10 * trial_.scenario["workloads"].size()}};
  }

  Json link_fault() {
    std::string action = pick({"drop", "drop", "corrupt", "duplicate", "delay", "down"});
    // A host's own TCP has no CRC behind its checksum, in which two flipped bits can cancel out.
    if (action == "corrupt" && trial_.scenario.contains("faults")) action = "drop";
    const u64 host = random_.below(hosts_);
    Json rule{{"action", action}, {"link", host_name(host)}, {"optional", true}};
    if (action == "down") {
      if (one_in(2)) rule["link"] = host_name(host) + ".nic0";
      if (trial_.scenario["hosts"][host].contains("nics") && !one_in(3)) {
        rule["link"] = host_name(host) + ".nic1";
      }
      rule["at"] = fmt::format("{}us", up_to(300));
      // Only keep-alive probes tell a silent iWARP connection that its peer has gone for good.
      const bool may_never_probe = has_any(trial_.scenario.dump(), {"keep_alive"});
      if (!one_in(4) || may_never_probe) rule["for"] = pick({"1us", "50us", "3ms"});
      return rule;
    }
    if (action == "delay") rule["by"] = pick({"1us", "30us", "2ms"});
    if (one_in(2)) {
      rule["nth"] = up_to(30);
    } else {
      rule["probability"] = pick({0.003, 0.02});
    }
    return rule;
  }

  /// Loses, delays and duplicates many of the packets of selective repeat, and may spray all
  /// frames.
  void disorder_the_fabric() {
    Json& scenario = trial_.scenario;
    scenario["nic"]["recovery"] = "selective";
    if (protocol_ == "roce-v2" && one_in(4))
      scenario["nic"]["congestion"]["algorithm"] = pick({"dcqcn", "timely", "hpcc", "dctcp"});
    if (one_in(3)) {
      scenario["fabric"].update({{"topology", "leaf-spine"}, {"aggs_per_pod", 3}});
      scenario["fabric"]["switch"]["balancing"] = pick({"spray", "adaptive"});
    }
    for (u32 host = 0; host < hosts_; ++host) {
      for (const std::string action : {"drop", "delay", "duplicate"}) {
        if (one_in(3)) continue;
        Json rule{{"action", action},
                  {"link", host_name(host)},
                  {"match", {{"type", "selective"}}},
                  {"probability", pick({0.01, 0.1})},
                  {"optional", true}};
        if (action == "delay") rule["by"] = pick({"300ns", "3us", "100us"});
        add("faults", "f", rule);
      }
    }
  }

  /// Two flipped bits in one segment can pass TCP's checksum, and then only MPA's CRC is left.
  void corrupt_twice() {
    if (has_any(trial_.scenario.dump(), {"crc"})) return;
    for (const u64 host : {0U, 1U}) {
      add("faults", "f",
          {{"action", "corrupt"},
           {"link", host_name(host)},
           {"match", {{"type", "rdmap_write"}}},
           {"probability", 0.3},
           {"optional", true}});
    }
    trial_.may_have_bad_fpdus = true;
  }

  Json ramrod_fault() {
    using enum hsi::RamrodId;
    // Those that any workload sends come more often.
    auto id = pick({kCreateQp, kModifyQp, kDestroyQp, kRegisterMr, kDeregisterMr, kDestroyCq});
    if (one_in(2)) {
      for (id = {}; !is_named(id);) id = static_cast<hsi::RamrodId>(random_.below(64));
    }
    Json rule{{"action", "fail"},
              {"host", host_name(random_.below(hosts_))},
              {"ramrod", name_of(id)},
              {"optional", true}};
    if (one_in(2)) rule.update({{"action", "delay"}, {"by", pick({"40us", "5s", "6s", "12s"})}});
    if (!one_in(4)) rule["nth"] = up_to(pick({1U, 6U}));
    return rule;
  }

  u64 seed_;
  Focus focus_;
  Random random_;
  std::string protocol_;
  u32 hosts_ = 0;
  Trial trial_;
};

/// `path` names the items of lists, as `--set` does.
void erase_key(Json& scenario, const std::string& path) {
  std::vector<std::string> keys = split(path, '.');
  const std::string last = keys.back();
  keys.pop_back();
  Json* at = &scenario;
  for (const std::string& key : keys) {
    at = at->is_array() ? &*std::find_if(at->begin(), at->end(),
                                         [&](const Json& item) { return item["name"] == key; })
                        : &(*at)[key];
  }
  at->erase(last);
}

/// Leaves only keys that take effect, so that no other counts as tried.
void erase_ignored_keys(Trial& trial) {
  while (true) {
    try {
      parse_trial(trial);
      return;
    } catch (const IgnoredKeyError& error) {
      erase_key(trial.scenario, error.key().path);
    }
  }
}

}  // namespace

const std::vector<Extremes>& nic_extremes() {
  static const std::vector<Extremes> kAll = [] {
    std::vector<Extremes> list;
    list_extremes(HostParams().nic, list);
    return list;
  }();
  return kAll;
}

/// The scenario's own checks say which keys contradict one another.
Trial draw_trial(u64 seed, Focus focus) {
  constexpr int kMostAttempts = 100;
  Draw draw(seed, focus);
  for (int attempt = 1;; ++attempt) {
    Trial trial = draw.trial();
    try {
      erase_ignored_keys(trial);
      return trial;
    } catch (const InputError&) {
      if (attempt == kMostAttempts) throw;
    }
  }
}

}  // namespace qedsim::sim
