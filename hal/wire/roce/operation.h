// What each transport operation is, and which headers it carries (IBTA vol. 1, 9.2.1).
#pragma once

#include "hal/wire/roce/bth.h"

namespace qedsim::wire {

/// The kind of message that a packet belongs to.
enum class Message : u8 {
  kNone,
  kSend,
  kWrite,
  kRead,
  kAtomic,
  kAtomicWrite,
  kFlush,
  kReadResponse,
  kAck,
  kAtomicAck
};

/// The extra header that a message's last packet carries: ImmDt, IETH or none.
enum class Rider : u8 { kNone, kImmediate, kInvalidate };

struct OperationTraits {
  Message message = Message::kNone;
  bool first = true;
  bool last = true;
  Rider rider = Rider::kNone;

  [[nodiscard]] constexpr bool is_response() const { return message >= Message::kReadResponse; }
  /// Whether this is a request that needs its own response, so that an ACK cannot complete it. Such
  /// requests count against ORD and IRD.
  [[nodiscard]] constexpr bool draws_response() const {
    return message >= Message::kRead && !is_response();
  }
  [[nodiscard]] constexpr bool has_reth() const {
    return message == Message::kWrite ? first : draws_response() && message != Message::kAtomic;
  }
  /// Whether this packet shows that its message consumes a receive WQE.
  [[nodiscard]] constexpr bool needs_receive() const {
    return message == Message::kSend || rider == Rider::kImmediate;
  }
  [[nodiscard]] constexpr bool has_aeth() const { return is_response() && (first || last); }

  bool operator==(const OperationTraits&) const = default;
};

namespace detail {

inline constexpr auto kOperationTraits = [] {
  using enum Operation;
  std::array<OperationTraits, 32> table{};
  const auto row = [&](Operation operation) -> auto& { return table[static_cast<u8>(operation)]; };
  row(kSendFirst) = {Message::kSend, true, false};
  row(kSendMiddle) = {Message::kSend, false, false};
  row(kSendLast) = {Message::kSend, false, true};
  row(kSendLastWithImmediate) = {Message::kSend, false, true, Rider::kImmediate};
  row(kSendLastWithInvalidate) = {Message::kSend, false, true, Rider::kInvalidate};
  row(kSendOnly) = {Message::kSend};
  row(kSendOnlyWithImmediate) = {Message::kSend, true, true, Rider::kImmediate};
  row(kSendOnlyWithInvalidate) = {Message::kSend, true, true, Rider::kInvalidate};
  row(kRdmaWriteFirst) = {Message::kWrite, true, false};
  row(kRdmaWriteMiddle) = {Message::kWrite, false, false};
  row(kRdmaWriteLast) = {Message::kWrite, false, true};
  row(kRdmaWriteLastWithImmediate) = {Message::kWrite, false, true, Rider::kImmediate};
  row(kRdmaWriteOnly) = {Message::kWrite};
  row(kRdmaWriteOnlyWithImmediate) = {Message::kWrite, true, true, Rider::kImmediate};
  row(kRdmaReadRequest) = {Message::kRead};
  row(kRdmaReadResponseFirst) = {Message::kReadResponse, true, false};
  row(kRdmaReadResponseMiddle) = {Message::kReadResponse, false, false};
  row(kRdmaReadResponseLast) = {Message::kReadResponse, false, true};
  row(kRdmaReadResponseOnly) = {Message::kReadResponse};
  row(kAcknowledge) = {Message::kAck};
  row(kAtomicAcknowledge) = {Message::kAtomicAck};
  row(kCompareSwap) = {Message::kAtomic};
  row(kFetchAdd) = {Message::kAtomic};
  row(kAtomicWrite) = {Message::kAtomicWrite};
  row(kFlush) = {Message::kFlush};
  return table;
}();

constexpr std::size_t index_of(OperationTraits traits) {
  return std::size_t{16} * static_cast<u8>(traits.message) +
         std::size_t{4} * static_cast<u8>(traits.rider) + (traits.first ? 2 : 0) +
         (traits.last ? 1 : 0);
}

/// The inverse of `kOperationTraits`, by `index_of`. Where two operations have the same traits, it
/// has the lower. Where none has them, it has a number beyond all.
inline constexpr auto kOperations = [] {
  std::array<Operation, index_of({Message::kAtomicAck, true, true, Rider::kInvalidate}) + 1>
      table{};
  table.fill(static_cast<Operation>(kOperationTraits.size()));
  for (std::size_t code = kOperationTraits.size(); code-- > 0;) {
    table[index_of(kOperationTraits[code])] = static_cast<Operation>(code);
  }
  return table;
}();

}  // namespace detail

/// `message` is `kNone` for an operation that is not defined.
constexpr OperationTraits traits_of(Operation operation) {
  return detail::kOperationTraits[static_cast<u8>(operation) % detail::kOperationTraits.size()];
}

/// Returns the operation of a packet with these traits. The two atomics have the same traits, so
/// both give `kCompareSwap`.
constexpr Operation operation_for(OperationTraits traits) {
  if (!traits.last) traits.rider = Rider::kNone;
  return detail::kOperations[detail::index_of(traits)];
}

}  // namespace qedsim::wire
