#include "model/transport/selective/psn_bitmap.h"

namespace qedsim::transport {

PsnBitmap PsnBitmap::decode(ByteView bytes) {
  PsnBitmap bitmap{};
  for (std::size_t i = 0; i < std::min<std::size_t>(bytes.size(), wire::kMaxSackBytes); ++i)
    bitmap.words_[i / 8] |= u64{bytes[i]} << (i % 8 * 8);
  return bitmap;
}

void PsnBitmap::encode_into(ByteSpan out) const {
  for (u32 i = 0, size = encoded_bytes(); i < size; ++i) out[i] = static_cast<u8>(bits_from(8 * i));
}

u32 PsnBitmap::extent() const {
  for (u32 i = kBits / kWordBits; i-- > 0;) {
    if (words_[i] != 0) return i * kWordBits + static_cast<u32>(std::bit_width(words_[i]));
  }
  return 0;
}

u32 PsnBitmap::next_clear(u32 from) const {
  while (bits_from(from) == ~u64{0}) from += kWordBits;
  return from + static_cast<u32>(std::countr_one(bits_from(from)));
}

u32 PsnBitmap::next_set(u32 from) const {
  while (from < kBits && bits_from(from) == 0) from += kWordBits;
  return std::min(kBits, from + static_cast<u32>(std::countr_zero(bits_from(from))));
}

void PsnBitmap::assign(u32 from, u32 count, bool value) {
  for (u32 at = from; at < std::min(kBits, from + count); ++at) {
    u64& word = words_[at / kWordBits];
    const u64 bit = u64{1} << at % kWordBits;
    word = value ? word | bit : word & ~bit;
  }
}

bool PsnBitmap::merge(const PsnBitmap& other, u32 offset) {
  u64 gained = 0;
  for (u32 i = offset / kWordBits; i < words_.size(); ++i) {
    const u32 start = i * kWordBits;
    const u64 bits =
        start < offset ? other.words_[0] << (offset - start) : other.bits_from(start - offset);
    gained |= bits & ~words_[i];
    words_[i] |= bits;
  }
  return gained != 0;
}

void PsnBitmap::slide(u32 count) {
  const u32 used = count == 0 ? 0 : divide_up(extent(), kWordBits);
  for (u32 i = 0; i < used; ++i) words_[i] = bits_from(count + i * kWordBits);
}

}  // namespace qedsim::transport
