// CRCs, computed by ISA-L. To continue a CRC, pass the result for the preceding bytes as `crc`.
#pragma once

#include "hal/base/types.h"

namespace qedsim {

/// The CRC-32 of Ethernet.
u32 crc32_of(ByteView bytes, u32 crc = 0);
/// The CRC-32C of iSCSI (RFC 3720).
u32 crc32c_of(ByteView bytes);
u16 t10_crc_of(ByteView bytes);
/// The CRC-64 of the xz format.
u64 crc64_of(ByteView bytes, u64 crc = 0);

}  // namespace qedsim
