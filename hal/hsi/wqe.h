// Encodes work queue entries into ring elements, and decodes them.
#pragma once

#include "hal/hsi/limits.h"
#include "hal/hsi/wqe_elements.h"

namespace qedsim::hsi {

inline constexpr u32 kMaxSendElements = 2 + kMaxInlineBytes / kElementBytes;
inline constexpr u32 kMaxReceiveElements = kMaxSges;
inline constexpr u32 kMaxSharedReceiveElements = 1 + kMaxSges;

struct SgeList {
  std::array<Sge, kMaxSges> entries;
  u8 count;

  static SgeList of(const Sge& sge) { return {{sge}, 1}; }

  void push_back(const Sge& sge) { entries[count++] = sge; }
  [[nodiscard]] std::span<const Sge> view() const { return {entries.data(), count}; }
  [[nodiscard]] u64 total_length() const;
};

/// A request that goes on the wire.
struct SendRequest {
  WqeHead head;
  RemoteElement remote;
  AtomicElement atomic;
  SgeList sges;
  Bytes<kMaxInlineBytes> inline_data;  ///< `head.length` bytes, in payload order.

  [[nodiscard]] RequestType type() const { return head.control.type; }
};

/// A local invalidate, a fast registration or a bind.
struct KeyOperation {
  WqeControl control;
  u32 key;
  u32 parent_key;  ///< Used only by a bind.
  u64 address;
  u64 length;
  /// Only a fast registration uses `pbl_address`, `page_shift` and `binding_allowed`.
  u64 pbl_address;
  u8 page_shift;
  bool binding_allowed;
  bool zero_based;
  bool type_2a;
  AccessControl access;
};

/// The elements of one WQE.
struct WqeImage {
  Bytes<std::size_t{kMaxSendElements} * kElementBytes> storage{};
  u8 elements = 0;

  [[nodiscard]] ByteView bytes() const {
    return ByteView(storage).first(std::size_t{elements} * kElementBytes);
  }
};

/// Computes the `elements` field, so the caller need not set it.
WqeImage encode_send(SendRequest request);
WqeImage encode_key_operation(KeyOperation operation);
WqeImage encode_receive(const SgeList& sges);
WqeImage encode_shared_receive(u64 request_id, const SgeList& sges);

RequestType send_type(ByteView first_element);
/// How many elements the WQE that starts with `first_element` claims to have.
u8 send_elements(ByteView first_element);
u8 receive_elements(ByteView first_element);

/// Each decoder returns nothing if the WQE is inconsistent, exceeds a limit, or is of another type.
std::optional<SendRequest> decode_send(ByteView wqe);
std::optional<KeyOperation> decode_key_operation(ByteView wqe);
std::optional<SgeList> decode_receive(ByteView wqe);

/// Reverses each group of 8 bytes, as inline data and legacy DPM bursts are stored.
void reverse_groups(ByteSpan bytes);

}  // namespace qedsim::hsi
