#include "sim/checkers/leak_checker.h"

#include <fmt/format.h>

namespace qedsim::sim {
namespace {

struct Lifecycle {
  hsi::RamrodId create;
  hsi::RamrodId destroy;
  std::string_view kind;
};

constexpr auto kLifecycles = [] {
  using enum hsi::RamrodId;
  return std::to_array<Lifecycle>({{kCreateQp, kDestroyQp, "QP half"},
                                   {kCreateUdQp, kDestroyUdQp, "UD QP"},
                                   {kCreateCq, kDestroyCq, "CQ"},
                                   {kCreateSrq, kDestroySrq, "SRQ"},
                                   {kRegisterMr, kDeregisterMr, "region"},
                                   {kStartLl2, kStopLl2, "LL2 queue"},
                                   {kStartLl2Tx, kStopLl2Tx, "LL2 transmit queue"},
                                   {kStartVport, kStopVport, "vport"},
                                   {kStartRxQueue, kStopRxQueue, "Ethernet receive queue"},
                                   {kStartTxQueue, kStopTxQueue, "Ethernet transmit queue"}});
}();

/// This is a little less than ecore's ramrod timeout.
constexpr Time kLateAnswer = 4s;

u32 object_number_in(const hsi::Ramrod& ramrod, ByteView data) {
  return hsi::object_number_in(ramrod.id(), ramrod.cid, data);
}

}  // namespace

void LeakChecker::ramrod_posted(const hsi::Ramrod& ramrod, ByteView data) {
  posted_at_[ramrod.echo] = local_time();
  const hsi::RamrodId command = ramrod.id();
  for (const auto& [create, destroy, kind] : kLifecycles) {
    if (command == create) destroy_requested_[kind].erase(object_number_in(ramrod, data));
    if (command == destroy) destroy_requested_[kind].insert(object_number_in(ramrod, data));
  }
}

void LeakChecker::ramrod_answered(const hsi::Ramrod& ramrod, ByteView data, bool ok) {
  if (local_time() - posted_at_[ramrod.echo] > kLateAnswer) cleanup_was_blocked_ = true;
  posted_at_.erase(ramrod.echo);
  const hsi::RamrodId command = ramrod.id();
  for (const auto& [create, destroy, kind] : kLifecycles) {
    if (command != create && command != destroy) continue;
    const u32 id = object_number_in(ramrod, data);
    if (command == create && ok) objects_[kind].insert(id);
    if (command == destroy && ok) objects_[kind].erase(id);
    // The create failed because the object still exists, after an earlier destroy failed.
    if (command == create && !ok && objects_[kind].contains(id))
      destroy_requested_[kind].insert(id);
    if (command == destroy && !ok) cleanup_was_blocked_ = true;
  }
}

void LeakChecker::driver_unloaded() {
  if (cleanup_was_blocked_ || !posted_at_.empty()) return;
  std::vector<std::string> leaks;
  for (const auto& [kind, ids] : objects_) {
    if (!ids.empty()) leaks.push_back(fmt::format("{} x {}", ids.size(), kind));
  }
  if (!leaks.empty())
    report_violation("the driver unloads without destroying: {}", fmt::join(leaks, ", "));
}

void LeakChecker::function_restarted() {
  objects_.clear();
  destroy_requested_.clear();
  posted_at_.clear();
  cleanup_was_blocked_ = false;
}

void LeakChecker::audit(ecore_hwfn* function, std::map<std::string_view, u32> residents) {
  const bool was_blocked = cleanup_was_blocked_ || !posted_at_.empty();
  if (was_blocked && is_users_driver_) return;
  std::vector<std::string> leaks;
  const auto note = [&](u64 count, std::string_view kind) {
    if (count > residents[kind])
      leaks.push_back(fmt::format("{} x {}", count - residents[kind], kind));
  };
  for (const auto& [kind, ids] : objects_) {
    const Ids& excused = destroy_requested_[kind];
    const auto kept = [&](u32 id) { return !was_blocked || !excused.contains(id); };
    note(static_cast<u64>(std::ranges::count_if(ids, kept)), kind);
  }

  ecore_rdma_counters_out_params ids{};
  if (ecore_rdma_query_counters(function, &ids) == ECORE_SUCCESS) {
    if (!was_blocked) {
      note(ids.qp_count, "QP number");
      note(ids.tid_count - 1, "TID");  // ecore keeps one, for the reserved lkey.
    }
    note(ids.pd_count, "PD");
    note(ids.xrcd_count, "XRC domain");
    note(ids.dpi_count, "DPI");
  }
  for (const std::string_view purpose :
       {HostMemory::kApplicationBuffer, HostMemory::kDriverMemory}) {
    note(memory().find(purpose).size(), purpose);
  }
  if (!leaks.empty()) report_violation("never given back: {}", fmt::join(leaks, ", "));
}

}  // namespace qedsim::sim
