#include "sim/host/memory.h"

#include <bit>
#include <cstring>

#include "sim/host/zeroed_bytes.h"

namespace qedsim::sim {
namespace {

// Multiplying by an odd number permutes the page numbers of a zone. Multiplying by that number's
// inverse modulo 2^64 restores them.
constexpr u64 kScatter = 0x9e3779b97f4a7c15;
constexpr u64 kUnscatter = 0xf1de83e19937733d;
static_assert(kScatter * kUnscatter == 1);

/// Prefetches the bytes after a transfer. A stream's next DMA most likely accesses them, and they
/// are seldom in the CPU's cache.
void prefetch_after(ByteView all, u64 offset, std::size_t length) {
  constexpr u64 kLine = 64;
  const u64 end = std::min(all.size(), offset + 2 * length);
#pragma GCC unroll 4
  for (u64 at = offset + length; at < end; at += kLine) __builtin_prefetch(&all[at], 0, 2);
}

}  // namespace

class HostMemory::Allocation final : public platform::DmaMemory {
 public:
  Allocation(HostMemory& memory, u64 size, u32 page_shift, std::string_view purpose,
             ForeignMemory* foreign = nullptr)
      : foreign_(foreign),
        size_(size),
        first_page_(memory.zones_.at(page_shift).size()),
        is_application_buffer_(purpose == kApplicationBuffer),
        page_shift_(page_shift),
        virtual_address_(round_up(memory.next_virtual_address_, u64{1} << page_shift)),
        memory_(memory),
        storage_(foreign != nullptr ? nullptr : allocate_zeroed(size)),
        pages_(std::max<u64>(1, divide_up(size, u64{1} << page_shift))),
        purpose_(purpose) {
    if (!storage_ && foreign == nullptr) throw std::bad_alloc();
    data_ = storage_.get();
    memory.zones_[page_shift].resize(first_page_ + pages_, this);
    memory.by_virtual_address_.emplace_hint(memory.by_virtual_address_.end(), virtual_address_,
                                            this);
    memory.next_virtual_address_ = virtual_address_ + (pages_ << page_shift);
  }
  /// Takes over the pages of `freed`. Pages that belong to another process are replaced by zeroed
  /// ones, because that process may exit.
  explicit Allocation(Allocation* freed)
      : size_(freed->size_),
        first_page_(freed->first_page_),
        is_application_buffer_(freed->is_application_buffer_),
        is_quarantine_copy_(true),
        page_shift_(freed->page_shift_),
        virtual_address_(freed->virtual_address_),
        memory_(freed->memory_),
        storage_(freed->storage_ ? std::move(freed->storage_) : allocate_zeroed(size_)),
        pages_(freed->pages_) {
    data_ = storage_.get();
    if (!storage_) size_ = 0;
  }
  /// Borrows a guest's RAM, whose virtual address here is its bus address.
  Allocation(HostMemory& memory, u64 bus_address, ByteSpan bytes)
      : data_(bytes.data()),
        size_(bytes.size()),
        page_shift_(kLargestPageShift),
        virtual_address_(bus_address),
        memory_(memory) {
    memory.physical_ = this;
  }
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  ~Allocation() override {
    if (is_quarantine_copy_) return;
    if (memory_.physical_ == this) {
      memory_.physical_ = nullptr;
      return;
    }
    memory_.recent_ = {};
    Allocation* new_owner =
        virtual_address_ < memory_.quarantined_below_ ? quarantine_pages() : nullptr;
    std::ranges::fill(std::span(memory_.zones_[page_shift_]).subspan(first_page_, pages_),
                      new_owner);
    memory_.by_virtual_address_.erase(virtual_address_);
  }

  /// Moves the pages to a new allocation that the HostMemory owns, so that they stay mapped for
  /// DMA. Returns that allocation.
  Allocation* quarantine_pages() {
    auto kept = std::make_unique<Allocation>(this);
    Allocation* new_owner = kept.get();
    memory_.quarantined_.push_back(std::move(kept));
    return new_owner;
  }

  [[nodiscard]] ByteSpan bytes() const override { return {data_, data_ != nullptr ? size_ : 0}; }
  [[nodiscard]] u64 virtual_address() const override { return virtual_address_; }
  [[nodiscard]] u32 page_shift() const override { return page_shift_; }
  platform::WaitQueue& written() override { return written_; }

  [[nodiscard]] u64 bus_address(u64 offset) const override {
    if (memory_.physical_ == this) return virtual_address_ + offset;
    const u64 page = first_page_ + (offset >> page_shift_);
    const u64 in_zone = (page * kScatter << page_shift_) & low_bits(kZoneShift);
    return u64{page_shift_} << kZoneShift | in_zone | (offset & low_bits(page_shift_));
  }

 private:
  friend class HostMemory;

  // What each DMA needs comes first, so that it lies in few lines of the CPU's cache.
  ForeignMemory* foreign_ = nullptr;
  u8* data_ = nullptr;
  u64 size_;
  u64 first_page_ = 0;
  bool is_application_buffer_ = false;
  bool is_quarantine_copy_ = false;
  u32 page_shift_;
  u64 virtual_address_;
  platform::WaitQueue written_;

  HostMemory& memory_;
  ZeroedBytes storage_;  ///< Null if the bytes are borrowed or foreign.
  u64 pages_ = 0;
  std::string_view purpose_;
};

std::unique_ptr<platform::DmaMemory> HostMemory::allocate(u64 size, u32 page_shift,
                                                          std::string_view purpose) {
  return std::make_unique<Allocation>(*this, size, page_shift, purpose);
}

std::unique_ptr<platform::DmaMemory> HostMemory::allocate_contiguous(u64 size,
                                                                     std::string_view purpose) {
  const u64 page = std::bit_ceil(std::max<u64>(size, hsi::kRingPageBytes));
  return allocate(size, static_cast<u32>(std::countr_zero(page)), purpose);
}

std::unique_ptr<platform::DmaMemory> HostMemory::pin(ForeignMemory& owner, u64 size,
                                                     std::string_view purpose) {
  return std::make_unique<Allocation>(*this, size, hsi::kMinPageShift, purpose, &owner);
}

std::unique_ptr<platform::DmaMemory> HostMemory::map_physical(u64 bus_address, ByteSpan bytes) {
  return std::make_unique<Allocation>(*this, bus_address, bytes);
}

HostMemory::Place HostMemory::place_of(u64 bus_address, std::size_t length) const {
  if (physical_ != nullptr) [[unlikely]] {
    const u64 offset = bus_address - physical_->virtual_address_;
    const bool is_inside = offset < physical_->size_ && length <= physical_->size_ - offset;
    return is_inside ? Place{physical_, offset} : Place{};
  }
  const u64 page_shift = bus_address >> kZoneShift;
  if (page_shift >= zones_.size()) return {};
  const auto shift = static_cast<u32>(page_shift);
  const u64 page = (bus_address >> shift) * kUnscatter & low_bits(kZoneShift - shift);
  const u64 in_page = bus_address & low_bits(shift);
  if (in_page + length > u64{1} << shift) return {};
  const auto offset_from = [&](u64 first_page) { return ((page - first_page) << shift) + in_page; };

  for (const Extent& buffer : recent_) {
    const u64 offset = offset_from(buffer.first_page);
    if (buffer.page_shift == shift && offset < buffer.size && length <= buffer.size - offset)
      return {buffer.owner, offset, true};
  }
  Allocation* owner = page < zones_[shift].size() ? zones_[shift][page] : nullptr;
  if (owner == nullptr || offset_from(owner->first_page_) + length > owner->size_) return {};
  if (owner->is_application_buffer_)
    recent_ = {Extent{owner, shift, owner->first_page_, owner->size_}, recent_[0]};
  return {owner, offset_from(owner->first_page_), owner->is_application_buffer_};
}

void HostMemory::redirect(platform::DmaMemory& memory, ForeignMemory& owner) {
  static_cast<Allocation&>(memory).foreign_ = &owner;
}

void HostMemory::copy_out(ByteView buffer, u64 offset, ByteSpan bytes) {
  std::memcpy(bytes.data(), buffer.data() + offset, bytes.size());
  prefetch_after(buffer, offset, bytes.size());
}

void HostMemory::copy_in(ByteSpan buffer, u64 offset, ByteView bytes) {
  std::memcpy(buffer.data() + offset, bytes.data(), bytes.size());
  prefetch_after(buffer, offset, bytes.size());
}

bool HostMemory::read(const Place& place, ByteSpan bytes) {
  const auto& owner = static_cast<const Allocation&>(*place.memory);
  if (owner.foreign_ != nullptr) return owner.foreign_->read_for_device(place.offset, bytes);
  copy_out(owner.bytes(), place.offset, bytes);
  return true;
}

void HostMemory::write(const Place& place, ByteView bytes) {
  auto& owner = static_cast<Allocation&>(*place.memory);
  if (owner.foreign_ != nullptr) {
    owner.foreign_->write_for_device(place.offset, bytes);
  } else {
    copy_in(owner.bytes(), place.offset, bytes);
  }
  if (!owner.written_.threads.empty()) cpu_.wake_all(owner.written_);
}

ByteView HostMemory::view(u64 bus_address) const {
  const Place place = place_of(bus_address, 1);
  if (place.memory == nullptr || place.memory->bytes().empty()) return {};
  const u64 page_end = (place.offset | low_bits(place.memory->page_shift())) + 1;
  const ByteView bytes = place.memory->bytes();
  return bytes.first(std::min<u64>(page_end, bytes.size())).subspan(place.offset);
}

std::vector<platform::DmaMemory*> HostMemory::find(std::string_view purpose) const {
  std::vector<platform::DmaMemory*> found;
  for (const auto& [address, allocation] : by_virtual_address_) {
    if (allocation->purpose_ == purpose) found.push_back(allocation);
  }
  return found;
}

}  // namespace qedsim::sim
