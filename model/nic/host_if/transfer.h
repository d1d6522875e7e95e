// The tokens by which blocks reach host memory.
#pragma once

#include "hal/base/buffer.h"
#include "model/kernel/port.h"
#include "model/nic/state/mapping.h"

namespace qedsim::nic {

/// An MSI-X message is a 4-byte posted write, so it cannot pass the data that it announces.
enum class DmaKind : u8 { kRead, kWrite, kInterrupt };

/// A range of one region, to or from `data` at `offset`. For an interrupt, `address` is the vector.
struct Transfer {
  DmaKind kind;
  Mapping mapping;
  u64 address;
  u32 length;
  Buffer data;
  u32 offset = 0;
  u32 tag = 0;

  static Transfer read(u64 address, u32 length, u32 tag = 0) {
    return {DmaKind::kRead, {}, address, length, Buffer(length), 0, tag};
  }
  static Transfer write(const Mapping& mapping, u64 address, ByteView bytes) {
    return {DmaKind::kWrite, mapping, address, static_cast<u32>(bytes.size()),
            Buffer::copy_of(bytes)};
  }
  static Transfer interrupt(u16 vector) { return {DmaKind::kInterrupt, {}, vector, 4}; }
};

/// A read's data has arrived, or a write has left the NIC. Each client gets these in order.
struct TransferDone {
  DmaKind kind;
  bool ok;
  u32 tag;
  Cycle visible_at;  ///< For a write: when it will be in host memory.
  Buffer data;
  bool dif_mismatch = false;
};

/// A block's two ports to the DMA engine.
struct DmaPort {
  explicit DmaPort(Block* owner, std::string_view name = "in_dma")
      : start(owner), done(owner, name) {}

  Output<Transfer> start;
  Input<TransferDone> done;
};

/// A piece of a transfer that is contiguous on the bus. It is one token, timed by its TLPs.
struct Burst {
  DmaKind kind;
  u64 address;
  u32 length;
  Buffer data;
  u32 offset;
  u32 tag;
};

struct BurstDone {
  u32 tag;
  bool ok;
  Cycle visible_at;
};

/// A read or write of up to 8 bytes by the host. `offset` is within its BAR. The last two kinds
/// come from the PCI function's configuration, in order with the host's other accesses.
struct HostAccess {
  enum class Kind : u8 {
    kWrite,
    kRead,
    kReset,
    kUnmasked,  ///< `offset` is a vector whose message is pending.
  };

  u32 offset;
  u32 size;
  Bytes<8> bytes;
  Kind kind = Kind::kWrite;
};

/// The host has posted more elements on an LL2 queue or an Ethernet queue.
struct QueueProducer {
  /// What `number` names. For a receive queue, `value` has the producer of the buffers in its low
  /// 16 bits, and that of the CQEs above them.
  enum class Kind : u8 { kLl2Queue, kEthernetQueue, kLl2Cid, kTransmitCid };

  Kind kind;
  u32 number;
  u32 value;
};

/// A write to one of a row of registers.
struct RegisterWrite {
  u32 index;
  u64 value;
};

}  // namespace qedsim::nic
