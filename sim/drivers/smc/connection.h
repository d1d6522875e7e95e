#pragma once

#include "hal/platform/host.h"
#include "sim/drivers/smc/roster.h"
#include "sim/drivers/smc/stream.h"

namespace qedsim::smc {

/// An RMB of one element, and the send buffer that goes with it.
struct Buffers {
  RmbId id;
  std::unique_ptr<platform::DmaMemory> rmb;
  std::unique_ptr<platform::DmaMemory> outgoing;  ///< In one piece, for the reserved lkey.

  [[nodiscard]] u32 size() const { return static_cast<u32>(rmb->bytes().size()); }
};

/// What a socket and its link group share.
struct Connection {
  u32 token;
  LinkId link;
  Stream stream;
  /// Null until its group has found them.
  std::shared_ptr<Buffers> buffers;

  /// Null until CLC has named it, and empty once the peer has deleted it.
  std::shared_ptr<Token> peer_rmb;
  u64 peer_element_offset = 0;

  /// The device has refused to register an RMB for it.
  bool lacks_memory = false;
  bool is_scheduled = false;
  /// It has left its group, or that has ended. What is in its RMB can still be read.
  bool is_detached = false;
  u32 failovers = 0;
  /// Its handshake waits here, and then its reader and its writer.
  platform::WaitQueue changed;
};

}  // namespace qedsim::smc
