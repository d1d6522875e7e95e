#include "model/nic/state/key_checker.h"

namespace qedsim::nic {

KeyChecker::State KeyChecker::check(const hsi::SgeList& list, KeyAccess access, KeyUser user) {
  if (check_state_ == State::kIdle) {
    if (!checks.has_credit(list.count)) return State::kPending;
    check_state_ = State::kPending;
    list_.count = asked_ = 0;
    verdict_ = KeyVerdict::kAllowed;
    for (const hsi::Sge& sge : list.view()) {
      if (sge.length == 0) continue;
      checks.push({sge, user, access});
      ++asked_;
    }
  }
  if (check_state_ == State::kPending) {
    for (; !results.empty(); results.drop_front()) {
      const KeyTable::Result& result = results.front();
      list_.entries[list_.count++] = result.segment;
      if (verdict_ == KeyVerdict::kAllowed) verdict_ = result.verdict;
    }
    if (list_.count == asked_)
      check_state_ = verdict_ == KeyVerdict::kAllowed ? State::kPassed : State::kFailed;
  }
  return check_state_;
}

KeyChecker::State KeyChecker::change(const hsi::KeyOperation& operation, KeyUser user) {
  if (change_state_ == State::kIdle) {
    if (!changes.has_credit()) return State::kPending;
    changes.push({operation, user});
    change_state_ = State::kPending;
  }
  if (change_state_ == State::kPending && !results.empty()) {
    verdict_ = results.pop().verdict;
    change_state_ = verdict_ == KeyVerdict::kAllowed ? State::kPassed : State::kFailed;
  }
  return change_state_;
}

void KeyChecker::slice(u64 offset, u32 length, Segments& segments) const {
  for (u32 i = 0; i < list_.count && length != 0; ++i) {
    const Segment& whole = list_.entries[i];
    if (offset >= whole.length) {
      offset -= whole.length;
      continue;
    }
    const u32 taken = std::min(length, static_cast<u32>(whole.length - offset));
    segments.entries[segments.count++] = {whole.mapping, whole.address + offset, taken,
                                          whole.dif_tid};
    length -= taken;
    offset = 0;
  }
}

bool KeyChecker::has_dif() const {
  return std::ranges::all_of(list_.view(),
                             [](const Segment& segment) { return segment.dif_tid != 0; });
}

}  // namespace qedsim::nic
