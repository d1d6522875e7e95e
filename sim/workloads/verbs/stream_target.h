#pragma once

#include "sim/workloads/verbs/verbs_half.h"

namespace qedsim::sim {

/// The targets of a stream on one host. A WRITE, a READ or an atomic gives its target no
/// completion, so the sources say out of band when a slot is to be filled or checked. That takes no
/// simulated time.
///
/// Such a message is sent before the slot's next request is posted, and so arrives before that
/// request. The source therefore never has to wait for the target.
class StreamTarget : public VerbsHalf {
 public:
  StreamTarget(const VerbsSpec& spec, const Site& site);

 protected:
  void open() override;
  void drive() override {}
  void finish() override;

  [[nodiscard]] bool sources_have_ended() const { return flows_running_ == 0; }
  /// The messages that have completed at the source. Known once it has ended.
  [[nodiscard]] u64 messages_sent(const Flow& flow) const { return messages_sent_[flow.position]; }

 private:
  void fill_for_read(ReadPosted read);
  void check_write(const WriteCompleted& write);
  void on_flow_ended(const FlowEnded& ended);
  void check_atomic_word();

  std::vector<u64> messages_sent_;
  std::size_t flows_running_;
  platform::WaitQueue last_flow_ended_;
  AtomicTally atomics_;
};

}  // namespace qedsim::sim
