#include "sim/linux/virtqueue.h"

namespace qedsim::uml {
namespace {

struct VirtqueueDescriptor {
  u64 address;
  u32 length;
  bool has_next;
  bool is_writable;
  u16 next;

  static constexpr auto kLayout =
      host_layout(field<64>("address", &VirtqueueDescriptor::address),
                  field<32>("length", &VirtqueueDescriptor::length),
                  field<1>("has_next", &VirtqueueDescriptor::has_next),
                  field<1>("is_writable", &VirtqueueDescriptor::is_writable), reserved<14>(),
                  field<16>("next", &VirtqueueDescriptor::next));
};

/// Both rings begin with a word of flags and an index. The available ring's entries are words too.
struct RingWord {
  u16 value;

  static constexpr auto kLayout = host_layout(field<16>("value", &RingWord::value));
};

struct UsedEntry {
  u32 head;
  u32 length;

  static constexpr auto kLayout =
      host_layout(field<32>("head", &UsedEntry::head), field<32>("length", &UsedEntry::length));
};

constexpr u64 kRingIndexOffset = 2;
constexpr u64 kRingEntriesOffset = 4;

u16 ring_word_at(ByteView ring, u64 offset) {
  return decode_whole<RingWord>(ring.subspan(offset)).value;
}

}  // namespace

void Virtqueue::place(u64 descriptors, u64 available, u64 used) {
  if (entries_ == 0) refuse_message("a virtqueue without entries");
  descriptors_ = memory_.at(descriptors, entries_ * kSizeOf<VirtqueueDescriptor>);
  available_ = memory_.at(available, kRingEntriesOffset + entries_ * kSizeOf<RingWord>);
  used_ = memory_.at(used, kRingEntriesOffset + entries_ * kSizeOf<UsedEntry>);
  taken_ = given_back_ = 0;
}

void Virtqueue::decline_kicks() { encode_into(used_, RingWord{1}); }

bool Virtqueue::has_chain() const {
  return !available_.empty() && ring_word_at(available_, kRingIndexOffset) != taken_;
}

Virtqueue::Chain Virtqueue::take() {
  const u32 slot = taken_++ % entries_;
  Chain chain{ring_word_at(available_, kRingEntriesOffset + slot * kSizeOf<RingWord>)};
  u16 index = chain.head;
  for (u32 count = 0; count < entries_ && index < entries_; ++count) {
    const auto descriptor = decode_whole<VirtqueueDescriptor>(
        descriptors_.subspan(index * kSizeOf<VirtqueueDescriptor>));
    const ByteSpan buffer = memory_.at(descriptor.address, descriptor.length);
    if (descriptor.is_writable) {
      chain.response = buffer;
    } else {
      chain.request.insert(chain.request.end(), buffer.begin(), buffer.end());
    }
    if (!descriptor.has_next) return chain;
    index = descriptor.next;
  }
  refuse_message("a broken chain of virtqueue descriptors");
}

void Virtqueue::give_back(const Chain& chain, std::size_t bytes_written) {
  const u32 slot = given_back_++ % entries_;
  encode_into(used_.subspan(kRingEntriesOffset + slot * kSizeOf<UsedEntry>),
              UsedEntry{chain.head, static_cast<u32>(bytes_written)});
  encode_into(used_.subspan(kRingIndexOffset), RingWord{given_back_});
}

}  // namespace qedsim::uml
