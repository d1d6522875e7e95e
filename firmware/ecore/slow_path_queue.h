#pragma once

#include <deque>
#include <list>
#include <map>

#include "firmware/ecore/ecore_rdma_api.h"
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
    hsi::RamrodOutput output;
  };

  SlowPathQueue(const platform::Host& host, EventHandler on_async_event);
  SlowPathQueue(const SlowPathQueue&) = delete;
  SlowPathQueue& operator=(const SlowPathQueue&) = delete;
  ~SlowPathQueue();

  /// Posts a ramrod with up to a page of data, and waits for its answer. One that times out still
  /// runs when the firmware gets to it, so if it makes an object, the next ramrod destroys that.
  Answer call(hsi::RamrodId id, u32 cid, ByteView data = {});
  /// `call` for a ramrod that destroys an object. That may be gone already, after a call that timed
  /// out, which is a success too.
  Answer destroy(hsi::RamrodId id, u32 cid, ByteView data = {});
  /// Never blocks. The callbacks may be null, and are called as from an interrupt; at once only if
  /// `hsi::answer_interrupts`.
  void post(hsi::RamrodId id, u32 cid, std::vector<u8> data, std::function<void(Status)> on_failure,
            std::function<void()> on_success = nullptr);

  /// Whether every ramrod has been answered. Until then the device may touch this queue's memory.
  [[nodiscard]] bool is_idle() const { return posted_ == answered_ && waiting_.empty(); }

 private:
  using Page = std::unique_ptr<platform::DmaMemory>;

  struct Unawaited {
    hsi::RamrodId id;
    u32 cid;
    std::vector<u8> data;
    std::function<void(Status)> on_failure;
    std::function<void()> on_success;
    Page page;
  };

  /// A thread in `call`. Only the oldest watches the status block. Each of the others is woken for
  /// its own room or answer, so that an event costs the same however many threads wait.
  class Caller;

  [[nodiscard]] bool has_room() const {
    return static_cast<u16>(posted_ - answered_) < hsi::kSlowPathRingEntries;
  }
  /// Its echo is what `posted_` was before.
  Page submit(hsi::RamrodId id, u32 cid, ByteView data);
  void submit_waiting();
  void offer_room();
  void take_answer(const hsi::Event& event);
  void drain_events();

  platform::Host host_;
  EventHandler on_async_event_;
  std::unique_ptr<platform::DmaMemory> ramrods_;
  std::unique_ptr<platform::DmaMemory> events_;
  std::unique_ptr<platform::DmaMemory> status_block_;
  std::vector<std::unique_ptr<platform::DmaMemory>> spare_data_;
  std::map<u16, hsi::FirmwareResult> answers_;  ///< By echo.
  std::deque<Unawaited> waiting_;               ///< For room in the ring.
  std::map<u16, Unawaited> unawaited_;          ///< Those that have timed out too.
  std::list<Caller*> callers_;                  ///< Oldest first, as in the next.
  std::list<Caller*> without_room_;
  std::map<u16, Caller*> submitted_;  ///< By echo.
  u16 posted_ = 0;
  u16 answered_ = 0;
  u16 events_consumed_ = 0;
};

}  // namespace qedsim::ecore
