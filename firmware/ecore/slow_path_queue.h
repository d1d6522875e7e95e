#pragma once

#include <deque>
#include <list>
#include <map>

#include "firmware/ecore/ecore_rdma_api.h"
#include "firmware/ecore/status_block.h"
#include "hal/hsi/ramrod_data.h"
#include "hal/hsi/slow_path.h"
#include "hal/platform/host.h"

namespace qedsim::ecore {

using Status = _ecore_status_t;

/// The host's end of the ramrod ring and the event ring. Several threads may use it at once.
class SlowPathQueue {
 public:
  using EventHandler = std::function<void(const hsi::Event&)>;

  struct Answer {
    Status status;
    hsi::FirmwareResult result;
    Bytes<kSizeOf<hsi::Statistics>> output;  ///< As long as the longest output.

    template <class Output>
    [[nodiscard]] Output as() const {
      return decode_whole<Output>(output);
    }
  };

  /// `context` is the memory of the queue's context, which must be in the ILT.
  SlowPathQueue(const platform::Host& host, bool is_iwarp, ByteSpan context,
                EventHandler on_async_event);
  SlowPathQueue(const SlowPathQueue&) = delete;
  SlowPathQueue& operator=(const SlowPathQueue&) = delete;

  /// Sends PF_START, which must be the first ramrod.
  Status start(const wire::MacAddress& mac, u16 ethernet_mtu);
  SlowStatusBlock& status_block() { return status_block_; }

  /// Posts a ramrod with up to a page of data, and waits for its completion. A ramrod that times
  /// out still runs when the firmware reaches it. If it creates an object, a ramrod that destroys
  /// the object is therefore queued behind it. The queue fills in the address for a ramrod's
  /// output.
  Answer call(hsi::RamrodId id, u32 cid, ByteView data = {});
  /// Like `call`, for a ramrod that destroys an object. It also succeeds if the object no longer
  /// exists, which can happen after an earlier call timed out.
  Answer destroy(hsi::RamrodId id, u32 cid, ByteView data = {});
  /// Posts a ramrod without blocking. The callbacks may be null, and run in interrupt context.
  void post(hsi::RamrodId id, u32 cid, std::vector<u8> data, std::function<void(Status)> on_failure,
            std::function<void()> on_success = nullptr);

 private:
  using Page = std::unique_ptr<platform::DmaMemory>;

  /// A ramrod for which no thread is waiting: it came from `post`, or its `call` timed out.
  struct AsyncRamrod {
    hsi::RamrodId id;
    u32 cid;
    std::vector<u8> data;
    std::function<void(Status)> on_failure;
    std::function<void()> on_success;
    Page page;
  };

  /// A thread that is blocked in `call`. Only the oldest caller watches the status block. Each
  /// other caller is woken only for its own ring slot or completion, so the cost of an event does
  /// not depend on how many threads wait.
  class Caller;

  [[nodiscard]] bool has_room() const {
    return static_cast<u16>(posted_ - answered_) < hsi::kSlowPathRingEntries;
  }
  /// Writes the ramrod to the ring. Its echo, the tag that comes back in its completion, is the
  /// value of `posted_` before the call.
  Page submit(hsi::RamrodId id, u32 cid, ByteView data);
  void submit_waiting();
  void wake_caller_for_free_slot();
  void take_answer(const hsi::Event& event);
  void drain_events();

  platform::Host host_;
  bool is_iwarp_;
  EventHandler on_async_event_;
  std::unique_ptr<platform::DmaMemory> ramrods_;
  std::unique_ptr<platform::DmaMemory> events_;
  std::unique_ptr<platform::DmaMemory> event_pbl_;
  SlowStatusBlock status_block_;
  std::vector<std::unique_ptr<platform::DmaMemory>> spare_data_;
  std::map<u16, hsi::FirmwareResult> answers_;  ///< Keyed by echo.
  std::deque<AsyncRamrod> waiting_;             ///< Not yet in the ring, which is full.
  std::map<u16, AsyncRamrod> async_ramrods_;    ///< In the ring, keyed by echo.
  std::list<Caller*> callers_;                  ///< Oldest first, like `without_room_`.
  std::list<Caller*> without_room_;
  std::map<u16, Caller*> submitted_;  ///< Keyed by echo.
  u16 posted_ = 0;
  u16 answered_ = 0;
  u16 events_consumed_ = 0;
};

}  // namespace qedsim::ecore
