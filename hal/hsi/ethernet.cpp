#include "hal/hsi/ethernet.h"

#include "hal/base/crc.h"

namespace qedsim::hsi {

/// The bin is the top byte, reversed, of a CRC-32C over the address and two zeros. This CRC starts
/// from 0 and is not inverted, and so differs from the usual one by the usual CRC of zeros.
u8 multicast_bin_of(const Bytes<6>& mac) {
  Bytes<8> padded{};
  const u32 of_zeros = crc32c_of(padded);
  copy_bytes(mac, padded.begin());
  const u32 crc = crc32c_of(padded) ^ of_zeros;
  u32 bin = 0;
  for (u32 bit = 0; bit < 8; ++bit) bin |= (crc >> (31 - bit) & 1) << bit;
  return static_cast<u8>(bin);
}

}  // namespace qedsim::hsi
