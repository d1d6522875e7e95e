// XDR (RFC 4506). A structure lists its members once, for both directions:
//
//     static void xdr(auto& self, auto& code) { code(self.offset, self.count); }
//
// libtirpc is not used, because its streams cannot report which items may be moved into chunks, and
// RPC-over-RDMA must know that.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "hal/base/types.h"

namespace qedsim::xdr {

inline constexpr u32 kUnit = 4;

constexpr u64 padded(u64 length) { return round_up<u64>(length, kUnit); }

struct Void {
  static void xdr(auto& /*self*/, auto& /*code*/) {}
};

/// `opaque<Most>`. Plain vectors and strings have no bound but the message's end.
template <u32 Most>
struct Opaque : std::vector<u8> {
  using std::vector<u8>::vector;
};

/// A list in which each element is preceded by TRUE, and which ends with FALSE.
template <class T>
struct List : std::vector<T> {
  using std::vector<T>::vector;
};

/// An `opaque<>` that is eligible for direct data placement (RFC 8166, 3.4.2). It does not own its
/// bytes.
struct Bulk {
  ByteView bytes;
};

/// RDMA_MSGP's padding (RFC 5666, 3.9): bulk data of `threshold` bytes or more starts at a multiple
/// of `alignment`, counted from `origin` bytes in front of the stream.
struct Alignment {
  u32 alignment = 0;
  u32 threshold = 0;
  u64 origin = 0;

  [[nodiscard]] constexpr u64 gap(u64 offset, u64 length) const {
    if (alignment == 0 || length < threshold) return 0;
    return round_up<u64>(origin + offset, alignment) - (origin + offset);
  }
};

/// Where the data of a Bulk lies in a stream, without its length word and its pad.
struct Extent {
  u32 offset;
  u32 length;
};

/// An encoded message.
struct Stream {
  std::vector<u8> bytes;
  std::vector<Extent> bulk;

  [[nodiscard]] ByteView at(Extent extent) const {
    return ByteView(bytes).subspan(extent.offset, extent.length);
  }
  /// Returns the message without the data and padding of the extents in `removed`, which must be in
  /// order (RFC 8166, 3.4.4).
  [[nodiscard]] std::vector<u8> reduced(std::span<const Extent> removed) const;
  [[nodiscard]] std::vector<u8> aligned(const Alignment& alignment) const;
};

template <class T>
concept Word = std::is_same_v<T, u32> || std::is_same_v<T, bool> || std::is_enum_v<T>;

class Writer {
 public:
  void operator()(const auto&... values) { (put(values), ...); }
  /// Called for a union's discriminant that has no arm. Only a Reader treats that as an error.
  void fail() {}

  Stream take() { return std::move(stream_); }

 private:
  void put_word(u32 value);
  void put_fixed(ByteView bytes);
  void put_counted(ByteView bytes);

  void put(Word auto value) { put_word(static_cast<u32>(value)); }
  void put(u64 value) { (*this)(static_cast<u32>(value >> 32), static_cast<u32>(value)); }
  void put(const std::string& text);
  void put(const std::vector<u8>& bytes) { put_counted(bytes); }
  void put(const Bulk& bulk);
  template <std::size_t N>
  void put(const Bytes<N>& bytes) {
    put_fixed(bytes);
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::vector<T>& values) {
    put(static_cast<u32>(values.size()));
    for (const T& value : values) put(value);
  }
  template <class T>
  void put(const List<T>& values) {
    for (const T& value : values) (*this)(true, value);
    put(false);
  }
  template <class T>
  auto put(const T& value) -> decltype(T::xdr(value, *this)) {
    T::xdr(value, *this);
  }

  Stream stream_;
};

/// Decodes XDR. After the first error it reads only zeros, so check `ok` once, at the end.
class Reader {
 public:
  /// `placed` holds data that arrived in chunks. The first Bulk items each take their data from one
  /// of its entries, instead of from the stream.
  explicit Reader(ByteView bytes, std::span<const ByteView> placed = {}, Alignment alignment = {})
      : size_(bytes.size()), rest_(bytes), placed_(placed), alignment_(alignment) {}

  void operator()(auto&... values) { (get(values), ...); }
  void fail();

  template <class T>
  std::optional<T> read() {
    T value{};
    get(value);
    return ok_ ? std::optional(std::move(value)) : std::nullopt;
  }

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] ByteView rest() const { return rest_; }

 private:
  u32 get_word();
  ByteView get_fixed(u64 length);

  template <Word T>
  void get(T& value) {
    const u32 word = get_word();
    value = static_cast<T>(word);
    if (static_cast<u32>(value) != word) fail();
  }
  void get(u64& value);
  void get(std::string& text);
  void get(std::vector<u8>& bytes);
  void get(Bulk& bulk);
  template <u32 Most>
  void get(Opaque<Most>& bytes) {
    get(static_cast<std::vector<u8>&>(bytes));
    if (bytes.size() > Most) fail();
  }
  template <std::size_t N>
  void get(Bytes<N>& bytes) {
    std::ranges::copy(get_fixed(N), bytes.begin());
  }
  template <class T>
  void get(std::optional<T>& value) {
    if (read<bool>().value_or(false)) get(value.emplace());
  }
  template <class T>
  void get(std::vector<T>& values) {
    const u32 count = get_word();
    if (count > rest_.size() / kUnit) return fail();
    while (ok_ && values.size() < count) get(values.emplace_back());
  }
  template <class T>
  void get(List<T>& values) {
    while (read<bool>().value_or(false)) get(values.emplace_back());
  }
  template <class T>
  auto get(T& value) -> decltype(T::xdr(value, *this)) {
    T::xdr(value, *this);
  }

  std::size_t size_;
  ByteView rest_;
  std::span<const ByteView> placed_;
  Alignment alignment_;
  bool ok_ = true;
};

Stream encode(const auto&... values) {
  Writer writer;
  writer(values...);
  return writer.take();
}

}  // namespace qedsim::xdr
