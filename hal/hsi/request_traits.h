#pragma once

#include "hal/hsi/wqe_elements.h"
#include "hal/wire/roce/operation.h"

namespace qedsim::hsi {

/// Returns the traits of the packet that a work request becomes, if it fits in one packet.
constexpr wire::OperationTraits traits_of(RequestType type) {
  using enum RequestType;
  using wire::Message;
  using wire::Rider;
  switch (type) {
    case kSend: return {.message = Message::kSend};
    case kSendWithImmediate: return {.message = Message::kSend, .rider = Rider::kImmediate};
    case kSendWithInvalidate: return {.message = Message::kSend, .rider = Rider::kInvalidate};
    case kWrite: return {.message = Message::kWrite};
    case kWriteWithImmediate: return {.message = Message::kWrite, .rider = Rider::kImmediate};
    case kRead: return {.message = Message::kRead};
    case kCompareSwap:
    case kFetchAdd: return {.message = Message::kAtomic};
    case kAtomicWrite: return {.message = Message::kAtomicWrite};
    case kFlush: return {.message = Message::kFlush};
    default: return {};
  }
}

/// Whether the request changes a memory key and sends no packet.
constexpr bool is_key_operation(RequestType type) {
  return type >= RequestType::kLocalInvalidate && type <= RequestType::kBind;
}

/// Whether the request sends the data of its local SGEs, or its inline data.
constexpr bool carries_payload(RequestType type) {
  return type < RequestType::kRead || type == RequestType::kAtomicWrite;
}

}  // namespace qedsim::hsi
