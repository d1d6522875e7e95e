// T10 protection information (SBC-3, 4.22). In a protected region's memory each block of 512 bytes
// is followed by a tuple. Addresses and lengths count only the data, and the wire carries only
// that. A short last block, the runt, has its tuple at an address of its own.
#pragma once

#include "hal/base/layout.h"

namespace qedsim::hsi {

inline constexpr u32 kDifBlockBytes = 512;

struct DifTuple {
  /// A block with this application tag is not checked.
  static constexpr u16 kEscape = 0xffff;

  u16 guard;
  u16 application_tag;
  u32 reference_tag;  ///< The block's number in its region.

  static constexpr auto kLayout =
      wire_layout(field<16>("guard", &DifTuple::guard),
                  field<16>("application_tag", &DifTuple::application_tag),
                  field<32>("reference_tag", &DifTuple::reference_tag));
};

inline constexpr u32 kDifStride = kDifBlockBytes + kSizeOf<DifTuple>;

/// Returns the memory that `data_bytes` occupy with their tuples, starting at a block boundary. A
/// runt's tuple is not included.
constexpr u64 with_dif(u64 data_bytes) {
  return data_bytes + data_bytes / kDifBlockBytes * kSizeOf<DifTuple>;
}

DifTuple dif_tuple_of(ByteView block, u64 number);

/// What the device writes to a region's error address when it reads a block that does not match.
struct DifError {
  u32 block;
  bool wrong_guard;
  bool wrong_reference_tag;

  static constexpr auto kLayout =
      host_layout(field<32>("block", &DifError::block),
                  field<1>("wrong_guard", &DifError::wrong_guard), reserved<1>(),
                  field<1>("wrong_reference_tag", &DifError::wrong_reference_tag), reserved<29>());
};

}  // namespace qedsim::hsi
