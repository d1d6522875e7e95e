// Contexts are stored in host memory, in pages that ecore gives the device on demand. The host only
// supplies zeroed pages; their contents are private to the device.
#pragma once

#include "hal/hsi/limits.h"

namespace qedsim::hsi {

inline constexpr u32 kContextPageBytes = 64 * 1024;

struct ContextTable {
  u32 contexts;
  u32 context_bytes;

  [[nodiscard]] constexpr u32 per_page() const { return kContextPageBytes / context_bytes; }
  [[nodiscard]] constexpr u32 pages() const { return divide_up(contexts, per_page()); }
  [[nodiscard]] constexpr u32 page_of(u32 index) const { return index / per_page(); }
  [[nodiscard]] constexpr u32 offset_of(u32 index) const {
    return index % per_page() * context_bytes;
  }
};

inline constexpr ContextTable kConnectionContexts{2 * kMaxQps, 976};
inline constexpr ContextTable kTidContexts{kMaxTids, 320};

}  // namespace qedsim::hsi
