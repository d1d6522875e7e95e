// What the firmware tells the data path about LL2 queues, Ethernet queues and the vport. A queue is
// known by its cid. An LL2 connection has one cid for both of its queues.
#pragma once

#include <variant>
#include <vector>

#include "hal/hsi/ethernet.h"
#include "hal/hsi/interrupt.h"
#include "hal/hsi/ll2.h"
#include "hal/platform/identities.h"

namespace qedsim::platform::frames {

/// Where a queue reports its count.
struct StatusIndex {
  u16 block;
  u8 index;
  std::optional<hsi::QueueZone> zone;
};

/// A ring behind a PBL.
struct ListedRing {
  u64 pbl_address;
  u16 pages;
  Generation generation;
};

struct StartReceiving {
  u32 cid;
  u16 queue;                        ///< The number by which the host writes the producers.
  std::optional<hsi::Ll2Kind> ll2;  ///< Empty for an Ethernet queue.
  u64 buffer_page_address;
  ListedRing cqes;
  StatusIndex status;
  u16 buffer_bytes;  ///< For an Ethernet queue, which takes the settings below from the vport.
  u16 mtu;
  bool strips_vlan;
  bool drops_ttl0;
  bool strips_headers;  ///< A buffer gets a UD packet's GRH and payload.
};

struct StartSending {
  u32 cid;
  bool is_ll2;
  ListedRing descriptors;
  StatusIndex status;
  // These are for an LL2 queue.
  u16 mtu;
  bool appends_icrc;
  bool returns_syns;
};

using Cqe = Bytes<hsi::kFrameCqeBytes>;

/// Writes a slow-path CQE behind the frames that a receive queue has taken. The reply is not `ok`
/// if the ring has no room for it.
struct Mark {
  u32 cid;
  Cqe cqe;
  bool is_last;  ///< The queue takes no more frames.
};

struct StopReceiving {
  u32 cid;
};
struct StopSending {
  u32 cid;
};

struct Filter {
  hsi::FilterType type;
  Bytes<6> mac;  ///< Zeros if the type has no MAC address, as `vlan` is 0 if it has no VLAN.
  u16 vlan;

  bool operator==(const Filter&) const = default;
};

/// All zeros is a function with no vport.
struct Vport {
  bool receives;
  bool transmits;
  u16 mtu;
  bool strips_vlan;
  bool drops_ttl0;
  bool takes_any_vlan;
  hsi::ReceiveMode mode;
  hsi::MulticastBins bins;
  std::vector<Filter> filters;
};

/// Stops every queue, and the vport.
struct Reset {};

/// The reply to each order comes once all DMA that the queues have started has ended.
using Order =
    std::variant<StartReceiving, StartSending, Mark, StopReceiving, StopSending, Vport, Reset>;

}  // namespace qedsim::platform::frames
