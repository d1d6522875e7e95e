#include "firmware/ecore/doorbell_recovery.h"

#include "firmware/ecore/hwfn.h"

namespace qedsim::ecore {

bool DoorbellRecovery::add(u64 address, ByteView value) {
  const u64 number = ++last_number_;
  if (!numbers_.emplace(std::pair(address, value.data()), number).second) return false;
  records_[number] = {address, value};
  return true;
}

bool DoorbellRecovery::remove(u64 address, const void* value) {
  const auto entry = numbers_.extract({address, value});
  return entry && records_.erase(entry.mapped()) == 1;
}

void DoorbellRecovery::clear() {
  records_.clear();
  numbers_.clear();
}

void DoorbellRecovery::recover() {
  if (last_rung_) {
    needs_another_round_ = true;
    batch_ = std::max(batch_ / 4, 1U);
  } else {
    last_rung_ = 0;
    ring_batch();
  }
}

void DoorbellRecovery::ring_batch() {
  auto next = records_.upper_bound(*last_rung_);
  if (next == records_.end() && std::exchange(needs_another_round_, false)) next = records_.begin();
  if (next == records_.end()) {
    last_rung_.reset();
    batch_ = std::min(2 * batch_, kLargestBatch);
    return;
  }
  for (u32 rung = 0; rung < batch_ && next != records_.end(); ++rung, ++next) {
    function_.write(next->second.address, next->second.value);
    last_rung_ = next->first;
  }
  // The fence ramrod's doorbell queues behind the batch. If the batch overflows the device's queue,
  // the overflow event therefore arrives before the ramrod completes.
  slow_path_.post(
      hsi::RamrodId::kFence, 0, {}, [this](Status) { ring_batch(); }, [this] { ring_batch(); });
}

}  // namespace qedsim::ecore

using namespace qedsim;
using namespace qedsim::ecore;

Status ecore_db_recovery_add(void* rdma_cxt, u64 db_addr, const void* db_data,
                             ecore_db_rec_width db_width) {
  Resources* resources = resources_of(rdma_cxt);
  if (resources == nullptr || db_data == nullptr || db_addr < hsi::kDoorbellBar ||
      db_addr >= hsi::kBarSpaceBytes || value_of(db_width) > DB_REC_WIDTH_64B) {
    return ECORE_INVAL;
  }
  const ByteView value(static_cast<const u8*>(db_data),
                       db_width == DB_REC_WIDTH_32B ? sizeof(u32) : sizeof(u64));
  return resources->doorbells.add(db_addr, value) ? ECORE_SUCCESS : ECORE_EXISTS;
}

Status ecore_db_recovery_del(void* rdma_cxt, u64 db_addr, const void* db_data) {
  Resources* resources = resources_of(rdma_cxt);
  return resources != nullptr && resources->doorbells.remove(db_addr, db_data) ? ECORE_SUCCESS
                                                                               : ECORE_INVAL;
}
