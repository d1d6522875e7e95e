// Ramrods for LL2 queues, the vport and Ethernet queues.
#include "firmware/storm/storm.h"

namespace qedsim::storm {
namespace {

namespace frames = platform::frames;

/// The most queues in each direction. The figure is the model's own.
constexpr std::size_t kMaxFrameQueues = 1024;

/// A queue that wrote to the event ring's index would hide every later answer from the driver.
bool is_sound_index(const frames::StatusIndex& status, const hsi::PfStartData& pf) {
  return status.block < hsi::kStatusBlocks && status.index < hsi::kStatusIndexes &&
         (status.block != pf.status_block || status.index != pf.status_index);
}

/// qede allows an MTU of 46, which is below IPv4's least.
bool is_sound_frame_mtu(u32 mtu) { return mtu != 0 && mtu <= hsi::kMaxEthernetMtu; }

std::optional<frames::StartReceiving> ll2_receiving_of(ByteView bytes) {
  const auto data = decode<hsi::Ll2ReceiveStart>(bytes);
  if (!data || data->queue >= hsi::kLl2QueueIds || !is_sound_frame_mtu(data->mtu)) return {};
  return frames::StartReceiving{.queue = data->queue,
                                .ll2 = data->kind(),
                                .buffer_page_address = data->buffer_page_address,
                                .cqes = {data->cqe_pbl_address, data->cqe_pages},
                                .status = {data->status_block, data->status_index},
                                .mtu = data->mtu,
                                .strips_vlan = data->strips_vlan,
                                .drops_ttl0 = data->drops_ttl0,
                                .strips_headers = data->is_gsi && !data->x_whole_frames};
}

std::optional<frames::StartReceiving> ethernet_receiving_of(ByteView bytes,
                                                            std::optional<u8> vport) {
  const auto data = decode<hsi::EthernetReceiveStart>(bytes);
  if (!data || data->vport != vport || data->queue >= hsi::kEthernetQueueIds ||
      data->buffer_bytes == 0) {
    return {};
  }
  return frames::StartReceiving{
      .queue = data->queue,
      .buffer_page_address = data->buffer_page_address,
      .cqes = {data->cqe_pbl_address, data->cqe_pages},
      .status = {data->status_block, data->status_index, hsi::QueueZone{false, data->queue}},
      .buffer_bytes = data->buffer_bytes};
}

std::optional<frames::StartSending> ll2_sending_of(ByteView bytes) {
  const auto data = decode<hsi::Ll2TransmitStart>(bytes);
  if (!data || !is_sound_frame_mtu(data->mtu)) return {};
  return frames::StartSending{.is_ll2 = true,
                              .descriptors = {data->pbl_address, data->pages},
                              .status = {data->status_block, data->status_index},
                              .mtu = data->mtu,
                              .appends_icrc = data->is_gsi,
                              .returns_syns = data->protocol == hsi::Protocol::kIwarp};
}

std::optional<frames::StartSending> ethernet_sending_of(ByteView bytes, std::optional<u8> vport) {
  const auto data = decode<hsi::EthernetTransmitStart>(bytes);
  if (!data || data->vport != vport) return {};
  return frames::StartSending{
      .descriptors = {data->pbl_address, data->pages},
      .status = {data->status_block, data->status_index, hsi::QueueZone{true, data->zone}}};
}

/// Each of these three returns false if the ramrod's data is unsound. `vport` is then half changed.
bool apply_start(ByteView bytes, u8& number, frames::Vport& vport) {
  const auto data = decode<hsi::VportStart>(bytes);
  if (!data || data->has_default_vlan) return false;
  number = data->vport;
  vport = {.mtu = data->mtu,
           .strips_vlan = data->strips_vlan,
           .drops_ttl0 = data->drops_ttl0,
           .takes_any_vlan = !data->filters_vlans,
           .mode = data->mode};
  return is_sound_frame_mtu(vport.mtu);
}

bool apply_update(ByteView bytes, u8 number, frames::Vport& vport) {
  const auto data = decode<hsi::VportUpdate>(bytes);
  if (!data || data->vport != number || (data->sets_has_default_vlan && data->has_default_vlan))
    return false;
  if (data->sets_receives) vport.receives = data->receives;
  if (data->sets_transmits) vport.transmits = data->transmits;
  if (data->sets_mode) vport.mode = data->mode;
  if (data->sets_bins) vport.bins = data->bins;
  if (data->sets_strips_vlan) vport.strips_vlan = data->strips_vlan;
  if (data->sets_takes_any_vlan) vport.takes_any_vlan = data->takes_any_vlan;
  if (data->sets_mtu) vport.mtu = data->mtu;
  return is_sound_frame_mtu(vport.mtu);
}

bool apply_filters(ByteView bytes, u8 number, frames::Vport& vport) {
  using enum hsi::FilterType;
  using enum hsi::FilterAction;
  hsi::FilterHeader header{};
  if (!take(bytes, header)) return false;
  for (u32 i = 0; i < header.commands; ++i) {
    hsi::FilterCommand command{};
    if (!take(bytes, command) || command.vport != number || !is_named(command.type) ||
        !is_named(command.action)) {
      return false;
    }
    // Transmit filters only switch frames between vports.
    if (!header.is_for_receiving) continue;
    const frames::Filter filter{command.type,
                                hsi::mac_of_number(command.type == kVlan ? 0 : command.mac),
                                command.type == kMac ? u16{0} : command.vlan};
    std::erase_if(vport.filters, [&](const frames::Filter& old) {
      return command.action == kRemoveAll ? old.type == filter.type : old == filter;
    });
    if (command.action == kAdd) vport.filters.push_back(filter);
  }
  return vport.filters.size() <= hsi::kMaxFilters;
}

bool are_all_ll2(const auto& queues) {
  return std::ranges::all_of(queues, [](const auto& entry) { return entry.second.is_ll2; });
}

/// The port passes the frames for the vport's addresses, and RDMA may use those addresses too.
void open_to(const frames::Vport& vport, control::OpenPort& port) {
  port.is_promiscuous = vport.mode.is_promiscuous();
  port.other_macs.clear();
  for (const frames::Filter& filter : vport.filters) {
    if (filter.type != hsi::FilterType::kVlan) port.other_macs.push_back(filter.mac);
  }
}

}  // namespace

Handler Storm::dispatch_to_frame_queue(const hsi::Ramrod& ramrod) {
  using enum hsi::RamrodId;
  const bool is_ll2 = ramrod.protocol == hsi::Protocol::kCore;
  const auto receiving = frames_.receiving.find(ramrod.cid);
  const auto sending = frames_.sending.find(ramrod.cid);
  const bool receives = receiving != frames_.receiving.end();
  const bool sends = sending != frames_.sending.end();
  const auto only_if = [&](bool state_suits, Handler (Storm::*handler)(hsi::Ramrod)) {
    return state_suits ? (this->*handler)(ramrod) : refuse(kBadState);
  };
  switch (ramrod.id()) {
    case kStartLl2: return only_if(!receives, &Storm::start_receiving);
    case kStartLl2Tx: return only_if(!sends, &Storm::start_sending);
    case kStartRxQueue: return only_if(frames_.vport_number && !receives, &Storm::start_receiving);
    case kStartTxQueue: return only_if(frames_.vport_number && !sends, &Storm::start_sending);
    case kStopLl2:
    case kFlushLl2:
    case kStopRxQueue:
    case kUpdateRxQueue:
      return only_if(receives && receiving->second.is_ll2 == is_ll2, &Storm::order_receive_queue);
    case kStopLl2Tx:
    case kStopTxQueue:
      return only_if(sends && sending->second.is_ll2 == is_ll2, &Storm::stop_sending);
    case kStartVport: return only_if(!frames_.vport_number, &Storm::set_vport);
    case kUpdateVport:
    case kUpdateFilters:
    case kStopVport: return only_if(frames_.vport_number.has_value(), &Storm::set_vport);
    default: return refuse(kUnknownRamrod);
  }
}

Handler Storm::start_receiving(hsi::Ramrod ramrod) {
  const bool is_ll2 = ramrod.protocol == hsi::Protocol::kCore;
  co_await chip_.read(ramrod.data_address,
                      is_ll2 ? kSizeOf<hsi::Ll2ReceiveStart> : kSizeOf<hsi::EthernetReceiveStart>);
  auto queue = is_ll2 ? ll2_receiving_of(chip_.outcome.bytes)
                      : ethernet_receiving_of(chip_.outcome.bytes, frames_.vport_number);
  if (!queue || queue->cqes.pages == 0 || !is_sound_index(queue->status, *pf_)) co_return kBadData;
  for (const auto& [cid, other] : frames_.receiving) {
    if (other.is_ll2 == is_ll2 && other.number == queue->queue) co_return kBusy;
  }
  queue->cid = ramrod.cid;
  queue->cqes.generation = next_generation();
  frames_.receiving[ramrod.cid] = {is_ll2, queue->queue};
  const control::Frames start{*queue};
  co_await chip_.order(start);
  co_return kOk;
}

Handler Storm::start_sending(hsi::Ramrod ramrod) {
  const bool is_ll2 = ramrod.protocol == hsi::Protocol::kCore;
  co_await chip_.read(ramrod.data_address, is_ll2 ? kSizeOf<hsi::Ll2TransmitStart>
                                                  : kSizeOf<hsi::EthernetTransmitStart>);
  auto queue = is_ll2 ? ll2_sending_of(chip_.outcome.bytes)
                      : ethernet_sending_of(chip_.outcome.bytes, frames_.vport_number);
  if (!queue || queue->descriptors.pages == 0 || !is_sound_index(queue->status, *pf_))
    co_return kBadData;
  if (frames_.sending.size() == kMaxFrameQueues) co_return kBusy;
  queue->cid = ramrod.cid;
  queue->descriptors.generation = next_generation();
  frames_.sending[ramrod.cid] = {is_ll2};
  const control::Frames start{*queue};
  co_await chip_.order(start);
  co_return kOk;
}

/// Stops, flushes or updates a receive queue. An update has nothing to change, as there is no RSS.
/// An answer that finds no room among the CQEs goes to the event ring.
Handler Storm::order_receive_queue(hsi::Ramrod ramrod) {
  using enum hsi::RamrodId;
  const bool stops = ramrod.id() == kStopLl2 || ramrod.id() == kStopRxQueue;
  std::optional<frames::Cqe> cqe;
  bool wants_event = true;
  if (ramrod.protocol == hsi::Protocol::kEthernet) {
    using Data = hsi::EthernetReceiveStop;
    const auto wishes = data<Data>(co_await read<Data>(ramrod));
    if (!wishes || wishes->queue != frames_.receiving.at(ramrod.cid).number) co_return kBadData;
    wants_event = wishes->answers_by_event;
    if (wishes->answers_by_cqe)
      cqe = encode(hsi::EthernetSlowPathCqe{.command = ramrod.command, .echo = ramrod.echo});
  } else if (!stops) {
    cqe = encode(hsi::Ll2SlowPathCqe{.command = ramrod.command, .echo = ramrod.echo});
  }
  if (cqe) {
    const control::Frames mark{frames::Mark{ramrod.cid, *cqe, stops}};
    co_await chip_.order(mark);
    if (chip_.outcome.reply.ok && !wants_event) event_.reset();
  }
  if (stops) {
    frames_.receiving.erase(ramrod.cid);
    const control::Frames stop{frames::StopReceiving{ramrod.cid}};
    co_await chip_.order(stop);
  }
  co_return kOk;
}

Handler Storm::stop_sending(hsi::Ramrod ramrod) {
  frames_.sending.erase(ramrod.cid);
  const control::Frames stop{frames::StopSending{ramrod.cid}};
  co_await chip_.order(stop);
  co_return kOk;
}

/// Starts, updates or stops the vport, or changes its filters.
Handler Storm::set_vport(hsi::Ramrod ramrod) {
  using enum hsi::RamrodId;
  frames::Vport vport = frames_.vport;
  u8 number = frames_.vport_number.value_or(0);
  if (ramrod.id() == kStartVport) {
    co_await read<hsi::VportStart>(ramrod);
    if (!apply_start(chip_.outcome.bytes, number, vport)) co_return kBadData;
  } else if (ramrod.id() == kUpdateVport) {
    co_await read<hsi::VportUpdate>(ramrod);
    if (!apply_update(chip_.outcome.bytes, number, vport)) co_return kBadData;
  } else if (ramrod.id() == kUpdateFilters) {
    co_await chip_.read(
        ramrod.data_address,
        kSizeOf<hsi::FilterHeader> + hsi::kMaxFilterCommands * kSizeOf<hsi::FilterCommand>);
    if (!apply_filters(chip_.outcome.bytes, number, vport)) co_return kBadData;
  } else {
    const auto stop = data<hsi::VportStop>(co_await read<hsi::VportStop>(ramrod));
    if (!stop || stop->vport != number) co_return kBadData;
    if (!are_all_ll2(frames_.receiving) || !are_all_ll2(frames_.sending)) co_return kBusy;
    vport = {};
  }
  frames_.vport_number = ramrod.id() == kStopVport ? std::nullopt : std::optional(number);
  frames_.vport = vport;
  const control::Frames settings{vport};
  co_await chip_.order(settings);
  open_to(vport, port_);
  co_await chip_.order(port_);
  co_return kOk;
}

}  // namespace qedsim::storm
