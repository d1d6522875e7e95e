#include "firmware/ecore/ll2_connection.h"

namespace qedsim::ecore {
namespace {

/// Returns the ring's slot for element number `count`, which wraps around the ring.
template <class Element>
ByteSpan slot_of(const platform::DmaMemory& ring, u32 count) {
  return ring.bytes().subspan(count * kSizeOf<Element> % ring.bytes().size());
}

}  // namespace

Status Ll2Connection::establish(SlowPathQueue& slow_path) {
  if (rings_) return ECORE_EXISTS;
  const u16 buffers = std::bit_ceil(settings_.rx_num_desc);
  const auto descriptors =
      static_cast<u16>(std::bit_ceil(settings_.tx_num_desc * hsi::kMaxLl2Fragments));
  const auto allocate = [&](std::size_t bytes) {
    return host_.memory.allocate_contiguous(bytes, "LL2 ring");
  };
  rings_ = {
      allocate(buffers * kSizeOf<hsi::Ll2Buffer>), allocate(buffers * kSizeOf<hsi::Ll2Completion>),
      allocate(descriptors * kSizeOf<hsi::Ll2Descriptor>), allocate(2 * kSizeOf<hsi::Ll2Count>)};
  const hsi::Ll2QueueData data{rings_->buffers->bus_address(0),
                               rings_->completions->bus_address(0),
                               rings_->descriptors->bus_address(0),
                               rings_->status->bus_address(0),
                               buffers,
                               descriptors,
                               settings_.rx_buffer_size,
                               kind_};
  const Status status = slow_path.call(hsi::RamrodId::kStartLl2, queue_, encode(data)).status;
  is_running_ = status == ECORE_SUCCESS;
  if (!is_running_) rings_.reset();
  host_.function.on_interrupt(vector(), [this] { serve_interrupt(); });
  host_.function.set(hsi::pci::kVectorMasked, vector(), 0);
  return status;
}

Status Ll2Connection::terminate(SlowPathQueue& slow_path) {
  if (!std::exchange(is_running_, false)) return ECORE_INVAL;
  const Status status = slow_path.destroy(hsi::RamrodId::kStopLl2, queue_).status;
  is_running_ = status != ECORE_SUCCESS;
  if (!is_running_) rings_.reset();
  return status;
}

Status Ll2Connection::post_buffer(u64 address, void* cookie) {
  if (!is_running_) return ECORE_INVAL;
  if (rings_->posted.size() == settings_.rx_num_desc) return ECORE_BUSY;
  const u32 count = rings_->buffers_filled + rings_->posted.size();
  encode_into(slot_of<hsi::Ll2Buffer>(*rings_->buffers, count), hsi::Ll2Buffer{address});
  rings_->posted.push(cookie);
  host_.function.set(hsi::reg::kLl2Buffers, queue_, count + 1);
  return ECORE_SUCCESS;
}

Status Ll2Connection::send(const ecore_ll2_tx_pkt_info& packet) {
  if (!is_running_ || packet.num_of_bds == 0 || packet.num_of_bds > hsi::kMaxLl2Fragments)
    return ECORE_INVAL;
  if (rings_->sent.size() == settings_.tx_num_desc) return ECORE_BUSY;
  hsi::Ll2Descriptor descriptor{.vlan = packet.vlan,
                                .first = true,
                                .add_ip_checksum = packet.enable_ip_cksum,
                                .fragments = packet.num_of_bds,
                                .add_icrc = packet.calc_icrc,
                                .loopback = packet.tx_dest == ECORE_ROCE_LL2_TX_DEST_LB};
  for (const ecore_ll2_fragment& fragment : std::span(packet.fragments, packet.num_of_bds)) {
    descriptor.address = fragment.addr;
    descriptor.length = fragment.length;
    encode_into(slot_of<hsi::Ll2Descriptor>(*rings_->descriptors, rings_->descriptors_posted++),
                descriptor);
    descriptor = {};
  }
  rings_->sent.push({packet.cookie, packet.num_of_bds});
  host_.function.set(hsi::reg::kLl2Descriptors, queue_, rings_->descriptors_posted);
  return ECORE_SUCCESS;
}

void Ll2Connection::serve_interrupt() {
  if (!is_running_) return;
  Rings& rings = *rings_;
  const ecore_ll2_cbs& callbacks = settings_.cbs;
  const auto count_at = [&](u32 offset) {
    return decode_whole<hsi::Ll2Count>(rings.status->bytes().subspan(offset)).value;
  };

  while (rings.descriptors_done != count_at(hsi::Ll2Count::kDescriptorsDone) &&
         !rings.sent.empty()) {
    const Sent sent = rings.sent.pop();
    rings.descriptors_done = static_cast<u16>(rings.descriptors_done + sent.descriptors);
    if (callbacks.tx_comp_cb != nullptr) callbacks.tx_comp_cb(callbacks.context, sent.cookie);
  }
  while (rings.buffers_filled != count_at(hsi::Ll2Count::kBuffersFilled) && !rings.posted.empty()) {
    const auto cqe = decode_whole<hsi::Ll2Completion>(
        slot_of<hsi::Ll2Completion>(*rings.completions, rings.buffers_filled++));
    ecore_ll2_comp_rx_data data{rings.posted.pop(), cqe.length, cqe.vlan, {}, cqe.qp,
                                cqe.source_qp};
    const u64 mac = u64{cqe.source_mac_high} << 16 | cqe.source_mac_low;
    for (u32 i = 0; i < ETH_ALEN; ++i) data.src_mac[i] = static_cast<u8>(mac >> (40 - 8 * i));
    if (callbacks.rx_comp_cb != nullptr) callbacks.rx_comp_cb(callbacks.context, &data);
  }
}

}  // namespace qedsim::ecore
