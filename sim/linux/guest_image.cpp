#include "sim/linux/guest_image.h"

namespace qedsim::uml {

ByteView guest_image() {
  static constexpr u8 kImage[] = ""
#if __has_include("guest_image.inc")
#include "guest_image.inc"
#endif
      ;
  return ByteView(kImage).first(sizeof kImage - 1);
}

}  // namespace qedsim::uml
