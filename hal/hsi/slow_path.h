// The slow path's two rings: ramrods from the host, and events back to it.
#pragma once

#include <optional>

#include "hal/base/layout.h"

namespace qedsim::hsi {

/// Each ring is one page of 16-byte elements.
inline constexpr u32 kSlowPathRingEntries = 256;

enum class Protocol : u8 { kRoce = 2, kCore = 3, kIwarp = 5, kCommon = 8 };

enum class RamrodId : u8 {
  kFunctionInit = 1,
  kFunctionClose = 2,
  kRegisterMr = 3,
  kDeregisterMr = 4,
  kCreateCq = 5,
  kResizeCq = 6,
  kDestroyCq = 7,
  kCreateSrq = 8,
  kModifySrq = 9,
  kDestroySrq = 10,
  kCreateQp = 11,
  kModifyQp = 12,
  kQueryQp = 13,
  kDestroyQp = 14,
  kCreateUdQp = 15,
  kDestroyUdQp = 16,
  // The iWARP connection ramrods, whose numbers are the model's own. iWARP uses the ramrods above
  // for its other objects.
  kTcpOffload = 17,
  kMpaOffload = 18,
  kMpaSendRtr = 19,
  kAbortTcpOffload = 20,
  // The rest are of the common protocol, and their numbers are the model's own.
  kUpdateLimiters = 32,
  kResizeCnq = 33,
  kQueryStatistics = 34,
  kSetMtu = 35,
  kStartLl2 = 36,
  kStopLl2 = 37,
  /// Does nothing. It completes once the engines have processed all earlier doorbells.
  kFence = 38,
};

constexpr Protocol protocol_of(RamrodId id) {
  if (id >= RamrodId::kUpdateLimiters) return Protocol::kCommon;
  return id >= RamrodId::kTcpOffload ? Protocol::kIwarp : Protocol::kRoce;
}

/// Whether the ramrod's completion raises an interrupt. For other ramrods the host polls.
constexpr bool answer_interrupts(RamrodId id) {
  return id == RamrodId::kFence || protocol_of(id) == Protocol::kIwarp;
}

/// Returns the ramrod that destroys the object that `id` creates. It takes the same cid and data.
constexpr std::optional<RamrodId> undo_of(RamrodId id) {
  using enum RamrodId;
  switch (id) {
    case kFunctionInit: return kFunctionClose;
    case kRegisterMr: return kDeregisterMr;
    case kCreateCq: return kDestroyCq;
    case kCreateSrq: return kDestroySrq;
    case kCreateQp: return kDestroyQp;
    case kCreateUdQp: return kDestroyUdQp;
    case kTcpOffload: return kAbortTcpOffload;
    case kStartLl2: return kStopLl2;
    default: return std::nullopt;
  }
}

struct Ramrod {
  u32 cid;
  RamrodId id;
  Protocol protocol;
  u16 echo;  ///< A tag that the device copies into the ramrod's completion event.
  u64 data_address;

  static constexpr auto kLayout =
      host_layout(field<32>("cid", &Ramrod::cid), field<8>("id", &Ramrod::id),
                  field<8>("protocol", &Ramrod::protocol), field<16>("echo", &Ramrod::echo),
                  field<64>("data_address", &Ramrod::data_address));
};

enum class FirmwareResult : u8 {
  kOk = 0,
  kRegisterMrBadState = 1,
  kDeregisterMrBadState = 2,
  kResizeCqError = 3,
  // The vendor publishes no codes for bad input; these are the model's.
  kUnknownRamrod = 16,
  kBadData = 17,
  kBadState = 18,
  kBusy = 19,
  kInjectedFault = 20,  ///< A fault rule has made the ramrod fail.
};

enum class AsyncEvent : u8 {
  kNone,
  kCommunicationEstablished,
  kSqDrained,
  kSrqLimit,
  kLastWqeReached,
  kCqError,
  kLocalInvalidRequest,
  kLocalCatastrophic,
  kLocalAccessError,
  kQpCatastrophic,
  kCqOverflow,
  kSrqEmpty,
  kDestroyQpDone,
};

/// An asynchronous event of the common protocol, which belongs to no object.
enum class DeviceEvent : u8 { kPortUp = 1, kPortDown, kMtuChanged, kDoorbellOverflow };

/// An entry of the event ring: the completion of a ramrod, or an asynchronous event.
struct Event {
  Protocol protocol;
  u8 opcode;  ///< A RamrodId, an AsyncEvent, a StreamEvent or a DeviceEvent.
  u8 vf_id;
  u16 echo;
  FirmwareResult result;
  bool is_async;
  u64 data;

  static constexpr auto kLayout =
      host_layout(field<8>("protocol", &Event::protocol), field<8>("opcode", &Event::opcode),
                  reserved<8>(), field<8>("vf_id", &Event::vf_id), field<16>("echo", &Event::echo),
                  field<8>("result", &Event::result), field<1>("async", &Event::is_async),
                  reserved<7>(), field<64>("data", &Event::data));
};

}  // namespace qedsim::hsi
