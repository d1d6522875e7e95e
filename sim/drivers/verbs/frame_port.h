#pragma once

#include <deque>
#include <map>

#include "firmware/ecore/ecore_ll2_api.h"
#include "hal/platform/host.h"
#include "hal/wire/net/ethernet.h"

namespace qedsim::verbs {

class Device;

/// An LL2 connection with buffers of its own, for whole frames. The Device has one of each type.
class FramePort {
 public:
  /// Both are called as from an interrupt, so they must not block.
  using Listener = std::function<void(ByteView frame)>;
  using Sent = std::function<void()>;

  /// Does not block. `open` does, and may be called by any number of threads.
  FramePort(Device& device, ecore_ll2_conn_type type);
  FramePort(const FramePort&) = delete;
  FramePort& operator=(const FramePort&) = delete;
  void open();

  /// Every listener sees every frame. Returns what `forget` takes.
  u64 listen(Listener listener);
  void forget(u64 listener) { listeners_.erase(listener); }

  /// Never blocks. A frame for this port's own address loops back; one that is RoCE gets its ICRC.
  void send(wire::Frame frame, Sent sent = nullptr);

 private:
  static constexpr u16 kReceiveBuffers = 1024;
  static constexpr u16 kSendBuffers = 64;
  static constexpr u16 kBufferBytes = hsi::kMaxEthernetMtu + 64;

  struct Outgoing {
    wire::Frame frame;
    Sent sent;
  };

  void on_received(const ecore_ll2_comp_rx_data& data);
  void on_sent();
  void post(u64 buffer);
  void send_waiting();

  Device& device_;
  u8 handle_ = 0;
  std::unique_ptr<platform::DmaMemory> buffers_;  ///< Those for receiving come first.
  bool is_opening_ = false;
  std::optional<_ecore_status_t> status_;
  platform::WaitQueue opened_;

  std::map<u64, Listener> listeners_;
  u64 last_listener_ = 0;
  u64 received_ = 0;
  std::deque<Outgoing> outgoing_;  ///< The first `sending_` of them are with the device.
  u32 sending_ = 0;
  u64 started_ = 0;
};

}  // namespace qedsim::verbs
