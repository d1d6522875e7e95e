#pragma once

#include "sim/fabric/params.h"

namespace qedsim::sim {

/// A switch's packet buffer, with dynamic thresholds: the fuller it is, the less any one port or
/// queue may take.
///
/// With PFC, a frame counts against its ingress port and priority. Frames above the threshold go
/// into headroom, which is reserved for what arrives until the pause takes effect. Without PFC, the
/// threshold applies to the frame's egress queue.
class SharedBuffer {
 public:
  /// The bytes that came in on one priority of one port.
  struct Account {
    u32 shared = 0;
    u32 headroom = 0;
    bool paused = false;
  };

  explicit SharedBuffer(const SwitchParams& params) : params_(params) {}

  /// Reserves headroom for a port whose link needs `needed` bytes for each lossless priority.
  void add_port(u64 needed) {
    reserved_ +=
        (params_.headroom.has_value() ? *params_.headroom : needed) * *params_.lossless_priorities;
  }
  [[nodiscard]] u64 reserved() const { return reserved_; }

  /// Whether a frame of `bytes` fits, ignoring the limit on headroom. Its egress queue already
  /// holds `queued` bytes, of which `freed` would be released first.
  [[nodiscard]] bool has_room(u32 bytes, u32 queued, u32 freed = 0) const {
    const u64 free = *params_.buffer - used_ + freed;
    if (bytes > free) return false;
    return *params_.pfc || queued == freed ||
           queued - freed + bytes <= *params_.drop_threshold * static_cast<double>(free);
  }

  /// Charges a frame to `account`. Returns false if the frame must be dropped.
  [[nodiscard]] bool admit(Account& account, u32 bytes, u32 queued) {
    if (!has_room(bytes, queued)) return false;
    if (*params_.pfc &&
        (account.shared + bytes > pause_threshold() || shared_used_ + bytes > pool())) {
      account.paused = true;
      if (params_.headroom.has_value() && account.headroom + bytes > *params_.headroom) {
        // An account that holds no bytes must not pause, because no departure would end the pause.
        account.paused = account.shared + account.headroom != 0;
        return false;
      }
      account.headroom += bytes;
      used_ += bytes;
      return true;
    }
    take(account, bytes);
    return true;
  }

  /// Charges a frame that is known to fit without headroom.
  void take(Account& account, u32 bytes) {
    account.shared += bytes;
    shared_used_ += bytes;
    used_ += bytes;
  }

  /// Frees a frame's bytes, from headroom first. The pause ends a little below the threshold.
  void release(Account& account, u32 bytes) {
    constexpr u32 kResumeMargin = 3_KiB;
    const u32 from_headroom = std::min(bytes, account.headroom);
    account.headroom -= from_headroom;
    account.shared -= bytes - from_headroom;
    shared_used_ -= bytes - from_headroom;
    used_ -= bytes;
    if (account.paused && account.headroom == 0) {
      account.paused = account.shared != 0 && account.shared + kResumeMargin > pause_threshold();
    }
  }

 private:
  /// The size of the shared part of the buffer. A buffer that is smaller than its total headroom
  /// cannot guarantee losslessness, but it still shares a quarter, because only a few ports may be
  /// busy.
  [[nodiscard]] u64 pool() const {
    return reserved_ <= *params_.buffer ? *params_.buffer - reserved_ : *params_.buffer / 4;
  }
  [[nodiscard]] double pause_threshold() const {
    return *params_.pause_threshold * static_cast<double>(pool() - shared_used_);
  }

  const SwitchParams& params_;
  u64 reserved_ = 0;
  u64 used_ = 0;
  u64 shared_used_ = 0;
};

}  // namespace qedsim::sim
