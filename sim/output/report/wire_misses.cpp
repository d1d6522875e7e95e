#include "sim/output/report/wire_misses.h"

#include "sim/ranks/gather.h"

namespace qedsim::sim {

void WireMisses::watch(const wire::MacAddress& address, Component& nic) {
  CacheWatch& watch = watches_.emplace_back(*this, address);
  for (Component* part : nic.parts()) {
    if (auto* cache = dynamic_cast<nic::Cache*>(part)) cache->observe(watch);
  }
}

void WireMisses::write_before(Time time) {
  gather(ranks_, hold_changes_);
  for (const HoldChange& change : std::exchange(hold_changes_, {})) {
    clocks_[change.nic].hold_changed(change.is_held_up, change.time);
  }
  gather(ranks_, pending_);
  std::erase_if(pending_, [&](const Span& span) {
    if (span.end >= time) return false;
    Totals& totals = totals_[span.owner];
    const Time whole = span.end - span.start;
    const Time at_requester = missed_at(span.requester, span);
    totals.wire += static_cast<u64>(whole.count());
    totals.at_requester += static_cast<u64>(at_requester.count());
    // Both NICs can wait at once, but the parts must not add up to more than the stage.
    totals.at_responder +=
        static_cast<u64>(std::min(missed_at(span.responder, span), whole - at_requester).count());
    return true;
  });
}

/// A peer has no clock, since nothing is known of its caches.
Time WireMisses::missed_at(const wire::MacAddress& nic, const Span& span) const {
  const auto clock = clocks_.find(nic);
  return clock != clocks_.end() ? clock->second.between(span.start, span.end) : Time{};
}

}  // namespace qedsim::sim
