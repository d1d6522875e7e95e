#pragma once

#include "firmware/ecore/ecore_ll2_api.h"
#include "firmware/ecore/slow_path_queue.h"
#include "hal/base/ring.h"

namespace qedsim::ecore {

/// The host's end of one LL2 queue.
class Ll2Connection {
 public:
  Ll2Connection(const platform::Host& host, u8 queue, const ecore_ll2_acquire_data& settings,
                hsi::Ll2Kind kind)
      : host_(host), queue_(queue), settings_(settings), kind_(kind) {}
  Ll2Connection(const Ll2Connection&) = delete;
  Ll2Connection& operator=(const Ll2Connection&) = delete;
  ~Ll2Connection() { host_.function.on_interrupt(vector(), nullptr); }

  Status establish(SlowPathQueue& slow_path);
  Status terminate(SlowPathQueue& slow_path);
  Status post_buffer(u64 address, void* cookie);
  Status send(const ecore_ll2_tx_pkt_info& packet);
  /// Stays true after a `terminate` that failed.
  [[nodiscard]] bool is_running() const { return is_running_; }
  void forget_callbacks() { settings_.cbs = {}; }

 private:
  struct Sent {
    void* cookie;
    u8 descriptors;
  };

  /// The state that exists from `establish` to `terminate`. The counts are modulo 2^16.
  struct Rings {
    std::unique_ptr<platform::DmaMemory> buffers;
    std::unique_ptr<platform::DmaMemory> completions;
    std::unique_ptr<platform::DmaMemory> descriptors;
    std::unique_ptr<platform::DmaMemory> status;
    Ring<void*> posted;
    Ring<Sent> sent;
    u16 buffers_filled = 0;
    u16 descriptors_posted = 0;
    u16 descriptors_done = 0;
  };

  [[nodiscard]] u16 vector() const { return static_cast<u16>(hsi::kFirstLl2Vector + queue_); }
  void serve_interrupt();

  platform::Host host_;
  u8 queue_;
  ecore_ll2_acquire_data settings_;
  hsi::Ll2Kind kind_;
  std::optional<Rings> rings_;
  bool is_running_ = false;
};

}  // namespace qedsim::ecore
