#include "sim/drivers/smc/rmb_pool.h"

namespace qedsim::smc {

bool RmbPool::can_meet(Demand demand) const {
  std::size_t total = buffers_.size();
  for (const auto& [bytes, count] : demand) total += count;
  for (auto spare = spares_.begin(); spare != spares_.end() && total > kMaxRmbs; ++spare) {
    u32& count = demand[spare->buffers->size()];
    if (count == 0) continue;
    --count;
    --total;
  }
  return total <= kMaxRmbs;
}

std::shared_ptr<Buffers> RmbPool::reuse(u32 bytes) {
  // The newest spare is reused first, so that surplus spares expire.
  auto found = std::ranges::find(spares_.rbegin(), spares_.rend(), bytes,
                                 [](const Spare& spare) { return spare.buffers->size(); });
  if (found == spares_.rend()) {
    if (spares_.empty() || !is_full() || !has_last_deletion_failed_) return nullptr;
    found = spares_.rbegin();
    node_.log(LogLevel::kWarning,
              "a connection gets an RMB of {} bytes in place of {}, because the peer's table of "
              "keys is full and DELETE RKEY goes unanswered",
              found->buffers->size(), bytes);
  }
  const Spare spare = *found;
  spares_.erase(std::prev(found.base()));
  if (spare.needs_confirmation) keys_.confirm(spare.buffers->id);
  ++node_.rmbs_reused;
  return spare.buffers;
}

std::shared_ptr<Buffers> RmbPool::make(u32 bytes) {
  const RmbId id{made_++};
  platform::Memory& memory = node_.devices.front()->memory();
  buffers_[id] =
      std::make_shared<Buffers>(Buffers{id, memory.allocate(bytes, node_.page_shift, "SMC-R RMB"),
                                        memory.allocate_contiguous(bytes, "SMC-R send buffer")});
  if (!tables_.add_rmb(id)) return nullptr;
  ++node_.rmbs_made;
  return buffers_.at(id);
}

void RmbPool::put_back(RmbId rmb) {
  spares_.push_back({buffers_.at(rmb), node_.cpu().now() + *node_.params.keep_spare_rmb});
}

void RmbPool::trim(std::size_t at_least) {
  if (keys_.is_deleting()) return;
  for (std::size_t count = 0; count < KeyExchange::kDeletedAtOnce && !spares_.empty(); ++count) {
    const bool has_expired = spares_.front().expiry <= node_.cpu().now();
    if (!has_expired && count >= at_least) return;
    // An unexpired spare is taken from the newest, because the oldest will soon expire and free
    // their slots anyway.
    const auto spare = has_expired ? spares_.begin() : std::prev(spares_.end());
    keys_.release(spare->buffers->id);
    spares_.erase(spare);
  }
}

bool RmbPool::recover_undeleted() {
  const std::vector<RmbId> undeleted = keys_.take_undeleted();
  for (const RmbId rmb : undeleted) {
    put_back(rmb);
    spares_.back().needs_confirmation = has_last_deletion_failed_ = true;
  }
  return !undeleted.empty();
}

Time RmbPool::deadline() const {
  return spares_.empty() || keys_.is_deleting() ? kForever : spares_.front().expiry;
}

void RmbPool::free(RmbId rmb) {
  buffers_.erase(rmb);
  has_last_deletion_failed_ = false;
}

void RmbPool::clear() {
  spares_.clear();
  buffers_.clear();
}

}  // namespace qedsim::smc
