#include "model/transport/memory_key.h"

namespace qedsim::transport {
namespace {

bool permits(const hsi::AccessControl& allowed, KeyAccess access) {
  switch (access) {
    case KeyAccess::kLocalRead: return allowed.local_read;
    case KeyAccess::kLocalWrite: return allowed.local_write;
    case KeyAccess::kRemoteRead: return allowed.remote_read;
    case KeyAccess::kRemoteWrite:
    case KeyAccess::kRegionFlush: return allowed.remote_write;
    case KeyAccess::kRemoteAtomic: return allowed.remote_atomic;
  }
  return false;
}

}  // namespace

KeyContext KeyContext::registered(const hsi::RegionData& region, platform::Generation generation) {
  const bool is_free =
      region.is_window() || (region.kind == hsi::KeyKind::kFastRegion && region.length == 0);
  return {is_free ? State::kFree : State::kValid, generation, region};
}

KeyVerdict KeyContext::judge_key(u32 key, KeyUser user) const {
  if (state != State::kValid || region.key != key) return KeyVerdict::kUnknownKey;
  if (region.pd != user.pd) return KeyVerdict::kWrongDomain;
  const bool is_for_another = region.kind == hsi::KeyKind::kWindowType2a && bound_qp != user.qp;
  return is_for_another ? KeyVerdict::kWrongQp : KeyVerdict::kAllowed;
}

bool KeyContext::covers(u64 address, u64 length) const {
  if (region.levels == 0 && !region.is_window()) return true;
  const u64 offset = offset_of(address);
  return offset <= region.length && length <= region.length - offset;
}

KeyVerdict KeyContext::judge(const KeyCheck& check) const {
  if (const KeyVerdict verdict = judge_key(check.range.key, check.user);
      verdict != KeyVerdict::kAllowed) {
    return verdict;
  }
  if (!permits(region.access, check.access)) return KeyVerdict::kNoPermission;
  const bool inside =
      check.access == KeyAccess::kRegionFlush || covers(check.range.address, check.range.length);
  return inside ? KeyVerdict::kAllowed : KeyVerdict::kOutOfBounds;
}

KeyVerdict KeyContext::invalidate(u32 key, KeyUser user) {
  if (state == State::kAbsent) return KeyVerdict::kUnknownKey;
  if (region.kind != hsi::KeyKind::kFastRegion && region.kind != hsi::KeyKind::kWindowType2a) {
    return KeyVerdict::kWrongKind;
  }
  // Invalidating a free key is no error.
  if (state == State::kFree)
    return region.pd == user.pd ? KeyVerdict::kAllowed : KeyVerdict::kWrongDomain;
  const KeyVerdict verdict = judge_key(key, user);
  if (verdict == KeyVerdict::kAllowed) state = State::kFree;
  return verdict;
}

KeyVerdict KeyContext::register_fast(const hsi::KeyOperation& operation, KeyUser user,
                                     platform::Generation new_generation) {
  if (state == State::kAbsent) return KeyVerdict::kUnknownKey;
  if (region.kind != hsi::KeyKind::kFastRegion) return KeyVerdict::kWrongKind;
  if (state != State::kFree) return KeyVerdict::kWrongState;
  if (region.pd != user.pd) return KeyVerdict::kWrongDomain;
  if (!user.privileged) return KeyVerdict::kNoPermission;

  hsi::RegionData fresh = region;
  fresh.key = operation.key;
  fresh.access = operation.access;
  fresh.page_shift = operation.page_shift;
  fresh.zero_based = operation.zero_based;
  fresh.origin = operation.address;
  fresh.length = operation.length;
  fresh.pbl_address = operation.pbl_address;
  fresh.binding_allowed = operation.binding_allowed;
  if (!fresh.is_sound()) return KeyVerdict::kOutOfBounds;
  *this = {State::kValid, new_generation, fresh};
  return KeyVerdict::kAllowed;
}

KeyVerdict KeyContext::judge_as_parent(const hsi::KeyOperation& bind, KeyUser user) const {
  if (const KeyVerdict verdict = judge_key(bind.parent_key, user); verdict != KeyVerdict::kAllowed)
    return verdict;
  if (region.is_window() || region.zero_based) return KeyVerdict::kWrongKind;
  const bool writes = bind.access.remote_write || bind.access.remote_atomic;
  if (!region.binding_allowed || (writes && !region.access.local_write))
    return KeyVerdict::kNoPermission;
  return covers(bind.address, bind.length) ? KeyVerdict::kAllowed : KeyVerdict::kOutOfBounds;
}

KeyVerdict KeyContext::bind(const hsi::KeyOperation& operation, KeyUser user,
                            const KeyContext& parent) {
  if (state == State::kAbsent) return KeyVerdict::kUnknownKey;
  const bool is_type_1 = region.kind == hsi::KeyKind::kWindowType1;
  if (!region.is_window() || (is_type_1 && (operation.type_2a || operation.zero_based))) {
    return KeyVerdict::kWrongKind;
  }
  if (region.pd != user.pd) return KeyVerdict::kWrongDomain;
  if (!is_type_1 && state != State::kFree) return KeyVerdict::kWrongState;
  // A window of type 1 cannot be invalidated. It is bound to nothing instead.
  if (is_type_1 && operation.length == 0) {
    state = State::kFree;
    return KeyVerdict::kAllowed;
  }
  if (const KeyVerdict verdict = parent.judge_as_parent(operation, user);
      verdict != KeyVerdict::kAllowed) {
    return verdict;
  }
  state = State::kValid;
  region.key = operation.key;
  region.access = {operation.access.remote_read, operation.access.remote_write,
                   operation.access.remote_atomic};
  region.zero_based = operation.zero_based;
  region.origin = operation.address;
  region.length = operation.length;
  parent_key = operation.parent_key;
  parent_generation = parent.generation;
  bound_qp = user.qp;
  return KeyVerdict::kAllowed;
}

}  // namespace qedsim::transport
