#pragma once

#include "sim/drivers/smc/connection.h"
#include "sim/drivers/smc/key_exchange.h"
#include "sim/drivers/smc/node.h"

namespace qedsim::smc {

/// A link group's local RMBs. An RMB that no connection uses is a "spare", and is later reused or
/// deleted. The pool holds at most kMaxRmbs, including those whose CONFIRM RKEY or DELETE RKEY is
/// outstanding.
class RmbPool {
 public:
  RmbPool(Node& node, GroupTables& tables, KeyExchange& keys)
      : node_(node), tables_(tables), keys_(keys) {}

  /// The number of RMBs needed of each size.
  using Demand = std::map<u32, u32>;
  /// Returns whether spares and new RMBs can meet the demand without any RMB being deleted first.
  [[nodiscard]] bool can_meet(Demand demand) const;

  /// Takes a spare, or returns null if none is suitable. The RMB may need another CONFIRM RKEY
  /// before it is used.
  std::shared_ptr<Buffers> reuse(u32 bytes);
  [[nodiscard]] bool is_full() const { return buffers_.size() >= kMaxRmbs; }
  /// Allocates and registers an RMB, and blocks meanwhile. The pool must not be full. Returns null
  /// if the device refuses.
  std::shared_ptr<Buffers> make(u32 bytes);
  /// Makes an RMB a spare, once both ends have finished with it.
  void put_back(RmbId rmb);

  /// Starts to delete the spares that have expired, and at least `at_least` spares in any case. It
  /// starts only one DELETE RKEY at a time, so that the other spares can still be reused.
  void trim(std::size_t at_least);
  /// Makes spares again of the RMBs whose DELETE RKEY timed out. Returns false if there were none.
  bool recover_undeleted();
  [[nodiscard]] Time deadline() const;

  [[nodiscard]] const std::shared_ptr<Buffers>& at(RmbId rmb) const { return buffers_.at(rmb); }
  void free(RmbId rmb);
  void clear();

 private:
  struct Spare {
    std::shared_ptr<Buffers> buffers;
    Time expiry;
    /// True if the RMB's DELETE RKEY timed out, so that the peer may or may not have its key.
    bool needs_confirmation = false;
  };

  Node& node_;
  GroupTables& tables_;
  KeyExchange& keys_;
  std::map<RmbId, std::shared_ptr<Buffers>> buffers_;
  std::deque<Spare> spares_;  ///< The oldest first.
  u32 made_ = 0;
  bool has_last_deletion_failed_ = false;
};

}  // namespace qedsim::smc
