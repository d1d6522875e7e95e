// The send and receive buffers of a TCP connection. Neither copies data: both keep handles to
// Buffers.
//
// A position is a sequence number less the initial one, in 64 bits, so that it never wraps. The SYN
// is at 0, and the first byte at 1.
#pragma once

#include <map>
#include <optional>

#include "hal/base/buffer.h"
#include "hal/base/ring.h"

namespace qedsim::transport {

/// Part of a buffer, which it keeps alive.
struct Slice {
  Buffer buffer;
  u32 offset = 0;
  u32 size = 0;

  static Slice of(Buffer whole) {
    const u32 size = whole.size();
    return {std::move(whole), 0, size};
  }
  /// `part` must lie in `whole`.
  static Slice of(const Buffer& whole, ByteView part) {
    return {whole, static_cast<u32>(part.data() - whole.bytes().data()),
            static_cast<u32>(part.size())};
  }

  [[nodiscard]] ByteView bytes() const { return buffer.bytes().subspan(offset, size); }
  void drop_front(u32 count) {
    offset += count;
    size -= count;
  }
};

/// What has been written and not yet acknowledged.
class TcpSendQueue {
 public:
  /// The position after the last byte.
  [[nodiscard]] u64 end() const { return end_; }

  void push(Slice bytes, bool ends_record);
  void drop_before(u64 position);
  /// Returns the length of the segment that starts at `position`, which is at most `limit`. If the
  /// queued data does not all fit, the segment ends at the last record boundary that fits, if any.
  [[nodiscard]] u32 cut(u64 position, u32 limit) const;
  void copy(u64 position, ByteSpan out) const;

 private:
  struct Entry {
    Slice bytes;
    u64 end = 0;
    bool ends_record = false;
  };

  /// The first entry that ends after `position`.
  [[nodiscard]] u32 index_of(u64 position) const;

  Ring<Entry> entries_;
  u64 end_ = 1;
};

/// The data that has arrived and has not been read, whether in order or out of order.
class TcpReassembly {
 public:
  /// RCV.NXT: the first position that has not arrived, counting the FIN.
  [[nodiscard]] u64 next() const { return end_ + (has_ended() ? 1 : 0); }
  /// The position after the last byte that has arrived in order.
  [[nodiscard]] u64 end() const { return end_; }
  [[nodiscard]] u32 readable() const { return readable_; }
  /// Whether the FIN and all data before it have arrived.
  [[nodiscard]] bool has_ended() const { return fin_ == end_; }
  [[nodiscard]] bool has_gap() const { return !waiting_.empty() || (fin_ && !has_ended()); }
  /// The number of out-of-order segments that are kept.
  [[nodiscard]] std::size_t waiting() const { return waiting_.size(); }

  /// The bytes may overlap any that came before.
  void add(u64 position, Slice bytes);
  void add_fin(u64 position);
  /// Reads at most `limit` bytes, all from one segment. `readable` must not be 0.
  Slice read(u32 limit);
  /// Copies bytes from the front without consuming them, and returns their number.
  [[nodiscard]] std::size_t peek(ByteSpan out) const;

 private:
  void append(u64 position, Slice bytes);

  Ring<Slice> in_order_;
  std::map<u64, Slice> waiting_;
  u64 end_ = 1;
  u32 readable_ = 0;
  std::optional<u64> fin_;
};

}  // namespace qedsim::transport
