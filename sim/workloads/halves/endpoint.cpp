#include "sim/workloads/halves/endpoint.h"

namespace qedsim::sim {
namespace {

std::unique_ptr<platform::DmaMemory> allocate_slots(Host& host, const Endpoint::Options& options) {
  return host.memory().allocate(
      options.region.offset + options.slots * options.slot_bytes + options.spare_bytes,
      static_cast<u32>(std::countr_zero(*host.params().page_size)), HostMemory::kApplicationBuffer);
}

verbs::RegionOptions with_page_list_of(const Host& host, verbs::RegionOptions options) {
  options.two_level = *host.params().two_level_pbl;
  return options;
}

}  // namespace

Endpoint::Endpoint(Adapter& adapter, const Options& options)
    : adapter_(adapter),
      options_(options),
      user_(*adapter.device),
      memory_(allocate_slots(adapter.host, options)),
      region_(domain_, *memory_, with_page_list_of(adapter.host, options.region)),
      cq_(user_, options.cq_entries) {
  if (!options.has_slot_memory) return;
  slots_ = std::make_unique<SlotMemory>(adapter.device->cpu(), memory_->bytes(),
                                        options.region.offset, options.slots, options.slot_bytes);
  HostMemory::redirect(*memory_, *slots_);
}

Endpoint::~Endpoint() {
  for (; !qps_.empty(); qps_.pop_back()) adapter_.observe(qps_.back()->icid(), nullptr);
}

void Endpoint::fill(u64 slot, const Payload& payload, u64 flow, u64 message) {
  const u32 length = payload.length_of(message);
  const std::optional<BytePattern> pattern = payload.pattern_of(flow, message);
  if (slots_ && pattern) return slots_->fill(slot, length, *pattern);
  payload.fill(flow, message, bytes(slot, length));
}

bool Endpoint::holds(u64 slot, const Payload& payload, u64 flow, u64 message) const {
  const std::optional<BytePattern> pattern = payload.pattern_of(flow, message);
  return slots_ && pattern && slots_->holds(slot, payload.length_of(message), *pattern);
}

verbs::QueuePair& Endpoint::add_qp(const verbs::QpOptions& options, StageClock* clock) {
  auto qp = std::make_unique<verbs::QueuePair>(domain_, cq_, cq_, options);
  adapter_.observe(qp->icid(), clock);
  return static_cast<verbs::QueuePair&>(*qps_.emplace_back(std::move(qp)));
}

verbs::DatagramQp& Endpoint::add_datagram_qp(const verbs::DatagramOptions& options) {
  auto qp = std::make_unique<verbs::DatagramQp>(domain_, cq_, cq_, options);
  return static_cast<verbs::DatagramQp&>(*qps_.emplace_back(std::move(qp)));
}

}  // namespace qedsim::sim
