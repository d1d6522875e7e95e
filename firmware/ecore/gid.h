// Converts between the API's GIDs, whose dwords are in host order, and GIDs in wire order.
#pragma once

#include "firmware/ecore/ecore_rdma_api.h"
#include "hal/wire/net/address.h"

namespace qedsim::ecore {

inline wire::Gid to_wire(const ecore_gid& gid, bool ipv4) {
  wire::Gid bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<u8>(gid.dwords[i / 4] >> (24 - 8 * (i % 4)));
  }
  return ipv4 ? wire::gid_of({bytes[0], bytes[1], bytes[2], bytes[3]}) : bytes;
}

/// Converts an IP address as the iWARP calls pass it.
inline wire::Gid to_wire(std::span<const u32, 4> dwords, bool ipv4) {
  return to_wire(ecore_gid{.dwords = {dwords[0], dwords[1], dwords[2], dwords[3]}}, ipv4);
}

inline ecore_gid from_wire(const wire::Gid& bytes, bool ipv4) {
  const ByteView used = ByteView(bytes).last(ipv4 ? 4 : 16);
  ecore_gid gid{.dwords = {}};
  for (std::size_t i = 0; i < used.size(); ++i)
    gid.dwords[i / 4] = gid.dwords[i / 4] << 8 | used[i];
  return gid;
}

}  // namespace qedsim::ecore
