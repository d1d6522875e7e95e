// End-to-end credits: the count of free receive WQEs that an ACK carries (IBTA vol. 1, 9.7.7.2).
#pragma once

#include <algorithm>
#include <bit>

#include "hal/base/types.h"

namespace qedsim::transport {

/// Decodes a credit code. The codes mean 0, 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on, up to 32768.
constexpr u32 credits_of(u8 code) { return code < 2 ? code : (2U + code % 2) << (code / 2 - 1); }

/// Encodes a number of free receive WQEs, rounding down.
constexpr u8 credit_code_for(u32 receives) {
  constexpr u32 kHighest = 30;
  if (receives < 2) return static_cast<u8>(receives);
  const u32 top_bit = static_cast<u32>(std::bit_width(receives)) - 1;
  return static_cast<u8>(std::min(kHighest, 2 * top_bit + (receives >> (top_bit - 1) & 1)));
}

}  // namespace qedsim::transport
