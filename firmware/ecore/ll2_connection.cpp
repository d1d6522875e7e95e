#include "firmware/ecore/ll2_connection.h"

#include "hal/hsi/doorbell.h"

namespace qedsim::ecore {

u32 Ll2Connection::cid() const { return hsi::kFirstCoreCid + 1 + queue_; }

hsi::Ll2ReceiveStart Ll2Connection::receive_settings() const {
  const bool takes_rest = kind_ == hsi::Ll2Kind::kEthernet;
  const bool takes_datagrams = kind_ == hsi::Ll2Kind::kDatagrams;
  return {.buffer_page_address = rings_->buffers.first_page_address(),
          .cqe_pbl_address = rings_->cqes.pbl_address(),
          .mtu = std::clamp<u16>(settings_.rx_buffer_size, 1, hsi::kMaxEthernetMtu),
          .status_block = hsi::kSlowPathStatusBlock,
          .status_index = receive_index(),
          .cqe_pages = rings_->cqes.pages(),
          .queue = queue_,
          .is_main = true,
          .takes_broadcasts = takes_rest,
          .takes_multicasts = takes_rest,
          .is_gsi = takes_datagrams,
          .x_whole_frames = takes_datagrams};
}

hsi::Ll2TransmitStart Ll2Connection::transmit_settings() const {
  using enum hsi::Protocol;
  return {.pbl_address = rings_->descriptors.pbl_address(),
          .mtu = hsi::kMaxEthernetMtu,
          .status_block = hsi::kSlowPathStatusBlock,
          .status_index = transmit_index(),
          .protocol = kind_ == hsi::Ll2Kind::kSyns        ? kIwarp
                      : kind_ == hsi::Ll2Kind::kDatagrams ? kRoce
                                                          : kEthernet,
          .pages = rings_->descriptors.pages()};
}

/// The device touches no ring before its producer is written, so the rings of a start that has
/// timed out can be freed at once.
Status Ll2Connection::establish(SlowPathQueue& slow_path) {
  using enum hsi::RamrodId;
  if (rings_) return ECORE_EXISTS;
  constexpr std::string_view kPurpose = "LL2 ring";
  rings_ = {{host_.memory, settings_.rx_num_desc, kSizeOf<hsi::Ll2Buffer>, kPurpose},
            {host_.memory, settings_.rx_num_desc, hsi::kFrameCqeBytes, kPurpose},
            {host_.memory, settings_.tx_num_desc * hsi::kMaxLl2Fragments,
             hsi::kFrameDescriptorBytes, kPurpose}};
  is_changing_ = true;
  Status status = slow_path.call(kStartLl2, cid(), encode(receive_settings())).status;
  const bool has_receive_queue = status == ECORE_SUCCESS;
  if (has_receive_queue)
    status = slow_path.call(kStartLl2Tx, cid(), encode(transmit_settings())).status;
  is_changing_ = false;

  has_transmit_queue_ = status == ECORE_SUCCESS;
  if (has_transmit_queue_) {
    listen(slow_path);
  } else if (has_receive_queue && status != ECORE_TIMEOUT) {
    terminate(slow_path);
  } else {
    const auto stop = encode(hsi::Ll2ReceiveStop{.queue = queue_});
    if (has_receive_queue) slow_path.post(kStopLl2, cid(), {stop.begin(), stop.end()}, nullptr);
    rings_.reset();
  }
  return status;
}

Status Ll2Connection::terminate(SlowPathQueue& slow_path) {
  using enum hsi::RamrodId;
  if (!rings_ || is_changing_) return ECORE_INVAL;
  stop_listening();
  is_changing_ = true;
  Status status = has_transmit_queue_ ? slow_path.destroy(kStopLl2Tx, cid()).status : ECORE_SUCCESS;
  if (status == ECORE_SUCCESS) {
    has_transmit_queue_ = false;
    status =
        slow_path.destroy(kStopLl2, cid(), encode(hsi::Ll2ReceiveStop{.queue = queue_})).status;
  }
  is_changing_ = false;
  if (status == ECORE_SUCCESS) rings_.reset();
  return status;
}

void Ll2Connection::listen(SlowPathQueue& slow_path) {
  slow_path_ = &slow_path;
  slow_path.status_block().listen(receive_index(), [this] { take_received(); });
  slow_path.status_block().listen(transmit_index(), [this] { take_sent(); });
}

void Ll2Connection::stop_listening() {
  if (slow_path_ == nullptr) return;
  slow_path_->status_block().listen(receive_index(), nullptr);
  slow_path_->status_block().listen(transmit_index(), nullptr);
  slow_path_ = nullptr;
}

Status Ll2Connection::post_buffer(u64 address, void* cookie) {
  if (slow_path_ == nullptr) return ECORE_INVAL;
  Rings& rings = *rings_;
  if (rings.posted.size() == settings_.rx_num_desc) return ECORE_BUSY;
  // A length of 0 would stand for the MTU.
  encode_into(rings.buffers.produce(),
              hsi::Ll2Buffer{address, std::max<u16>(settings_.rx_buffer_size, 1)});
  rings.posted.push(cookie);
  const hsi::ReceiveProducers producers{
      rings.buffers.producer(), static_cast<u16>(rings.buffers_filled + rings.posted.size())};
  host_.function.write(hsi::reg::kLl2Producers.at(queue_), encode(producers));
  return ECORE_SUCCESS;
}

Status Ll2Connection::send(const ecore_ll2_tx_pkt_info& packet) {
  if (slow_path_ == nullptr || packet.num_of_bds == 0 || packet.num_of_bds > hsi::kMaxLl2Fragments)
    return ECORE_INVAL;
  Rings& rings = *rings_;
  if (rings.sent.size() == settings_.tx_num_desc) return ECORE_BUSY;
  hsi::Ll2Descriptor descriptor{.vlan = packet.vlan,
                                .inserts_vlan = packet.vlan != 0,
                                .is_first = true,
                                .adds_ip_checksum = packet.enable_ip_cksum,
                                .descriptors = packet.num_of_bds,
                                .x_appends_icrc = packet.calc_icrc,
                                .destination = packet.tx_dest == ECORE_ROCE_LL2_TX_DEST_LB
                                                   ? hsi::Ll2Destination::kLoopback
                                                   : hsi::Ll2Destination::kNetwork};
  for (const ecore_ll2_fragment& fragment : std::span(packet.fragments, packet.num_of_bds)) {
    descriptor.fragment = {fragment.addr, fragment.length};
    encode_into(rings.descriptors.slot(rings.descriptors_posted++), descriptor);
    descriptor = {};
  }
  rings.sent.push({packet.cookie, packet.num_of_bds});
  host_.function.write(
      hsi::kDoorbellBar + hsi::cid_doorbell(cid()),
      encode(hsi::CidDoorbell{.producer = static_cast<u16>(rings.descriptors_posted)}));
  return ECORE_SUCCESS;
}

void Ll2Connection::take_sent() {
  Rings& rings = *rings_;
  const ecore_ll2_cbs& callbacks = settings_.cbs;
  const u16 done = slow_path_->status_block().index(transmit_index());
  while (rings.descriptors_done != done && !rings.sent.empty()) {
    const Sent sent = rings.sent.pop();
    rings.descriptors_done = static_cast<u16>(rings.descriptors_done + sent.descriptors);
    if (callbacks.tx_comp_cb != nullptr) callbacks.tx_comp_cb(callbacks.context, sent.cookie);
  }
}

void Ll2Connection::take_received() {
  Rings& rings = *rings_;
  const ecore_ll2_cbs& callbacks = settings_.cbs;
  const u16 filled = slow_path_->status_block().index(receive_index());
  while (static_cast<u16>(rings.buffers_filled) != filled && !rings.posted.empty()) {
    // A regular CQE has the same fields, with zeros for the two QPs.
    const auto cqe = decode_whole<hsi::GsiCqe>(rings.cqes.slot(rings.buffers_filled++));
    const u64 mac = u64{cqe.source_mac_high} << 16 | cqe.source_mac_low;
    constexpr u16 kVlanIdMask = 0xfff;
    ecore_ll2_comp_rx_data data{
        rings.posted.pop(), cqe.length, static_cast<u16>(cqe.vlan & kVlanIdMask), {}, cqe.qp,
        cqe.source_qp};
    copy_bytes(hsi::mac_of_number(mac), data.src_mac);
    if (callbacks.rx_comp_cb != nullptr) callbacks.rx_comp_cb(callbacks.context, &data);
  }
}

}  // namespace qedsim::ecore
