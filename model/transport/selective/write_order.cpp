#include "model/transport/selective/write_order.h"

namespace qedsim::transport {
namespace {

/// The differences wrap, so this holds at the top of the address space too.
constexpr bool ranges_overlap(u64 one, u32 one_length, u64 other, u32 other_length) {
  return one_length != 0 && other_length != 0 &&
         (other - one < one_length || one - other < other_length);
}

}  // namespace

bool overlap(const hsi::SgeList& one, const hsi::SgeList& other) {
  return std::ranges::any_of(one.view(), [&](const hsi::Sge& a) {
    return std::ranges::any_of(other.view(), [&](const hsi::Sge& b) {
      return ranges_overlap(a.address, a.length, b.address, b.length);
    });
  });
}

WriteOrder WriteOrder::starting_at(Psn first) {
  WriteOrder order{};
  order.barrier_ = first;
  return order;
}

/// A READ blocks nothing: without a fence, IBTA lets it see the data of a later WRITE.
void WriteOrder::on_request(wire::OperationTraits traits, const wire::Reth& range, Psn first,
                            Psn end) {
  using enum wire::Message;
  if (blocks_next_) raise_barrier(first);
  blocks_next_ = traits.message == kAtomic || traits.message == kAtomicWrite ||
                 traits.rider == wire::Rider::kInvalidate;
  if (traits.message == kWrite && range.length != 0) on_write(range, first, end);
}

void WriteOrder::on_write(const wire::Reth& range, Psn first, Psn end) {
  // Another key may reach the same memory at another address.
  const bool changes_key = std::exchange(key_, range.key) != range.key;
  for (u32 i = count_; i-- > 0;) {
    const Extent& extent = extents_[i];
    if (changes_key || ranges_overlap(extent.address, extent.length, range.address, range.length)) {
      raise_barrier(extent.end);
      break;
    }
  }
  if (count_ != 0 && first - newest_extent_start_ < kExtentPsns) {
    Extent& newest = extents_[count_ - 1];
    const u64 distance = range.address - newest.address;
    if (distance <= ~u32{0} - range.length) {
      newest = {newest.address, static_cast<u32>(distance + range.length), end};
      return;
    }
  }
  if (count_ == extents_.size()) raise_barrier(extents_.front().end);
  extents_[count_++] = {range.address, range.length, end};
  newest_extent_start_ = first;
}

void WriteOrder::on_progress(Psn executed) { raise_barrier(executed); }

void WriteOrder::raise_barrier(Psn psn) {
  if (psn - barrier_ > Psn::kWindow) return;
  barrier_ = psn;
  const auto live = std::span(extents_).first(count_);
  const auto removed =
      std::ranges::remove_if(live, [&](const Extent& extent) { return !psn.precedes(extent.end); });
  count_ = static_cast<u8>(count_ - removed.size());
}

}  // namespace qedsim::transport
