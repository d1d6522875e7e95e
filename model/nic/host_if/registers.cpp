#include "model/nic/host_if/registers.h"

#include "hal/hsi/registers.h"

namespace qedsim::nic {

void Registers::step(Cycle /*now*/) {
  if (in.empty() || !slow_path.has_credit() || !cnq.has_credit() ||
      !status_addresses.has_credit() || !connection_pages.has_credit() || !tid_pages.has_credit() ||
      !ll2_buffers.has_credit() || !ll2_descriptors.has_credit()) {
    return;
  }
  const MmioWrite write = in.pop();
  if (route(write)) return;
  ++ignored_;
  log(LogLevel::kWarning, "{} bytes at offset {:#x} are no register", write.size, write.offset);
}

bool Registers::route(const MmioWrite& write) {
  namespace reg = hsi::reg;
  using SlowRegister = SlowPath::HostWrite::Register;
  const u64 value = decode_whole<hsi::Word>(write.bytes).value;
  u32 index = 0;
  const auto is = [&](const hsi::RegisterArray& row) {
    const auto found = row.index_of(write.offset, write.size);
    index = found.value_or(0);
    return found.has_value();
  };

  if (is(reg::kRamrodRing)) {
    slow_path.push({SlowRegister::kRamrodRing, value});
  } else if (is(reg::kEventRing)) {
    slow_path.push({SlowRegister::kEventRing, value});
  } else if (is(reg::kEventConsumer)) {
    slow_path.push({SlowRegister::kEventConsumer, value});
  } else if (is(reg::kStatusBlockAddress)) {
    if (index == hsi::kSlowPathStatusBlock) {
      slow_path.push({SlowRegister::kStatusBlock, value});
    } else {
      status_addresses.push({index - hsi::kFirstCnqStatusBlock, value});
    }
  } else if (is(reg::kInterruptAck) && index != hsi::kSlowPathStatusBlock) {
    cnq.push({.kind = Cnq::HostWrite::Kind::kAck,
              .cnq = static_cast<u8>(index - hsi::kFirstCnqStatusBlock),
              .ack = decode_whole<hsi::InterruptAck>(write.bytes)});
  } else if (is(reg::kCnqConsumer)) {
    cnq.push({Cnq::HostWrite::Kind::kConsumer, static_cast<u8>(index), static_cast<u16>(value)});
  } else if (is(reg::kConnectionPages)) {
    connection_pages.push({index, value});
  } else if (is(reg::kTidPages)) {
    tid_pages.push({index, value});
  } else if (is(reg::kLl2Buffers)) {
    ll2_buffers.push({index, value});
  } else if (is(reg::kLl2Descriptors)) {
    ll2_descriptors.push({index, value});
  } else {
    return false;
  }
  return true;
}

}  // namespace qedsim::nic
