// Contexts are stored in host memory, in pages that ecore gives the device on demand. The host
// supplies zeroed pages, and writes only the slow-path queue's context. The rest is private to the
// device.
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

/// qedsim's ecore gives the slow-path queue this cid, and its LL2 connections the next ones.
inline constexpr u32 kFirstCoreCid = 2 * kMaxQps;

inline constexpr ContextTable kConnectionContexts{kFirstCoreCid + 1, 1280};
/// The part of a QP's context that the device caches, and so moves over PCIe.
inline constexpr u32 kCachedContextBytes = 976;
/// Where the slow-path queue's context has the address of the ramrod ring.
inline constexpr u32 kRamrodRingInContext = 0x80;
inline constexpr ContextTable kTidContexts{kMaxTids, 320};

/// A line of the ILT holds the address of one page of contexts.
inline constexpr u64 kIltLineIsValid = u64{1} << 52;
constexpr u64 ilt_line_for(u64 page) { return page >> 12 | kIltLineIsValid; }
/// Returns 0 for a line that is not valid.
constexpr u64 page_in_ilt_line(u64 line) { return (line & kIltLineIsValid) != 0 ? line << 12 : 0; }

}  // namespace qedsim::hsi
