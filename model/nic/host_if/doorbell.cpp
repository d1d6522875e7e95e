#include "model/nic/host_if/doorbell.h"

#include "hal/hsi/dpm.h"

namespace qedsim::nic {
namespace {

constexpr u32 kBurstWordBytes = kSizeOf<hsi::DpmHeader>;

constexpr bool is_burst_body(const HostAccess& write) {
  const u32 offset = write.offset % hsi::kDpiWindowBytes;
  return offset != 0 && offset < hsi::kDpmBurstBytes && write.size == kBurstWordBytes;
}

constexpr bool has_ll2_producers(const HostAccess& write) {
  return write.offset % hsi::kDpiWindowBytes == hsi::kLl2ProducersDoorbell &&
         write.size == sizeof(u64);
}

}  // namespace

Doorbell::Doorbell(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params,
                   bool is_iwarp)
    : Block(name, domain), params_(params), is_iwarp_(is_iwarp) {}

void Doorbell::step(Cycle now) {
  if (!settings.empty()) {
    const Setting setting = settings.pop();
    first_dpi_ = setting.first_dpi;
    if (setting.is_reset) {
      slow_path_cid_.reset();
      while (!queue_.empty()) queue_.drop_front();
      burst_.reset();
    }
  }
  if (!in.empty()) enqueue(in.pop());
  if (!queue_.empty() || burst_) serve(now);
  if (overflowed_ && queue_.empty() && !burst_ && incidents.has_credit()) {
    overflowed_ = false;
    incidents.push(platform::Incident::of_device(hsi::DeviceEvent::kDoorbellOverflow));
  }
}

/// Whether the write is for the slow-path queue, an LL2 queue or an Ethernet queue.
bool Doorbell::is_for_chain(const HostAccess& write) const {
  return write.offset < first_dpi_ || has_ll2_producers(write);
}

/// Only the doorbells of QPs and CQs can be lost, since nothing would ring the others again.
void Doorbell::enqueue(const HostAccess& write) {
  // After a loss, the body of one burst could be taken for the rest of another.
  if (overflowed_ && is_burst_body(write)) return ++lost_;
  if (queue_.size() < *params_.queue) return queue_.push(write);
  if (!is_for_chain(write)) {
    if (!std::exchange(overflowed_, true)) log(LogLevel::kInfo, "the queue overflows");
    ++lost_;
  } else if (write.offset < first_dpi_ && queue_.back().offset == write.offset) {
    queue_.back() = write;
  } else {
    queue_.push(write);
  }
}

void Doorbell::serve(Cycle now) {
  if (!send_queues.has_credit() || !receive_queues.has_credit() ||
      !completion_queues.has_credit() || !ramrods.has_credit() || !producers.has_credit()) {
    return;
  }
  if (queue_.empty()) {
    if (now < burst_->deadline) return wake_at(burst_->deadline);
    end_burst(false);
  } else if (!burst_) {
    decode(queue_.pop());
  } else if (queue_.front().offset == burst_->start + burst_->bytes.size() &&
             queue_.front().size == kBurstWordBytes) {
    extend_burst(queue_.pop());
  } else {
    end_burst(false);
  }
  if (!queue_.empty() || burst_) wake_next();
}

void Doorbell::decode(const HostAccess& write) {
  if (write.offset < first_dpi_) return decode_cid_doorbell(write);
  if (has_ll2_producers(write)) {
    const u64 value = decode_whole<hsi::Word>(write.bytes).value;
    producers.push(
        {QueueProducer::Kind::kLl2Cid, static_cast<u16>(value), static_cast<u32>(value >> 32)},
        due());
    return;
  }

  const u16 dpi = dpi_at(write.offset);
  const u32 offset = write.offset % hsi::kDpiWindowBytes;
  const auto producer = decode_whole<hsi::ProducerDoorbell>(write.bytes);
  const bool is_producer = write.size == kSizeOf<hsi::ProducerDoorbell>;
  const std::optional<u16> sq = producer.queue(true, is_iwarp_);
  const std::optional<u16> rq = producer.queue(false, is_iwarp_);
  const u32 rq_doorbell = is_iwarp_ ? hsi::kIwarpRqDoorbell : hsi::kRoceRqDoorbell;

  if (is_burst_body(write)) return;  // The rest of a burst that was abandoned.
  if (is_iwarp_ && offset == hsi::kIwarpRqFlagsDoorbell && is_producer) return;
  // Linux clears the low word of the LL2 producers before it uses them.
  if (offset == hsi::kLl2ProducersDoorbell && is_producer) return;
  if (offset == 0 && write.size == kBurstWordBytes && sq) {
    burst_ = {write.offset};
    extend_burst(write);
  } else if (offset == hsi::kSqDoorbell && is_producer && sq) {
    send_queues.push({*sq, dpi, producer.wqes_posted}, due());
    ++sq_;
  } else if (offset == rq_doorbell && is_producer && rq) {
    receive_queues.push({*rq, dpi, producer.wqes_posted}, due());
    ++rq_;
  } else if (decode_cq_write(write, dpi, offset)) {
    ++cq_;
  } else {
    ++ignored_;
    log(LogLevel::kWarning, {ObjectKind::kUc, dpi}, "{} bytes at offset {:#x} are no doorbell",
        write.size, offset);
  }
}

void Doorbell::decode_cid_doorbell(const HostAccess& write) {
  if (write.size != hsi::kCidDoorbellBytes || write.offset % hsi::kCidDoorbellBytes != 0)
    return ++ignored_;
  const u32 cid = write.offset / hsi::kCidDoorbellBytes;
  const u16 producer = decode_whole<hsi::CidDoorbell>(write.bytes).producer;
  if (!slow_path_cid_) slow_path_cid_ = cid;
  if (cid == slow_path_cid_) return ramrods.push({cid, producer}, due());
  producers.push({QueueProducer::Kind::kTransmitCid, cid, producer}, due());
}

bool Doorbell::decode_cq_write(const HostAccess& write, u16 dpi, u32 offset) {
  using Form = CqWriter::Doorbell::Form;
  const auto wide = decode_whole<hsi::CqDoorbell>(write.bytes);
  if (offset == hsi::kCqDoorbell && write.size == kSizeOf<hsi::CqDoorbell>) {
    completion_queues.push({dpi, wide, Form::kWide}, due());
  } else if (offset == hsi::kCqDoorbell16Bit && write.size == kSizeOf<hsi::CqDoorbell16Bit>) {
    const auto narrow = decode_whole<hsi::CqDoorbell16Bit>(write.bytes);
    completion_queues.push(
        {dpi, {.icid = narrow.icid, .cqes_consumed = narrow.cqes_consumed}, Form::kNarrow}, due());
  } else if (offset == hsi::kCqArmDoorbell && write.size == hsi::kCqArmDoorbellBytes) {
    completion_queues.push(
        {dpi, {wide.icid, wide.arm_solicited, wide.arm_any, hsi::Aggregation::kNone}, Form::kArm},
        due());
  } else {
    return false;
  }
  return true;
}

void Doorbell::extend_burst(const HostAccess& write) {
  std::vector<u8>& bytes = burst_->bytes;
  bytes.insert(bytes.end(), write.bytes.begin(), write.bytes.end());
  burst_->deadline = now() + kBurstTimeout;
  const u32 whole = decode_whole<hsi::DpmHeader>(bytes).words * kBurstWordBytes;
  if (bytes.size() >= std::min(whole, hsi::kDpmBurstBytes)) end_burst(bytes.size() == whole);
}

/// The WQE is in the ring too, so an incomplete burst counts as a plain doorbell.
void Doorbell::end_burst(bool is_whole) {
  const PushedWork burst = *std::exchange(burst_, std::nullopt);
  const auto producer = decode_whole<hsi::ProducerDoorbell>(burst.bytes);
  const auto wqe = is_whole ? hsi::wqe_of_burst(burst.bytes) : std::nullopt;
  send_queues.push({*producer.queue(true, is_iwarp_), dpi_at(burst.start), producer.wqes_posted,
                    wqe ? Buffer::copy_of(wqe->bytes()) : Buffer()},
                   due());
  ++sq_;
}

}  // namespace qedsim::nic
