// Management datagrams (IBTA vol. 1, 13.4), which travel as UD SENDs between QP1s.
#pragma once

#include "hal/base/layout.h"

namespace qedsim::wire {

inline constexpr u32 kMadQp = 1;
inline constexpr std::size_t kMadBytes = 256;
inline constexpr u8 kMadBaseVersion = 1;
inline constexpr u8 kMadMethodSend = 3;
inline constexpr u8 kMadClassCm = 7;

struct MadHeader {
  u8 base_version = kMadBaseVersion;
  u8 management_class;
  u8 class_version;
  u8 method;
  u16 status;
  u16 class_specific;
  u64 transaction;
  u16 attribute;
  u32 attribute_modifier;

  using H = MadHeader;
  static constexpr auto kLayout = wire_layout(
      field<8>("base_version", &H::base_version), field<8>("class", &H::management_class),
      field<8>("class_version", &H::class_version), field<8>("method", &H::method),
      field<16>("status", &H::status), field<16>("class_specific", &H::class_specific),
      field<64>("transaction", &H::transaction), field<16>("attribute", &H::attribute),
      reserved<16>(), field<32>("attribute_modifier", &H::attribute_modifier));
};

}  // namespace qedsim::wire
