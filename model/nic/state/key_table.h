#pragma once

#include "hal/base/param.h"
#include "hal/platform/storm.h"
#include "model/nic/state/cache.h"
#include "model/nic/state/context_pages.h"
#include "model/nic/state/key_history.h"
#include "model/nic/state/sparse_table.h"
#include "model/nic/waits_for.h"
#include "model/transport/memory_key.h"

namespace qedsim::nic {

using transport::KeyAccess, transport::KeyCheck, transport::KeyContext, transport::KeyUser,
    transport::KeyVerdict;

/// Checks and changes memory keys in a direct-mapped, write-through cache of the TID contexts in
/// host memory. It makes one look-up a cycle, and stalls on a miss. A window takes two look-ups:
/// its own and its parent region's.
class KeyTable : public Block, public Cache {
 public:
  struct Params : ParamGroup {
    using ParamGroup::ParamGroup;
    Param<Count> entries{this, "entries", 320, {1, hsi::kMaxTids}, "Memory keys on chip"};
  };

  struct Change {
    hsi::KeyOperation operation;
    KeyUser user;

    static void fields(auto& change, auto&& field) {
      field("type", change.operation.control.type);
      field("key", change.operation.key);
    }
  };

  struct Result {
    KeyVerdict verdict;
    Segment segment;  ///< The checked range, if a check has passed.

    static void fields(auto& result, auto&& field) {
      field("verdict", result.verdict);
      field("address", result.segment.address);
      field("length", result.segment.length);
    }
  };

  /// A client has checks or one change outstanding, never both.
  struct Client {
    Client(Block* owner, std::string_view check_name, std::string_view change_name)
        : checks(owner, check_name), changes(owner, change_name), results(owner) {}

    Input<KeyCheck> checks;
    Input<Change> changes;
    Output<Result> results;
    std::optional<KeyContext> first_look_up;
  };

  KeyTable(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params);

  std::array<Client, 2> clients{{{this, "in_responder_check", "in_responder_change"},
                                 {this, "in_requester_check", "in_requester_change"}}};
  Input<platform::Control> controls{this, "in_control"};
  Output<platform::ControlReply> replies{this};
  Input<RegisterWrite> page_writes{this, "in_page"};
  DmaPort dma{this};

 private:
  /// The two clients and the control port take turns.
  static constexpr u32 kControlSource = 2;
  static constexpr u32 kSources = 3;
  /// Sets the generations of fast registrations apart from those that the firmware gives.
  static constexpr u32 kOwnGenerations = 1U << 31;

  struct Entry {
    std::optional<u32> tid;
    KeyContext context;
  };

  void step(Cycle now) override;
  void show_state(Fields& field) const override;
  [[nodiscard]] bool is_held_up() const override { return fetching_; }
  static u32 after(u32 source) { return source + 1 == kSources ? 0 : source + 1; }
  void serve_next_source();
  void set_page(const RegisterWrite& write);
  void finish_fetch(const TransferDone& fetch);
  std::optional<u32> key_waiting_at(u32 source);
  void serve(u32 key);
  void check(Client& client, const KeyContext& context);
  void answer(Client& client, KeyVerdict verdict, const KeyContext& region, u64 address);
  void change(Client& client, KeyContext& context);
  void handle_order(u32 key, KeyContext& context, bool has_page);
  void store(u32 key, const KeyContext& context);

  ContextPages pages_{hsi::kTidContexts};
  SparseTable<Entry> cache_;
  KeyContext absent_key_{};  ///< Stands for a TID that has no context.
  KeyHistory history_;
  u32 source_ = 0;
  u32 last_generation_ = 0;
  bool fetching_ = false;
  bool just_fetched_ = false;

  Counter hits_{this, "hits", "Look-ups whose key was on chip"};
  Counter misses_{this, "misses", "TID contexts fetched from host memory"};
  Counter changes_{this, "changes", "Fast registrations, binds and invalidations"};
  Counter violations_{this, "violations", "Checks and changes that were refused"};
};

}  // namespace qedsim::nic
