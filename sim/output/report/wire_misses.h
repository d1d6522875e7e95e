#pragma once

#include <deque>
#include <map>
#include <string>

#include "hal/wire/net/address.h"
#include "model/nic/state/cache.h"
#include "sim/output/recorders/recorder.h"
#include "sim/output/report/miss_clock.h"
#include "sim/ranks/ranks.h"

namespace qedsim::sim {

/// Finds how much of the stage `wire` went on cache misses. That stage runs from the fetched WQE to
/// the last answer, so it includes the DMA of both NICs.
class WireMisses final : public Recorder {
 public:
  /// Picoseconds, summed over requests.
  struct Totals {
    u128 wire = 0;
    u128 at_requester = 0;
    u128 at_responder = 0;
  };

  /// The stage `wire` of one request.
  struct Span {
    void serialize(auto& archive) { archive(start, end, requester, responder, owner); }

    Time start;
    Time end;
    wire::MacAddress requester;
    wire::MacAddress responder;
    std::string owner;
  };

  explicit WireMisses(Ranks& ranks) : ranks_(ranks) {}

  void watch(const wire::MacAddress& address, Component& nic);
  /// `owner` is the name of a workload, or the path of a NIC whose requests no workload times.
  Totals& totals_of(const std::string& owner) { return totals_[owner]; }
  void add(Span span) { pending_.push_back(std::move(span)); }

  /// Accounts for the spans that end before `time`, up to which both NICs have been simulated.
  void write_before(Time time) override;
  void close() override {}

 private:
  struct HoldChange {
    void serialize(auto& archive) { archive(nic, is_held_up, time); }

    wire::MacAddress nic;
    bool is_held_up;
    Time time;
  };

  struct CacheWatch final : nic::Cache::Observer {
    CacheWatch(WireMisses& misses, const wire::MacAddress& address) : owner(misses), nic(address) {}

    void hold_changed(bool is_held_up, Time now) override {
      owner.hold_changes_.push_back({nic, is_held_up, now});
    }

    WireMisses& owner;
    wire::MacAddress nic;
  };

  [[nodiscard]] Time missed_at(const wire::MacAddress& nic, const Span& span) const;

  Ranks& ranks_;
  std::deque<CacheWatch> watches_;
  std::vector<HoldChange> hold_changes_;
  std::map<wire::MacAddress, MissClock> clocks_;
  std::map<std::string, Totals> totals_;
  std::vector<Span> pending_;
};

}  // namespace qedsim::sim
