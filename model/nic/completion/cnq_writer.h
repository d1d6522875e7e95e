#pragma once

#include "hal/platform/storm.h"
#include "model/nic/completion/igu.h"
#include "model/nic/state/sparse_table.h"

namespace qedsim::nic {

/// Holds the addresses of the CNQs and their status blocks, and turns the notices of `cnq` into DMA
/// writes and interrupts, in order.
class CnqWriter : public Block {
 public:
  using Block::Block;

  Input<Cnq::Notice> notices{this, "in_notice"};
  Input<platform::Control> controls{this, "in_control"};
  /// Only a resize and the closing of all CNQs are answered.
  Output<platform::ControlReply> replies{this};
  Output<Cnq::Setup> setups{this};
  Output<Igu::CnqBinding> bindings{this};
  /// Indexed by CNQ.
  Input<RegisterWrite> status_addresses{this, "in_status_address"};
  DmaPort dma{this};

 private:
  struct Location {
    Mapping ring{};
    Mapping wanted_ring{};
    u64 status_block = 0;
    u16 block_number = 0;
    u8 status_index = 0;
    bool is_open = false;
    /// Where in the ring `cnq`'s slot 0 lies. It moves only in a ring with more slots than entries.
    u16 first_slot = 0;
  };

  void step(Cycle now) override;
  void start(Transfer transfer);
  void handle_order();
  void write_entry(Location& location, const Cnq::Notice& notice);
  void write(const Cnq::Notice& notice);

  SparseTable<Location> locations_{hsi::kMaxCnqs};
  u32 writes_in_flight_ = 0;

  Counter failures_{this, "failures", "Entries and status blocks that had nowhere to go"};
};

}  // namespace qedsim::nic
