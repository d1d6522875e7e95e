#include "sim/host/bus_watch.h"

#include "hal/hsi/doorbell.h"
#include "hal/hsi/ethernet.h"
#include "hal/hsi/mailbox.h"
#include "hal/hsi/ramrod_data.h"

namespace qedsim::sim {
namespace {

bool is_cqe_for(const hsi::Ramrod& ramrod, ByteView bytes) {
  const hsi::EthernetSlowPathCqe cqe{.command = ramrod.command, .echo = ramrod.echo};
  return ramrod.protocol == hsi::Protocol::kEthernet && std::ranges::equal(bytes, encode(cqe));
}

}  // namespace

void BusWatch::add(BusListener& listener) {
  listeners_.push_back(&listener);
  if (listener.watches_dma()) dma_listeners_.push_back(&listener);
}

void BusWatch::bar_written(u64 offset, ByteView bytes) {
  if (offset >= hsi::kDoorbellBar) return doorbell_written(offset - hsi::kDoorbellBar, bytes);
  Bytes<kSizeOf<hsi::Word>> word{};
  copy_bytes(bytes, word.begin());
  register_written(offset, static_cast<u32>(decode_whole<hsi::Word>(word).value));
}

void BusWatch::register_written(u64 offset, u32 value) {
  namespace mailbox = hsi::mailbox;
  if (const auto window = hsi::reg::kWindowBase.index_of(offset, 4)) windows_.set(*window, value);
  const std::optional<u32> address = windows_.translate(offset);
  if (address == hsi::grc::kFirstDpi) first_dpi_ = u64{value} << hsi::kRingPageShift;

  const bool is_command = address == mailbox::kCommand;
  if (is_command && mailbox::command_in(value) == mailbox::Command::kUnloadDone) {
    for (BusListener* listener : listeners_) listener->driver_unloaded();
  }
  if ((is_command && mailbox::resets_function(mailbox::command_in(value))) ||
      (offset == hsi::pci::kDeviceControl.at() && (value & hsi::pci::kInitiateFlr) != 0)) {
    rings_ = {};
    unanswered_.clear();
  }
}

void BusWatch::doorbell_written(u64 offset, ByteView bytes) {
  if (offset >= first_dpi_) {
    for (BusListener* listener : listeners_) listener->dpi_written(offset - first_dpi_, bytes);
    return;
  }
  const auto doorbell = decode<hsi::CidDoorbell>(bytes);
  if (!doorbell || rings_.doorbell.value_or(offset) != offset) return;
  if (!std::exchange(rings_.doorbell, offset)) {
    for (BusListener* listener : listeners_) listener->function_restarted();
  }
  rings_.ramrods_posted = doorbell->producer;
  if (rings_.ramrod_ring != 0) read_ramrods();
}

void BusWatch::dma(const HostMemory::Place& place, u64 address, ByteView bytes, bool is_write) {
  for (BusListener* listener : dma_listeners_) listener->dma(place, address, bytes, is_write);
  if (is_write && bytes.size() == kSizeOf<hsi::Event> &&
      rings_.event_pages.contains(address & ~low_bits(hsi::kRingPageShift))) {
    const auto event = decode_whole<hsi::Event>(bytes);
    if (!event.is_async) answer(event.echo, event.result == hsi::FirmwareResult::kOk);
  } else if (is_write && bytes.size() == hsi::kFrameCqeBytes && !unanswered_.empty()) {
    // The ramrods of an Ethernet receive queue may be answered among its CQEs.
    const u16 echo = decode_whole<hsi::EthernetSlowPathCqe>(bytes).echo;
    const auto ramrod = unanswered_.find(echo);
    if (ramrod != unanswered_.end() && is_cqe_for(ramrod->second, bytes)) answer(echo, true);
  } else if (rings_.ramrod_ring == 0 && rings_.doorbell && !is_write &&
             bytes.size() == sizeof(u64)) {
    rings_.ramrod_ring = decode_whole<hsi::Word>(bytes).value;
    read_ramrods();
  }
}

void BusWatch::read_ramrods() {
  for (; rings_.ramrods_read != rings_.ramrods_posted; ++rings_.ramrods_read) {
    const u64 slot = rings_.ramrods_read % hsi::kSlowPathRingEntries;
    const auto ramrod =
        decode<hsi::Ramrod>(memory_.view(rings_.ramrod_ring + slot * kSizeOf<hsi::Ramrod>));
    if (!ramrod) continue;
    const ByteView data = memory_.view(ramrod->data_address);
    if (ramrod->id() == hsi::RamrodId::kPfStart) find_event_ring(data);
    unanswered_[ramrod->echo] = *ramrod;
    for (BusListener* listener : listeners_) listener->ramrod_posted(*ramrod, data);
  }
}

void BusWatch::find_event_ring(ByteView pf_start_data) {
  const auto pf = decode<hsi::PfStartData>(pf_start_data).value_or(hsi::PfStartData{});
  for (u64 index = 0; index < pf.event_ring_pages; ++index) {
    const ByteView entry = memory_.view(pf.event_ring_pbl + index * hsi::kPblEntryBytes);
    if (const auto page = decode<hsi::Word>(entry)) rings_.event_pages.insert(page->value);
  }
}

void BusWatch::answer(u16 echo, bool ok) {
  const auto entry = unanswered_.extract(echo);
  if (!entry) return;
  for (BusListener* listener : listeners_)
    listener->ramrod_answered(entry.mapped(), memory_.view(entry.mapped().data_address), ok);
}

}  // namespace qedsim::sim
