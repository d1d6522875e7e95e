#include "model/nic/completion/igu.h"

namespace qedsim::nic {

void Igu::step(Cycle /*now*/) {
  if (!dma.done.empty()) dma.done.pop();
  if (to_cnq.has_credit() && cnq_addresses.has_credit() && dma.start.has_credit()) {
    if (!bindings.empty()) {
      bind(bindings.pop());
    } else if (!host_writes.empty()) {
      take(host_writes.pop());
    }
  }
  for (Input<IndexUpdate>& source : sources_) {
    if (!source.empty()) take(source.pop());
  }
  signal_attention();
  for (auto& [number, block] : blocks_) serve(number, block);
}

void Igu::bind(const CnqBinding& binding) {
  State& block = blocks_[binding.status_block];
  block.cnq = cnq_of_zone_[binding.queue_zone] = binding.cnq;
  cnq_addresses.push({binding.cnq, block.address});
  using enum hsi::VectorControl;
  acknowledge(block, {.control = block.is_enabled ? kEnable : kDisable});
}

void Igu::take(const HostWrite& write) {
  using enum HostWrite::Kind;
  const auto word = static_cast<u32>(write.value);
  switch (write.kind) {
    case kAddress:
    case kCleanUp: {
      State& block = blocks_[write.number];
      block = {.address = write.kind == kAddress ? write.value : block.address,
               .timers = block.timers,
               .cnq = block.cnq};
      if (block.cnq) cnq_addresses.push({*block.cnq, block.address});
      break;
    }
    case kResolutions:
      blocks_[write.number].timers.resolutions = {static_cast<u8>(word >> 14 & 3),
                                                  static_cast<u8>(word >> 16 & 3)};
      break;
    case kIndexTimer:
      blocks_[write.number].timers.of_index[write.index] = {static_cast<u8>(word >> 16 & 0x7f),
                                                            (word >> 23 & 1) != 0};
      break;
    case kReceiveZoneTimer: set_zone_timer({false, write.number}, word); break;
    case kTransmitZoneTimer: set_zone_timer({true, write.number}, word); break;
    case kAck:
      acknowledge(blocks_[write.number], decode_whole<hsi::InterruptAck>(encode(hsi::Word{word})));
      break;
    case kCnqConsumer:
      if (const auto cnq = cnq_of_zone_.find(write.number); cnq != cnq_of_zone_.end())
        to_cnq.push({Cnq::HostWrite::Kind::kConsumer, cnq->second, static_cast<u16>(word)});
      break;
    case kResend: dma.start.push(Transfer::interrupt(write.number)); break;
    case kAttentionAddress: attention_ = {write.value}; break;
    case kAttentionWanted: attention_wanted_ = word != 0; break;
    case kAttentionAckSet: attention_.contents.acknowledged |= word; break;
    case kAttentionAckClear: attention_.contents.acknowledged &= word; break;
    case kReset:
      blocks_.clear();
      cnq_of_zone_.clear();
      zone_timers_.clear();
      attention_ = {};
      break;
  }
}

void Igu::set_zone_timer(hsi::QueueZone zone, u32 word) {
  constexpr u32 kValid = 0x80;
  zone_timers_.erase(zone);
  if ((word & kValid) != 0) zone_timers_[zone] = {static_cast<u8>(word & 0x7f), zone.transmits};
}

void Igu::acknowledge(State& block, const hsi::InterruptAck& ack) {
  if (ack.control == hsi::VectorControl::kEnable) block.is_enabled = true;
  if (ack.control == hsi::VectorControl::kDisable) block.is_enabled = false;
  if (block.cnq)
    return to_cnq.push({.kind = Cnq::HostWrite::Kind::kAck, .cnq = *block.cnq, .ack = ack});
  if (!ack.record_seen) return;
  if (ack.is_for_attention) {
    attention_.updates_seen = static_cast<u16>(ack.updates_seen);
  } else {
    block.updates_seen = ack.updates_seen;
  }
}

void Igu::take(const IndexUpdate& update) {
  const auto found = blocks_.find(update.status_block);
  if (found == blocks_.end() || update.index >= hsi::kStatusIndexes) return;
  State& block = found->second;
  if (block.address == 0 || block.cnq || block.contents.index(update.index) == update.value) return;
  block.contents.set_index(update.index, update.value);
  const auto own = update.zone ? zone_timers_.find(*update.zone) : zone_timers_.end();
  const Timer timer = own != zone_timers_.end() ? own->second : block.timers.of_index[update.index];
  const Time delay = 1us * (i64{timer.ticks} << block.timers.resolutions[timer.transmits ? 1 : 0]);
  block.write_due = std::min(block.write_due, now() + clock().cycle_at(delay));
}

/// The host must acknowledge the rise of an attention, and then its fall, before it can rise again.
void Igu::signal_attention() {
  constexpr u32 kBit = hsi::AttentionBlock::kManagement;
  hsi::AttentionBlock& contents = attention_.contents;
  const bool is_asserted = contents.asserted != 0;
  const bool is_acknowledged = (contents.acknowledged & kBit) != 0;
  if (attention_.address == 0 || is_asserted != is_acknowledged) return;
  if ((!is_asserted && !attention_wanted_) || !dma.start.has_credit()) return;
  contents.asserted ^= kBit;
  ++contents.updates;
  if (!is_asserted) ++attentions_;
  dma.start.push(Transfer::write({}, attention_.address, encode(contents)));
}

void Igu::serve(u16 number, State& block) {
  if (block.cnq || block.address == 0) return;
  if (block.write_due <= now()) {
    if (!dma.start.has_credit()) return;
    block.write_due = kNever;
    block.contents.number = number;
    block.contents.updates = (block.contents.updates + 1) & low_bits(24);
    dma.start.push(Transfer::write({}, block.address, encode(block.contents)));
    ++status_blocks_;
  }
  wake_at(block.write_due);

  const bool has_attention =
      number == hsi::kSlowPathStatusBlock && attention_.contents.updates != attention_.updates_seen;
  const bool has_news = block.contents.updates != block.updates_seen || has_attention;
  if (!block.is_enabled || !has_news || !dma.start.has_credit()) return;
  block.is_enabled = false;
  dma.start.push(Transfer::interrupt(number));
  ++interrupts_;
}

}  // namespace qedsim::nic
