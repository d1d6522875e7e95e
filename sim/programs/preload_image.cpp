#include "sim/programs/preload_image.h"

namespace qedsim::programs {

ByteView preload_image() {
  static constexpr u8 kImage[] = ""
#if __has_include("preload_image.inc")
#include "preload_image.inc"
#endif
      ;
  return ByteView(kImage).first(sizeof kImage - 1);
}

}  // namespace qedsim::programs
