#include "model/nic/slow_path/slow_path.h"

#include "hal/hsi/interrupt.h"

namespace qedsim::nic {

namespace control = platform::control;

namespace {

/// `cq_writer` takes at least one completion between two checks, and its port holds four. So after
/// this many checks all earlier CQEs are written, however busy other QPs keep it.
constexpr u32 kCqeChecks = 5;

}  // namespace

SlowPath::SlowPath(const sc_core::sc_module_name& name, ClockDomain& domain,
                   platform::StormFirmware& firmware, bool is_iwarp)
    : Block(name, domain), firmware_(firmware), is_iwarp_(is_iwarp) {}

void SlowPath::step(Cycle now) {
  if (!host_writes.empty()) take(host_writes.pop());
  if (!doorbells.empty()) posted_ = doorbells.pop();
  for (Input<platform::Incident>& source : incidents_) {
    if (!source.empty()) incident_queue_.push(source.pop());
  }
  if (!dma.done.empty() && event_producer.has_credit()) finish_dma(dma.done.pop());
  take_reply();
  for (Input<u16>& source : rings_closed) {
    if (source.empty()) continue;
    source.pop();
    closing_ring_.reset();
  }

  if (reset_ == Reset::kWanted && (*state_ == State::kIdle || *state_ == State::kComputing))
    start_reset();
  if (*state_ == State::kComputing && now >= pending_due_ && can_act()) act();
  if (*state_ == State::kIdle) start_job();
}

void SlowPath::take(const HostWrite& write) {
  switch (write.kind) {
    case HostWrite::Kind::kEventConsumer:
      events_consumed_ = static_cast<u16>(write.write.value);
      break;
    case HostWrite::Kind::kConnectionPage: contexts_.set(write.write); break;
    case HostWrite::Kind::kReset:
      reset_ = Reset::kWanted;
      event_ring_ = {};
      break;
  }
}

void SlowPath::finish_dma(const TransferDone& done) {
  if (done.tag != kAwaited) {
    return event_producer.push(
        {event_ring_.status_block, event_ring_.status_index, static_cast<u16>(done.tag >> 16)});
  }
  const ByteView bytes = done.ok && done.kind == DmaKind::kRead ? done.data.bytes() : ByteView();
  if (*state_ == State::kAwaitingDma) {
    return compute(firmware_.resume({{.ok = done.ok}, {bytes.begin(), bytes.end()}}));
  }
  if (*state_ == State::kFetchingContext) {
    ramrod_ring_ = decode<hsi::Word>(bytes).value_or(hsi::Word{}).value;
    if (ramrod_ring_ == 0) refuse_posted();
    state_ = State::kIdle;
  } else if (const auto ramrod = decode<hsi::Ramrod>(bytes)) {
    ++ramrods_;
    ramrod_ = ramrod->id();
    log(LogLevel::kDebug, "ramrod {} for cid {}", name_of(*ramrod_), ramrod->cid);
    compute(firmware_.start(*ramrod));
  } else {
    ++refused_;
    state_ = State::kIdle;
  }
}

void SlowPath::take_reply() {
  for (Input<platform::ControlReply>& source : replies_) {
    if (!source.empty()) return take(source.pop());
  }
  if (!cqs_closed.empty())
    compute(firmware_.resume({{.output = {.notifications = cqs_closed.pop()}}}));
}

void SlowPath::take(const platform::ControlReply& reply) {
  if (*state_ == State::kAwaitingReply) {
    if (closing_ring_) to_wqe_fetch[closing_ring_->icid % 2].push(*closing_ring_);
    compute(firmware_.resume({reply}));
  } else {
    cqe_checks_left_ = reply.ok ? 0 : cqe_checks_left_ - 1;
  }
  if (cqe_checks_left_ != 0) to_cq_writer.push(control::Half{control::Half::Verb::kFence});
}

/// A job is abandoned between two of its actions, so even firmware that hangs can be reset.
void SlowPath::start_reset() {
  reset_ = Reset::kRunning;
  compute(firmware_.start(platform::Incident{platform::Incident::Kind::kReset}));
}

void SlowPath::start_job() {
  if (!incident_queue_.empty()) return compute(firmware_.start(incident_queue_.pop()));
  if (ramrods_taken_ == posted_.count || !dma.start.has_credit()) return;
  if (ramrod_ring_ == 0) {
    const std::optional<u64> context = contexts_.address_of(posted_.cid);
    if (!context) return refuse_posted();
    dma.start.push(Transfer::read(*context + hsi::kRamrodRingInContext, sizeof(u64), kAwaited));
    state_ = State::kFetchingContext;
    return;
  }
  const u64 slot = ramrods_taken_++ % hsi::kSlowPathRingEntries;
  dma.start.push(
      Transfer::read(ramrod_ring_ + slot * kSizeOf<hsi::Ramrod>, kSizeOf<hsi::Ramrod>, kAwaited));
  state_ = State::kFetchingRamrod;
}

void SlowPath::refuse_posted() {
  log(LogLevel::kWarning, "the context of cid {} names no ramrod ring", posted_.cid);
  refused_ += static_cast<u16>(posted_.count - std::exchange(ramrods_taken_, posted_.count));
}

void SlowPath::compute(platform::StormStep next) {
  pending_ = std::move(next);
  pending_due_ = now() + std::max<Cycle>(pending_.cycles, 1);
  state_ = State::kComputing;
  wake_at(pending_due_);
}

bool SlowPath::can_act() {
  const auto unread = static_cast<u16>(events_posted_ - events_consumed_);
  const bool has_room =
      event_ring_.pages.empty() || unread < event_ring_.pages.size() * hsi::kSlowPathRingEntries;
  return has_room && !closing_ring_ && cqe_checks_left_ == 0 && dma.start.has_credit() &&
         reset_done.has_credit() && to_dif.has_credit() && to_srq.has_credit() &&
         to_ll2.has_credit() && to_parser.has_credit() && to_tx_mac.has_credit() &&
         to_rate_limiter.has_credit() && to_cnq_writer.has_credit() && to_cq_writer.has_credit() &&
         to_key_table.has_credit() && to_engines[0].has_credit() &&
         (is_iwarp_ ? to_mpa.has_credit() : to_engines[1].has_credit() && to_notifier.has_credit());
}

void SlowPath::act() {
  const auto action = std::move(pending_.action);
  std::visit(Overloaded{[&](const platform::Finish& finish) {
                          if (finish.event) post(*finish.event);
                          if (reset_ == Reset::kRunning) {
                            reset_ = Reset::kNone;
                            ramrod_ring_ = ramrods_taken_ = posted_.count = 0;
                            reset_done.push(true);
                          }
                          state_ = State::kIdle;
                        },
                        [&](const platform::Announce& announce) {
                          post(announce.event);
                          compute(firmware_.resume({}));
                        },
                        [&](const platform::ReadHost& read) {
                          dma.start.push(Transfer::read(read.address, read.length, kAwaited));
                          state_ = State::kAwaitingDma;
                        },
                        [&](const platform::WriteHost& write) {
                          Transfer transfer = Transfer::write({}, write.address, write.bytes);
                          transfer.tag = kAwaited;
                          dma.start.push(std::move(transfer));
                          state_ = State::kAwaitingDma;
                        },
                        [&](const platform::Control& order) { send(order); }},
             action);
}

void SlowPath::send(const platform::Control& order) {
  state_ = State::kAwaitingReply;
  const auto unanswered = [&] { compute(firmware_.resume({})); };
  std::visit(Overloaded{[&](const control::OpenEventRing& ring) {
                          event_ring_ = ring;
                          event_slot_ = events_posted_ = 0;
                          unanswered();
                        },
                        [&](const control::OpenPort& port) {
                          to_parser.push(order);
                          to_tx_mac.push(port.mac);
                          if (!is_iwarp_) to_notifier.push(port.cnp_interval_us);
                        },
                        [&](const control::ClosePort&) { to_parser.push(order); },
                        [&](const control::QueryPort&) { to_parser.push(order); },
                        [&](const control::SetLimiters& limiters) {
                          to_rate_limiter.push(limiters.data);
                          unanswered();
                        },
                        [&](const control::OpenCnq& cnq) {
                          to_cnq_writer.push(order);
                          if (!cnq.is_resize) unanswered();
                        },
                        [&](const control::CloseCnqs&) { to_cnq_writer.push(order); },
                        [&](const control::OpenCq&) {
                          to_cq_writer.push(order);
                          unanswered();
                        },
                        [&](const control::ResizeCq&) { to_cq_writer.push(order); },
                        [&](const control::CloseCq&) { to_cq_writer.push(order); },
                        [&](const control::OpenKey& key) {
                          if (key.data.has_dif) to_dif.push(order);
                          to_key_table.push(order);
                        },
                        [&](const control::CloseKey&) { to_key_table.push(order); },
                        [&](const control::Srq&) { to_srq.push(order); },
                        [&](const control::Frames&) { to_ll2.push(order); },
                        [&](const control::DatagramQp&) { to_ll2.push(order); },
                        [&](const control::Stream& stream) {
                          if (is_iwarp_) to_mpa.push(stream);
                          if (!is_iwarp_ || stream.verb <= control::Stream::Verb::kAbort)
                            unanswered();
                        },
                        [&](const control::Half& half) {
                          using enum control::Half::Verb;
                          to_engines[is_iwarp_ ? 0 : half.icid % 2].push(half);
                          if (half.verb == kDestroy) closing_ring_ = {half.icid, half.generation};
                          if (half.verb == kDestroy || half.verb == kFence)
                            cqe_checks_left_ = kCqeChecks;
                        }},
             order);
}

void SlowPath::post(const hsi::Event& event) {
  if (event.is_async) {
    ++async_events_;
  } else if (event.result != hsi::FirmwareResult::kOk) {
    ++refused_;
    log(LogLevel::kWarning, "ramrod {} refused: {}", name_of(*ramrod_), name_of(event.result));
  }
  if (event_ring_.pages.empty()) return;

  const u64 page = event_ring_.pages[event_slot_ / hsi::kSlowPathRingEntries];
  const u64 offset = event_slot_ % hsi::kSlowPathRingEntries * kSizeOf<hsi::Event>;
  event_slot_ =
      static_cast<u32>((event_slot_ + 1) % (event_ring_.pages.size() * hsi::kSlowPathRingEntries));
  Transfer write = Transfer::write({}, page + offset, encode(event));
  write.tag = u32{++events_posted_} << 16 | kEvent;
  dma.start.push(std::move(write));
}

}  // namespace qedsim::nic
