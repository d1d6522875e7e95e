#include "hal/base/crc.h"

#include <isa-l/crc.h>
#include <isa-l/crc64.h>

namespace qedsim {
namespace {

/// Clears the upper halves of the vector registers, which ISA-L 2.30 leaves in use. Otherwise, on
/// Intel processors, the next SSE instruction and the next CRC each cost more than the CRC of a
/// whole frame.
template <class Crc>
Crc with_clean_registers(Crc crc) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx")) asm volatile("vzeroupper" : "+r"(crc));
#endif
  return crc;
}

}  // namespace

u32 crc32_of(ByteView bytes, u32 crc) {
  return with_clean_registers(crc32_gzip_refl(crc, bytes.data(), bytes.size()));
}

u32 crc32c_of(ByteView bytes) {
  // `crc32_iscsi` only reads the buffer, although its parameter is not const.
  return ~with_clean_registers(
      crc32_iscsi(const_cast<u8*>(bytes.data()), static_cast<int>(bytes.size()), ~0U));
}

u16 t10_crc_of(ByteView bytes) {
  return with_clean_registers(crc16_t10dif(0, bytes.data(), bytes.size()));
}

u64 crc64_of(ByteView bytes, u64 crc) {
  return with_clean_registers(crc64_ecma_refl(crc, bytes.data(), bytes.size()));
}

}  // namespace qedsim
