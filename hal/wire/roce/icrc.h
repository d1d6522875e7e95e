// The invariant CRC of RoCE (IBTA vol. 1, annexes A16 and A17).
#pragma once

#include "hal/base/layout.h"

namespace qedsim::wire {

/// Unlike every header, the ICRC is sent least significant byte first.
struct IcrcField {
  u32 value;

  static constexpr auto kLayout = host_layout(field<32>("icrc", &IcrcField::value));
};

inline constexpr u32 kIcrcBytes = kSizeOf<IcrcField>;

/// `packet` runs from the IP header or GRH to just before the ICRC, with its BTH at `bth_offset`.
u32 compute_icrc(ByteView packet, std::size_t bth_offset);

/// Writes the ICRC to the last four bytes of an unpadded RoCE frame. Returns false if the frame is
/// not RoCE.
bool seal_icrc(ByteSpan frame);

}  // namespace qedsim::wire
