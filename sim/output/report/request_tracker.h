#pragma once

#include "sim/host/host.h"
#include "sim/output/report/timeline.h"
#include "sim/output/report/wire_misses.h"

namespace qedsim::sim {

/// Tracks the ramrods and the send requests of one NIC, whichever driver posts them.
///
/// The tracker sees a request from its doorbell to its CQE. A workload that times its own requests
/// also knows when they were posted and polled, so its times are used instead.
class RequestTracker final : private BusListener, private platform::MilestoneObserver {
 public:
  /// Sums over the completed requests that no workload timed.
  struct Totals {
    void serialize(auto& archive) { archive(nic, requests, nanoseconds); }

    std::string nic;
    u64 requests = 0;
    std::array<double, kStages> nanoseconds{};
  };

  /// Each request and ramrod is added to `timeline`, and each request to `misses`. Either may be
  /// null. `process` is the NIC's in the timeline.
  RequestTracker(Timeline* timeline, u32 process, WireMisses* misses, Adapter& adapter);

  [[nodiscard]] const Totals& totals() const { return totals_; }

  /// Adds the requests and ramrods that are still unfinished at `end` to the timeline.
  void finish(Time end);

 private:
  struct SendQueue {
    StageClock clock;
    u64 posted = 0;
    u64 ended = 0;
    bool is_timed_by_workload = false;
    wire::MacAddress responder{};
  };

  void dpi_written(u64 offset, ByteView bytes) override;
  void ramrod_posted(const hsi::Ramrod& ramrod, ByteView data) override;
  void ramrod_answered(const hsi::Ramrod& ramrod, ByteView data, bool ok) override;
  void passed(u16 icid, platform::Milestone milestone, u16 wqes, Time time) override;

  [[nodiscard]] platform::MilestoneObserver* workload_observer(u16 icid) const;
  void listen_to_workload(u16 icid, SendQueue& queue);
  void follow_connection(const hsi::Ramrod& ramrod, ByteView data);
  void add_wire_span(const SendQueue& queue, const std::string& owner, Time end,
                     const StageTimes& stages);
  void abandon(u32 qp, Time time);
  void add_request(u32 qp, u64 number, Time end, StageTimes stages, std::string_view name);
  void add_ramrod(const hsi::Ramrod& ramrod, Time start, Time end, std::string_view result);

  Timeline* timeline_;
  WireMisses* misses_;
  const Host& host_;
  wire::MacAddress address_;
  const Adapter& adapter_;
  bool is_iwarp_ = false;
  Totals totals_;
  u32 process_;
  std::map<u32, SendQueue> queues_;                      ///< By QP.
  std::map<u16, std::pair<hsi::Ramrod, Time>> ramrods_;  ///< By the ramrod's `echo` tag.
  std::map<u32, wire::MacAddress> tcp_peers_;  ///< By the cid of a connection that has no QP yet.
};

}  // namespace qedsim::sim
