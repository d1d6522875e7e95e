#pragma once

#include "sim/drivers/smc/connection.h"
#include "sim/drivers/smc/key_exchange.h"
#include "sim/drivers/smc/node.h"

namespace qedsim::smc {

/// A link group's own RMBs. One that no connection uses is a spare, which is reused or deleted.
/// There are never more than kMaxRmbs, with those that the peer has yet to confirm or to delete.
class RmbPool {
 public:
  RmbPool(Node& node, Roster& roster, KeyExchange& keys)
      : node_(node), roster_(roster), keys_(keys) {}

  /// How many RMBs of each size are wanted.
  using Demand = std::map<u32, u32>;
  /// With its spares and with new RMBs, so that none has to be deleted first.
  [[nodiscard]] bool can_meet(Demand demand) const;

  /// Null if no spare will do. The RMB may have to be confirmed again before it is used.
  std::shared_ptr<Buffers> reuse(u32 bytes);
  [[nodiscard]] bool is_full() const { return buffers_.size() >= kMaxRmbs; }
  /// Only if it is not full. It blocks while the RMB is registered, and is null if that is refused.
  std::shared_ptr<Buffers> make(u32 bytes);
  /// Both ends have finished with it.
  void put_back(RmbId rmb);

  /// Begins to delete the spares that have expired, and `at_least` that many in any case. It does
  /// so for one DELETE RKEY at a time, so that the others can still be reused.
  void trim(std::size_t at_least);
  /// Those whose deletion went unanswered become spares again. False if there were none.
  bool recover_undeleted();
  [[nodiscard]] Time deadline() const;

  [[nodiscard]] const std::shared_ptr<Buffers>& at(RmbId rmb) const { return buffers_.at(rmb); }
  void free(RmbId rmb);
  void clear();

 private:
  struct Spare {
    std::shared_ptr<Buffers> buffers;
    Time expiry;
    /// Its DELETE RKEY went unanswered, so the peer may or may not have its key.
    bool is_in_doubt = false;
  };

  Node& node_;
  Roster& roster_;
  KeyExchange& keys_;
  std::map<RmbId, std::shared_ptr<Buffers>> buffers_;
  std::deque<Spare> spares_;  ///< The oldest first.
  u32 made_ = 0;
  bool has_last_deletion_failed_ = false;
};

}  // namespace qedsim::smc
