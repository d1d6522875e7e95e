#pragma once

#include "hal/platform/host.h"
#include "sim/drivers/smc/group_tables.h"
#include "sim/drivers/smc/stream.h"

namespace qedsim::smc {

/// An RMB (remote memory buffer) with one element, and its connection's send buffer.
struct Buffers {
  RmbId id;
  std::unique_ptr<platform::DmaMemory> rmb;
  /// Contiguous, for use with the reserved lkey.
  std::unique_ptr<platform::DmaMemory> outgoing;

  [[nodiscard]] u32 size() const { return static_cast<u32>(rmb->bytes().size()); }
};

/// The state of one connection, shared by its socket and its link group.
struct Connection {
  u32 token;
  LinkId link;
  Stream stream;
  /// Null until the link group has assigned buffers.
  std::shared_ptr<Buffers> buffers;

  /// The keys of the peer's RMB. Null until the CLC handshake names the RMB, and empty once the
  /// peer has deleted it.
  std::shared_ptr<KeysByLink> peer_rmb;
  u64 peer_element_offset = 0;

  /// True if the device refused to register an RMB for this connection.
  bool lacks_memory = false;
  bool is_scheduled = false;
  /// True once the connection has left its group, or the group has ended. Data in the RMB can still
  /// be read.
  bool is_detached = false;
  u32 failovers = 0;
  /// The handshake waits on this queue, and later the reader and the writer do.
  platform::WaitQueue changed;
};

}  // namespace qedsim::smc
