// A header is one table of fields, from which it is encoded, decoded and printed.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "hal/base/enum_names.h"
#include "hal/base/types.h"

namespace qedsim {

enum class BitOrder {
  kWire,  ///< Big-endian; the first field takes the most significant bits of a byte.
  kHost,  ///< Little-endian; the first field takes the least significant bits.
};

/// An integer, flag or enumerator of `Bits` bits, an array of bytes, or a nested layout.
template <std::size_t Bits, class Owner, class Member>
struct Field {
  static constexpr std::size_t kBits = Bits;
  std::string_view name;
  Member Owner::*member;
};

/// Written as zeros and ignored when read.
template <std::size_t Bits>
struct Reserved {
  static constexpr std::size_t kBits = Bits;
};

namespace detail {

template <std::size_t Index, class F>
struct Row {
  F field;
};

/// A replacement for `std::tuple`, which for these tables takes a quarter of the whole build's
/// time.
template <class Indices, class... Fields>
struct Rows;

template <std::size_t... Index, class... Fields>
struct Rows<std::index_sequence<Index...>, Fields...> : Row<Index, Fields>... {
  constexpr void each(const auto& visit) const { (visit(Row<Index, Fields>::field), ...); }
};

template <std::size_t Index, class F>
constexpr F field_at(const Row<Index, F>& row) {
  return row.field;
}

}  // namespace detail

template <BitOrder Order, class... Fields>
struct Layout {
  static constexpr BitOrder kOrder = Order;
  static constexpr std::size_t kBits = (Fields::kBits + ...);
  static_assert(kBits % 8 == 0, "a layout is a whole number of bytes");
  static constexpr std::array<std::size_t, sizeof...(Fields)> kWidths{Fields::kBits...};
  detail::Rows<std::index_sequence_for<Fields...>, Fields...> fields;
};

template <class T>
concept HasLayout = requires {
  T::kLayout;
};

template <HasLayout T>
inline constexpr std::size_t kSizeOf = decltype(T::kLayout)::kBits / 8;

template <std::size_t Bits, class Owner, class Member>
constexpr auto field(std::string_view name, Member Owner::*member) {
  return Field<Bits, Owner, Member>{name, member};
}

template <class Owner, HasLayout Member>
constexpr auto nested(std::string_view name, Member Owner::*member) {
  return field<8 * kSizeOf<Member>>(name, member);
}

template <std::size_t Bits>
constexpr auto reserved() {
  return Reserved<Bits>{};
}

/// A big-endian layout, with the fields in the order in which they are transmitted.
template <class... Fields>
constexpr auto wire_layout(Fields... fields) {
  return Layout<BitOrder::kWire, Fields...>{{{fields}...}};
}

/// A little-endian layout, with the fields from the lowest bit of the lowest address upward.
template <class... Fields>
constexpr auto host_layout(Fields... fields) {
  return Layout<BitOrder::kHost, Fields...>{{{fields}...}};
}

namespace detail {

/// The position of a scalar field. To read it, take `kCount` bytes from byte `kFirst` as one
/// number, and shift that right by `kShift`.
template <BitOrder Order, std::size_t Offset, std::size_t Bits>
struct Place {
  static constexpr std::size_t kFirst = Offset / 8;
  static constexpr std::size_t kCount = divide_up(Offset % 8 + Bits, 8);
  static constexpr std::size_t kShift =
      Order == BitOrder::kHost ? Offset % 8 : kCount * 8 - Offset % 8 - Bits;
  static_assert(kCount <= 8, "a scalar field spans at most 8 bytes");

  static constexpr std::size_t weight(std::size_t byte) {
    return 8 * (Order == BitOrder::kHost ? byte : kCount - 1 - byte);
  }
  static constexpr u64 load(const u8* bytes) {
    u64 word = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kCount; ++i) word |= u64{bytes[kFirst + i]} << weight(i);
    return (word >> kShift) & low_bits(Bits);
  }
  /// The bytes must start as zeros, and the fields must be stored in layout order.
  static constexpr void store(u8* bytes, u64 value) {
    const u64 word = (value & low_bits(Bits)) << kShift;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kCount; ++i) {
      const bool is_shared = i == 0 && Offset % 8 != 0;
      u8& byte = bytes[kFirst + i];
      byte = static_cast<u8>(word >> weight(i) | (is_shared ? byte : 0));
    }
  }
};

template <class T>
concept Scalar = std::is_integral_v<T> || std::is_enum_v<T>;

/// Calls `visit(name, member, place)` for each field from number `Index` on that is not reserved.
template <class T, std::size_t Index = 0, std::size_t Offset = 0, class Visitor>
constexpr void visit_fields(T& value, const Visitor& visit) {
  using Table = decltype(T::kLayout);
  if constexpr (Index < Table::kWidths.size()) {
    constexpr auto kField = field_at<Index>(T::kLayout.fields);
    constexpr std::size_t kBits = Table::kWidths[Index];
    if constexpr (requires { kField.member; }) {
      auto& member = value.*kField.member;
      if constexpr (Scalar<std::remove_cvref_t<decltype(member)>>) {
        visit(kField.name, member, Place<Table::kOrder, Offset, kBits>{});
      } else {
        static_assert(Offset % 8 == 0, "arrays and nested layouts start on a byte");
        visit(kField.name, member, Offset / 8);
      }
    }
    visit_fields<T, Index + 1, Offset + kBits>(value, visit);
  }
}

// `store_fields` and `load_fields` work in place, because the processor stalls if a whole header is
// copied just after its fields were written one by one.

template <HasLayout T>
constexpr void store_fields(u8* zeros, const T& value) {
  visit_fields(value, [&]<class M>(std::string_view, const M& member, auto place) {
    if constexpr (Scalar<M>) {
      place.store(zeros, static_cast<u64>(member));
    } else if constexpr (HasLayout<M>) {
      store_fields(zeros + place, member);
    } else {
      copy_bytes(member, zeros + place);
    }
  });
}

template <HasLayout T>
constexpr void load_fields(const u8* bytes, T& value) {
  visit_fields(value, [&]<class M>(std::string_view, M& member, auto place) {
    if constexpr (Scalar<M>) {
      member = static_cast<M>(place.load(bytes));
    } else if constexpr (HasLayout<M>) {
      load_fields(bytes + place, member);
    } else {
      std::copy_n(bytes + place, member.size(), member.begin());
    }
  });
}

}  // namespace detail

template <HasLayout T>
constexpr Bytes<kSizeOf<T>> encode(const T& value) {
  Bytes<kSizeOf<T>> bytes{};
  detail::store_fields(bytes.data(), value);
  return bytes;
}

/// Writes `value` at the front of `out`, which must have room, and returns the rest of `out`.
template <HasLayout T>
constexpr ByteSpan encode_into(ByteSpan out, const T& value) {
  u8* const bytes = out.first(kSizeOf<T>).data();
  std::fill_n(bytes, kSizeOf<T>, u8{0});
  detail::store_fields(bytes, value);
  return out.subspan(kSizeOf<T>);
}

/// Reads a `T` from the front of `bytes`, which must be long enough.
template <HasLayout T>
constexpr T decode_whole(ByteView bytes) {
  T value{};
  detail::load_fields(bytes.first(kSizeOf<T>).data(), value);
  return value;
}

/// Returns nothing if `bytes` is too short.
template <HasLayout T>
constexpr std::optional<T> decode(ByteView bytes) {
  std::optional<T> value;
  if (bytes.size() >= kSizeOf<T>) detail::load_fields(bytes.data(), value.emplace());
  return value;
}

/// Decodes the front of `bytes` into `value`, and advances `bytes` past it. Returns false if
/// `bytes` is too short.
template <HasLayout T>
constexpr bool take(ByteView& bytes, T& value) {
  if (bytes.size() < kSizeOf<T>) return false;
  detail::load_fields(bytes.data(), value);
  bytes = bytes.subspan(kSizeOf<T>);
  return true;
}

/// Formats the scalar fields as ` name=value`. A flag appears as its name alone, and only when set.
/// Keys, QP numbers, addresses and immediates, recognized by field name, are in hexadecimal.
template <HasLayout T>
std::string describe(const T& value) {
  std::string text;
  detail::visit_fields(value, [&]<class M>(std::string_view name, const M& member, auto) {
    if constexpr (std::is_same_v<M, bool>) {
      if (member) text += fmt::format(" {}", name);
    } else if constexpr (NamedEnum<M>) {
      text += fmt::format(" {}={}", name, name_of(member));
    } else if constexpr (std::is_integral_v<M>) {
      const bool hex = name.ends_with("key") || name.ends_with("qp") || name.ends_with("address") ||
                       name == "immediate";
      text += hex ? fmt::format(" {}={:#x}", name, member) : fmt::format(" {}={}", name, member);
    }
  });
  return text;
}

}  // namespace qedsim
