// Fixed-width integers, views of bytes, and the arithmetic that goes with them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace qedsim {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using u128 = __uint128_t;

template <std::size_t N>
using Bytes = std::array<u8, N>;
using ByteView = std::span<const u8>;
using ByteSpan = std::span<u8>;

/// Returns the end of the copy. Use this instead of `std::ranges::copy`, which in GCC 12's library
/// copies const bytes one at a time.
template <class Iterator>
constexpr Iterator copy_bytes(ByteView from, Iterator to) {
  return std::copy_n(from.begin(), from.size(), to);
}

template <class T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

/// A mask of the lowest `count` bits.
constexpr u64 low_bits(unsigned count) { return count >= 64 ? ~u64{0} : (u64{1} << count) - 1; }

/// Makes one visitor for `std::visit` out of several lambdas.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace qedsim
