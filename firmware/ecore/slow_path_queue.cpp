#include "firmware/ecore/slow_path_queue.h"

#include "hal/hsi/doorbell.h"
#include "hal/hsi/registers.h"

namespace qedsim::ecore {
namespace {

/// The vendor's driver polls this long for a ramrod's completion.
constexpr Time kRamrodTimeout = 5s;
/// The CPU time to build a ramrod and ring its doorbell.
constexpr Time kPostCost = 200ns;

constexpr u8 kEventRingIndex = 0;
/// Where a ramrod's output goes in the page of its data.
constexpr u32 kOutputOffset = hsi::kRingPageBytes - sizeof SlowPathQueue::Answer::output;

void set_output_address(hsi::RamrodId id, ByteSpan data, u64 address) {
  using enum hsi::RamrodId;
  if (id == kDestroyCq || id == kQueryQp || id == kQueryStatistics) {
    encode_into(data, hsi::OutputRequest{address});
  } else if (id == kResizeCq) {
    auto resize = decode_whole<hsi::ResizeCqData>(data);
    resize.output_address = address;
    encode_into(data, resize);
  }
}

Status status_of(hsi::FirmwareResult result) {
  switch (result) {
    case hsi::FirmwareResult::kOk: return ECORE_SUCCESS;
    case hsi::FirmwareResult::kBadData: return ECORE_INVAL;
    case hsi::FirmwareResult::kBusy: return ECORE_BUSY;
    default: return ECORE_UNKNOWN_ERROR;
  }
}

}  // namespace

class SlowPathQueue::Caller {
 public:
  explicit Caller(SlowPathQueue& queue)
      : queue_(queue),
        place_(queue.callers_.insert(queue.callers_.end(), this)),
        deadline_(queue.host_.cpu.now() + kRamrodTimeout) {}
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;

  ~Caller() {
    const bool was_watching = is_watching();
    queue_.callers_.erase(place_);
    if (was_watching && !queue_.callers_.empty()) queue_.callers_.front()->wake();
    queue_.wake_caller_for_free_slot();
  }

  bool await_room() {
    std::list<Caller*>& line = queue_.without_room_;
    const auto place = line.insert(line.end(), this);
    const bool has_turn = await([&] { return place == line.begin() && queue_.has_room(); });
    line.erase(place);
    return has_turn;
  }

  bool await_answer(u16 echo) {
    queue_.wake_caller_for_free_slot();
    queue_.submitted_[echo] = this;
    const bool is_answered = await([&] { return queue_.answers_.contains(echo); });
    queue_.submitted_.erase(echo);
    return is_answered;
  }

  void wake() { queue_.host_.cpu.wake_all(woken_); }

 private:
  [[nodiscard]] bool is_watching() const { return place_ == queue_.callers_.begin(); }

  bool await(const std::function<bool()>& condition) {
    for (bool may_wait = true;;) {
      queue_.drain_events();
      if (condition()) return true;
      if (!may_wait) return false;
      platform::WaitQueue& wait_queue = is_watching() ? queue_.status_block_.written() : woken_;
      may_wait = queue_.host_.cpu.wait(wait_queue, deadline_);
    }
  }

  SlowPathQueue& queue_;
  std::list<Caller*>::iterator place_;
  Time deadline_;
  platform::WaitQueue woken_;
};

SlowPathQueue::SlowPathQueue(const platform::Host& host, bool is_iwarp, ByteSpan context,
                             EventHandler on_async_event)
    : host_(host),
      is_iwarp_(is_iwarp),
      on_async_event_(std::move(on_async_event)),
      ramrods_(host.memory.allocate_contiguous(hsi::kRingPageBytes, "ramrod ring")),
      events_(host.memory.allocate_contiguous(hsi::kRingPageBytes, "event ring")),
      event_pbl_(host.memory.allocate_contiguous(hsi::kPblEntryBytes, "event ring PBL")),
      status_block_(host) {
  encode_into(context.subspan(hsi::kRamrodRingInContext), hsi::Word{ramrods_->bus_address(0)});
  encode_into(event_pbl_->bytes(), hsi::Word{events_->bus_address(0)});
  host_.function.set(hsi::reg::kEventConsumer, 0, 0);
  status_block_.listen(kEventRingIndex, [this] { drain_events(); });
}

Status SlowPathQueue::start(const wire::MacAddress& mac, u16 ethernet_mtu) {
  const hsi::PfStartData data{.event_ring_pbl = event_pbl_->bus_address(0),
                              .status_block = hsi::kSlowPathStatusBlock,
                              .event_ring_pages = 1,
                              .status_index = kEventRingIndex,
                              .x_mac = mac,
                              .x_ethernet_mtu = ethernet_mtu,
                              .x_device_events = true};
  return call(hsi::RamrodId::kPfStart, hsi::kFirstCoreCid, encode(data)).status;
}

SlowPathQueue::Answer SlowPathQueue::call(hsi::RamrodId id, u32 cid, ByteView data) {
  host_.cpu.spend(kPostCost);
  Caller caller(*this);
  if (!caller.await_room()) return {ECORE_TIMEOUT};
  const u16 echo = posted_;
  Page page = submit(id, cid, data);
  if (!caller.await_answer(echo)) {
    async_ramrods_[echo] = {.page = std::move(page)};
    if (const auto undo = hsi::undo_of(id)) post(*undo, cid, hsi::undo_data(id, data), nullptr);
    return {ECORE_TIMEOUT};
  }
  const hsi::FirmwareResult result = answers_.extract(echo).mapped();
  Answer answer{status_of(result), result};
  copy_bytes(page->bytes().subspan(kOutputOffset), answer.output.begin());
  spare_data_.push_back(std::move(page));
  return answer;
}

SlowPathQueue::Answer SlowPathQueue::destroy(hsi::RamrodId id, u32 cid, ByteView data) {
  const Answer answer = call(id, cid, data);
  const bool was_gone = answer.result == hsi::FirmwareResult::kBadState ||
                        answer.result == hsi::FirmwareResult::kDeregisterMrBadState;
  return was_gone ? Answer{ECORE_SUCCESS} : answer;
}

void SlowPathQueue::post(hsi::RamrodId id, u32 cid, std::vector<u8> data,
                         std::function<void(Status)> on_failure, std::function<void()> on_success) {
  waiting_.push_back({id, cid, std::move(data), std::move(on_failure), std::move(on_success)});
  submit_waiting();
}

void SlowPathQueue::submit_waiting() {
  for (; !waiting_.empty() && has_room(); waiting_.pop_front()) {
    AsyncRamrod& ramrod = async_ramrods_[posted_] = std::move(waiting_.front());
    ramrod.page = submit(ramrod.id, ramrod.cid, ramrod.data);
  }
}

void SlowPathQueue::wake_caller_for_free_slot() {
  if (has_room() && !without_room_.empty()) without_room_.front()->wake();
}

SlowPathQueue::Page SlowPathQueue::submit(hsi::RamrodId id, u32 cid, ByteView data) {
  if (spare_data_.empty()) {
    spare_data_.push_back(host_.memory.allocate_contiguous(hsi::kRingPageBytes, "ramrod data"));
  }
  auto page = std::move(spare_data_.back());
  spare_data_.pop_back();
  std::ranges::fill(page->bytes(), 0);
  copy_bytes(data, page->bytes().begin());
  set_output_address(id, page->bytes(), page->bus_address(kOutputOffset));

  const u16 echo = posted_++;
  answers_.erase(echo);
  const hsi::RamrodOpcode opcode = hsi::opcode_of(id, is_iwarp_);
  encode_into(ramrods_->bytes().subspan(echo % hsi::kSlowPathRingEntries * kSizeOf<hsi::Ramrod>),
              hsi::Ramrod{cid, opcode.command, opcode.protocol, echo, page->bus_address(0)});
  host_.function.write(hsi::kDoorbellBar + hsi::cid_doorbell(hsi::kFirstCoreCid),
                       encode(hsi::CidDoorbell{.producer = posted_}));
  return page;
}

void SlowPathQueue::take_answer(const hsi::Event& event) {
  ++answered_;
  auto entry = async_ramrods_.extract(event.echo);
  if (!entry) {
    answers_[event.echo] = event.result;
    if (const auto caller = submitted_.find(event.echo); caller != submitted_.end()) {
      caller->second->wake();
    }
    return;
  }
  AsyncRamrod& ramrod = entry.mapped();
  spare_data_.push_back(std::move(ramrod.page));
  if (event.result == hsi::FirmwareResult::kOk) {
    if (ramrod.on_success) ramrod.on_success();
  } else if (ramrod.on_failure) {
    ramrod.on_failure(status_of(event.result));
  }
}

void SlowPathQueue::drain_events() {
  const u16 produced = status_block_.index(kEventRingIndex);
  if (events_consumed_ == produced) return;
  while (events_consumed_ != produced) {
    const std::size_t slot = events_consumed_++ % hsi::kSlowPathRingEntries;
    const auto event =
        decode_whole<hsi::Event>(events_->bytes().subspan(slot * kSizeOf<hsi::Event>));
    if (event.is_async) {
      on_async_event_(event);
    } else {
      take_answer(event);
    }
  }
  submit_waiting();
  wake_caller_for_free_slot();
  host_.function.set(hsi::reg::kEventConsumer, 0, events_consumed_);
}

}  // namespace qedsim::ecore
