#pragma once

#include "firmware/ecore/ecore_ll2_api.h"
#include "firmware/ecore/frame_rings.h"
#include "firmware/ecore/slow_path_queue.h"
#include "hal/base/ring.h"
#include "hal/hsi/ll2.h"

namespace qedsim::ecore {

/// The host's end of one LL2 connection: a receive queue and a transmit queue with one cid. They
/// report to two indexes of the slow path's status block.
class Ll2Connection {
 public:
  Ll2Connection(const platform::Host& host, u8 queue, const ecore_ll2_acquire_data& settings,
                hsi::Ll2Kind kind)
      : host_(host), queue_(queue), settings_(settings), kind_(kind) {}
  Ll2Connection(const Ll2Connection&) = delete;
  Ll2Connection& operator=(const Ll2Connection&) = delete;
  ~Ll2Connection() { stop_listening(); }

  /// `slow_path` must outlive this object.
  Status establish(SlowPathQueue& slow_path);
  Status terminate(SlowPathQueue& slow_path);
  Status post_buffer(u64 address, void* cookie);
  Status send(const ecore_ll2_tx_pkt_info& packet);
  /// Whether the device may have one of the queues. Stays true after a `terminate` that failed.
  [[nodiscard]] bool is_running() const { return rings_.has_value(); }
  void forget_callbacks() { settings_.cbs = {}; }

 private:
  struct Sent {
    void* cookie;
    u8 descriptors;
  };

  /// The state that exists from `establish` to `terminate`.
  struct Rings {
    LinkedRing buffers;
    ListedRing cqes;
    ListedRing descriptors;
    Ring<void*> posted;
    Ring<Sent> sent;
    u64 buffers_filled = 0;
    u64 descriptors_posted = 0;
    u16 descriptors_done = 0;
  };

  [[nodiscard]] u32 cid() const;
  [[nodiscard]] u8 receive_index() const { return static_cast<u8>(1 + 2 * queue_); }
  [[nodiscard]] u8 transmit_index() const { return static_cast<u8>(2 + 2 * queue_); }
  [[nodiscard]] hsi::Ll2ReceiveStart receive_settings() const;
  [[nodiscard]] hsi::Ll2TransmitStart transmit_settings() const;
  void listen(SlowPathQueue& slow_path);
  void stop_listening();
  void take_received();
  void take_sent();

  platform::Host host_;
  u8 queue_;
  ecore_ll2_acquire_data settings_;
  hsi::Ll2Kind kind_;
  std::optional<Rings> rings_;
  SlowPathQueue* slow_path_ = nullptr;  ///< Set while both queues are open for use.
  bool has_transmit_queue_ = false;
  bool is_changing_ = false;  ///< A thread is in `establish` or `terminate`.
};

}  // namespace qedsim::ecore
