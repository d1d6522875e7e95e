#include "model/nic/state/qp_context.h"

#include "hal/hsi/limits.h"

namespace qedsim::nic {

QpContext::QpContext(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params)
    : Block(name, domain),
      entries_(*params.entries),
      sets_(divide_up(*params.entries, *params.ways)) {}

[[gnu::flatten]] void QpContext::step(Cycle /*now*/) {
  for (Client& client : clients) {
    if (client.releases.empty()) continue;
    const Release release = client.releases.pop();
    Entry& entry = entries_[release.slot];
    --entry.holders;
    entry.dirty = entry.dirty || release.dirty;
  }
  if (!filled.empty()) {
    entries_[filled.pop()].filling = false;
    fetches_in_flight_ = static_cast<u8>(*fetches_in_flight_ - 1);
  }
  arbitrate();
  for (const u32 client : {0U, 1U}) {
    if (!awaiting_grant_[client].empty()) grant(client);
  }
  report_hold(*this);
}

bool QpContext::is_held_up() const {
  return std::ranges::any_of(awaiting_grant_, [&](const Ring<u16>& queue) {
    return !queue.empty() && entries_[queue.front()].filling;
  });
}

void QpContext::arbitrate() {
  for (const u32 client : {favoured_client_, 1 - favoured_client_}) {
    Input<u16>& acquires = clients[client].acquires;
    if (acquires.empty() || awaiting_grant_[client].size() == kQueueDepth) continue;
    // A client that must wait for a free way blocks the other client. Otherwise the other's hits
    // could keep that way busy for ever.
    const u32 slot = acquire(acquires.front());
    favoured_client_ = slot != kNoSlot ? 1 - client : client;
    if (slot != kNoSlot) {
      icid_ = acquires.pop();
      awaiting_grant_[client].push(static_cast<u16>(slot));
    }
    return;
  }
}

u32 QpContext::acquire(u16 icid) {
  // Traffic in one direction uses only odd or only even icids, and must still reach every set.
  const u32 set = (hsi::qp_index_of(icid) + (hsi::is_requester(icid) ? sets_ / 2 : 0)) % sets_;
  u32 victim = kNoSlot;
  for (u32 slot = set; slot < entries_.size(); slot += sets_) {
    Entry& entry = entries_[slot];
    if (entry.valid && entry.icid == icid) {
      ++entry.holders;
      entry.last_use = ++uses_;
      ++hits_;
      return slot;
    }
    if (entry.holders == 0 && (victim == kNoSlot || entry.last_use < entries_[victim].last_use)) {
      victim = slot;
    }
  }
  if (victim == kNoSlot || !swaps.has_credit()) return kNoSlot;

  Entry& entry = entries_[victim];
  swaps.push({static_cast<u16>(victim), icid, entry.dirty, entry.dirty ? entry.icid : u16{0}});
  if (entry.dirty) ++write_backs_;
  ++misses_;
  fetches_in_flight_ = static_cast<u8>(*fetches_in_flight_ + 1);
  entry = {.valid = true, .filling = true, .holders = 1, .icid = icid, .last_use = ++uses_};
  return victim;
}

void QpContext::grant(u32 client) {
  Ring<u16>& queue = awaiting_grant_[client];
  const auto front_is_ready = [&] { return !queue.empty() && !entries_[queue.front()].filling; };
  if (!front_is_ready() || !clients[client].grants.has_credit()) return;
  clients[client].grants.push(queue.pop());
  if (front_is_ready()) wake_next();
}

void QpContext::show_state(Fields& field) const {
  std::optional<u16> missing;
  for (const Ring<u16>& queue : awaiting_grant_) {
    if (!queue.empty() && entries_[queue.front()].filling) missing = entries_[queue.front()].icid;
  }
  show_wait(field, missing ? WaitsFor::kMemory : WaitsFor::kNothing);
  show_qp(field, missing);
}

}  // namespace qedsim::nic
