#pragma once

#include "hal/base/param.h"
#include "model/kernel/port.h"
#include "model/nic/state/cache.h"
#include "model/nic/state/sparse_table.h"
#include "model/nic/waits_for.h"

namespace qedsim::nic {

/// The directory of a set-associative cache of connection contexts, which live in host memory.
/// The bodies are in an SRAM outside it. A client acquires a context, is granted its slot, and
/// has the slot to itself until it releases it.
///
/// Each cycle it takes one acquire, one fill, and a release from each client, and gives each client
/// one grant. A client's grants come in order. A hit with no acquire waiting before it is granted
/// in the cycle of its acquire. Replacement is LRU among the ways that nobody holds.
class QpContext : public Block, public Cache {
 public:
  struct Params : ParamGroup {
    using ParamGroup::ParamGroup;
    Param<Count> entries{
        this, "entries", 320, {1, 65536}, "Contexts on chip; a QP has one for each direction"};
    Param<Count> ways{this, "ways", 4, {1, 64}, "Most entries in one set"};
  };

  struct Release {
    u16 slot;
    bool dirty;

    static void fields(auto& release, auto&& field) {
      field("slot", 16, release.slot);
      field("dirty", 1, release.dirty);
    }
  };

  /// Write the slot back to `evicted` if asked, then fill it from `icid`.
  struct Swap {
    u16 slot;
    u16 icid;
    bool write_back;
    u16 evicted;

    bool operator==(const Swap&) const = default;

    static void fields(auto& swap, auto&& field) {
      field("slot", 16, swap.slot);
      field("icid", 16, swap.icid);
      field("write_back", 1, swap.write_back);
      field("evicted", 16, swap.evicted);
    }
  };

  struct Client {
    Client(Block* owner, std::string_view acquire_name, std::string_view release_name)
        : acquires(owner, acquire_name, show_qp), grants(owner), releases(owner, release_name) {}

    Input<u16> acquires;  ///< An icid.
    Output<u16> grants;   ///< Its slot.
    Input<Release> releases;
  };

  QpContext(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params);

  /// The responder and the requester.
  std::array<Client, 2> clients{{{this, "in_responder_acquire", "in_responder_release"},
                                 {this, "in_requester_acquire", "in_requester_release"}}};
  Output<Swap> swaps{this};
  Input<u16> filled{this, "in_filled", show_as<"slot">};  ///< A slot.

 private:
  /// Acquires of one client that may await their grant.
  static constexpr u32 kQueueDepth = 16;
  static constexpr u32 kNoSlot = ~u32{0};

  struct Entry {
    bool valid;
    bool filling;
    bool dirty;
    u8 holders;
    u16 icid;
    u64 last_use;
  };

  void step(Cycle now) override;
  void show_state(Fields& field) const override;
  [[nodiscard]] bool is_held_up() const override;
  void arbitrate();
  u32 acquire(u16 icid);
  void grant(u32 client);

  SparseTable<Entry> entries_;
  u32 sets_;
  u64 uses_ = 0;
  u32 favoured_client_ = 0;
  std::array<Ring<u16>, 2> awaiting_grant_;

  Counter hits_{this, "hits", "Acquires whose context was on chip or already on its way"};
  Counter misses_{this, "misses", "Contexts fetched from host memory"};
  Counter write_backs_{this, "write_backs", "Changed contexts evicted to host memory"};
  Traced<u16> icid_{this, "icid", "The icid of the last acquire"};
  Traced<u8> fetches_in_flight_{this, "fetches_in_flight", "Misses that await memory"};
};

}  // namespace qedsim::nic
