#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "hal/wire/roce/selective.h"

namespace qedsim::transport {

/// One bit for each PSN of a window that slides. A PSN is named by its offset from the window's
/// start, and every bit beyond the window is clear.
class PsnBitmap {
 public:
  static constexpr u32 kBits = wire::kSelectiveWindow;

  /// Takes the payload of an ACK.
  static PsnBitmap decode(ByteView bytes);
  /// A whole number of 4-byte words, so that no pad is needed.
  [[nodiscard]] u32 encoded_bytes() const { return divide_up(extent(), 32U) * 4; }
  void encode_into(ByteSpan out) const;

  [[nodiscard]] bool test(u32 offset) const { return (bits_from(offset) & 1) != 0; }
  /// One more than the offset of the last bit that is set, or 0.
  [[nodiscard]] u32 extent() const;
  /// The first clear bit at or after `from`.
  [[nodiscard]] u32 next_clear(u32 from) const;
  /// The first set bit at or after `from`, or `kBits`.
  [[nodiscard]] u32 next_set(u32 from) const;

  /// Sets or clears those of `count` bits that lie in the window.
  void assign(u32 from, u32 count, bool value);
  /// Sets the bits of `other`, whose window starts at `offset`. Returns whether any was clear.
  bool merge(const PsnBitmap& other, u32 offset);
  /// Moves the window's start forward.
  void slide(u32 count);

 private:
  static constexpr u32 kWordBits = 64;

  [[nodiscard]] u64 bits_from(u32 offset) const {
    const auto word = [&](u32 index) { return index < words_.size() ? words_[index] : 0; };
    const u32 index = offset / kWordBits;
    const u32 shift = offset % kWordBits;
    return shift == 0 ? word(index) : word(index) >> shift | word(index + 1) << (kWordBits - shift);
  }

  std::array<u64, kBits / kWordBits> words_;
};

}  // namespace qedsim::transport
