#include "model/nic/host_if/pcie.h"

#include "hal/hsi/registers.h"

namespace qedsim::nic {

Pcie::Pcie(const sc_core::sc_module_name& name, ClockDomain& domain, const PcieLink& link,
           PcieUpstream& upstream)
    : Block(name, domain), link_(link), upstream_(upstream), rate_(link.rate()) {
  domain.add_inbound_delay(*link.latency);
}

[[gnu::flatten]] void Pcie::step(Cycle now) {
  if (!host_writes.empty()) receive_host_write();
  receive_completion();
  for (; !tag_releases_.empty() && tag_releases_.front().at <= now; tag_releases_.drop_front()) {
    tags_in_use_ = static_cast<u16>(*tags_in_use_ - tag_releases_.front().count);
  }
  if (!read_data.empty())
    upstream_.complete_read(read_data.pop(), occupy_upstream(link_.completion_bytes(0, 4)));
  send(now);
}

[[gnu::noinline]] void Pcie::receive_host_write() {
  const bool is_doorbell = host_writes.front().offset >= hsi::kDoorbellBar;
  Output<HostAccess>& out = is_doorbell ? doorbells : registers;
  if (!out.has_credit()) return;

  const Time arrival = host_writes.arrival();
  HostAccess write = host_writes.pop();
  const u32 bytes = write.kind == HostAccess::Kind::kWrite
                        ? link_.write_bytes(write.offset, write.size)
                        : PcieLink::kRequestOverhead;
  const Cycle received = occupy_downstream(arrival, bytes);
  if (is_doorbell) write.offset -= u32{hsi::kDoorbellBar};
  out.push(write, received);
}

void Pcie::receive_completion() {
  if (completions.empty() || !reads_done.has_credit()) return;
  const Time arrival = completions.arrival();
  const Completion read = completions.pop();
  const Cycle received = std::max(
      now() + 1, occupy_downstream(arrival, link_.completion_bytes(read.address, read.length)));
  reads_done.push({read.tag, read.ok}, received);
  tag_releases_.push({received, link_.read_requests(read.address, read.length)});
  wake_at(received);
}

/// Returns the cycle by which the last bit has arrived.
Cycle Pcie::occupy_downstream(Time arrival, u32 bytes) {
  downstream_free_ = std::max(downstream_free_, arrival) + rate_.time_for(bytes);
  downstream_bytes_ += bytes;
  return clock().cycle_at(downstream_free_);
}

void Pcie::send(Cycle now) {
  if (bursts.empty()) return;
  // Starting within the cycle in which the link falls free keeps the rate exact.
  const Cycle free = clock().cycle_containing(upstream_free_);
  if (now < free) return wake_at(free);

  const Burst& next = bursts.front();
  const bool is_read = next.kind == DmaKind::kRead;
  const u32 requests = is_read ? link_.read_requests(next.address, next.length) : 0;
  if (is_read ? !claim_tags(requests) : !writes_done.has_credit()) return;

  const u64 address = next.kind == DmaKind::kInterrupt ? 0 : next.address;
  const u32 bytes =
      is_read ? requests * PcieLink::kRequestOverhead : link_.write_bytes(address, next.length);
  const Time arrival = occupy_upstream(bytes);
  if (!is_read) {
    writes_done.push({next.tag, true, clock().cycle_at(arrival)}, clock().cycle_at(upstream_free_));
  }
  upstream_.forward(std::move(bursts.front()), arrival);
  bursts.drop_front();
}

/// Returns the time at which the last bit reaches the root complex.
Time Pcie::occupy_upstream(u32 bytes) {
  upstream_free_ = std::max(upstream_free_, clock().time_of(now())) + rate_.time_for(bytes);
  upstream_bytes_ += bytes;
  return upstream_free_ + *link_.latency;
}

/// A burst that needs more tags than the link has is sent when no other read is outstanding.
bool Pcie::has_tags(u32 count) const {
  return *tags_in_use_ == 0 || *tags_in_use_ + count <= *link_.tags;
}

bool Pcie::claim_tags(u32 count) {
  if (!has_tags(count)) return false;
  tags_in_use_ = static_cast<u16>(*tags_in_use_ + count);
  return true;
}

void Pcie::show_state(Fields& field) const {
  if (bursts.empty()) return show_wait(field, WaitsFor::kNothing);
  const Burst& next = bursts.front();
  const bool lacks_tags =
      next.kind == DmaKind::kRead && !has_tags(link_.read_requests(next.address, next.length));
  show_wait(field, lacks_tags ? WaitsFor::kPcieTags : WaitsFor::kPcieLink);
}

}  // namespace qedsim::nic
