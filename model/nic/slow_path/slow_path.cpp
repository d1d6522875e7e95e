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
  if (!doorbells.empty()) ramrods_posted_ = doorbells.pop();
  for (Input<platform::Incident>& source : incidents_) {
    if (!source.empty()) incident_queue_.push(source.pop());
  }
  if (!dma.done.empty()) finish_dma(dma.done.pop());
  take_reply();
  for (Input<u16>& source : rings_closed) {
    if (source.empty()) continue;
    source.pop();
    closing_ring_.reset();
  }

  if (*state_ == State::kComputing && now >= pending_due_ && can_act()) act();
  if (*state_ == State::kIdle) start_job();
}

void SlowPath::take(const HostWrite& write) {
  switch (write.target) {
    case HostWrite::Register::kRamrodRing:
      ramrod_ring_ = write.value;
      ramrods_posted_ = ramrods_taken_ = 0;
      break;
    case HostWrite::Register::kEventRing:
      event_ring_ = write.value;
      events_posted_ = events_consumed_ = 0;
      break;
    case HostWrite::Register::kEventConsumer:
      events_consumed_ = static_cast<u16>(write.value);
      break;
    case HostWrite::Register::kStatusBlock: status_block_ = write.value; break;
  }
}

void SlowPath::finish_dma(const TransferDone& done) {
  if (done.tag != kAwaited) return;
  const ByteView bytes = done.ok && done.kind == DmaKind::kRead ? done.data.bytes() : ByteView();
  if (*state_ == State::kAwaitingDma) {
    return compute(firmware_.resume({{.ok = done.ok}, {bytes.begin(), bytes.end()}}));
  }
  if (const auto ramrod = decode<hsi::Ramrod>(bytes)) {
    ++ramrods_;
    ramrod_ = ramrod->id;
    log(LogLevel::kDebug, "ramrod {} for cid {}", name_of(ramrod->id), ramrod->cid);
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

void SlowPath::start_job() {
  if (!incident_queue_.empty()) return compute(firmware_.start(incident_queue_.pop()));
  if (ramrods_taken_ == ramrods_posted_ || ramrod_ring_ == 0 || !dma.start.has_credit()) return;
  const u64 slot = ramrods_taken_++ % hsi::kSlowPathRingEntries;
  dma.start.push(
      Transfer::read(ramrod_ring_ + slot * kSizeOf<hsi::Ramrod>, kSizeOf<hsi::Ramrod>, kAwaited));
  state_ = State::kFetchingRamrod;
}

void SlowPath::compute(platform::StormStep next) {
  pending_ = std::move(next);
  pending_due_ = now() + std::max<Cycle>(pending_.cycles, 1);
  state_ = State::kComputing;
  wake_at(pending_due_);
}

bool SlowPath::can_act() {
  const bool has_room =
      static_cast<u16>(events_posted_ - events_consumed_) < hsi::kSlowPathRingEntries;
  return has_room && !closing_ring_ && cqe_checks_left_ == 0 && dma.start.has_credit(3) &&
         to_dif.has_credit() && to_srq.has_credit() && to_ll2.has_credit() &&
         to_parser.has_credit() && to_tx_mac.has_credit() && to_rate_limiter.has_credit() &&
         to_cnq_writer.has_credit() && to_cq_writer.has_credit() && to_key_table.has_credit() &&
         to_engines[0].has_credit() &&
         (is_iwarp_ ? to_mpa.has_credit() : to_engines[1].has_credit() && to_notifier.has_credit());
}

void SlowPath::act() {
  const auto action = std::move(pending_.action);
  std::visit(Overloaded{[&](const platform::Finish& finish) {
                          if (finish.event) post(*finish.event);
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
  std::visit(Overloaded{[&](const control::OpenPort& port) {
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
                        [&](const control::Ll2Queue&) { to_ll2.push(order); },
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
  if (event_ring_ == 0 || status_block_ == 0) return;

  const u64 slot = events_posted_++ % hsi::kSlowPathRingEntries;
  dma.start.push(Transfer::write({}, event_ring_ + slot * kSizeOf<hsi::Event>, encode(event)));
  const hsi::StatusBlock status{events_posted_, hsi::kSlowPathStatusBlock, events_posted_};
  dma.start.push(Transfer::write({}, status_block_, encode(status)));
  if (event.is_async || hsi::answer_interrupts(hsi::RamrodId{event.opcode}))
    dma.start.push(Transfer::interrupt(hsi::kSlowPathStatusBlock));
}

}  // namespace qedsim::nic
