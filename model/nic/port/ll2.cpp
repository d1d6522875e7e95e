#include "model/nic/port/ll2.h"

#include "hal/wire/roce/icrc.h"

namespace qedsim::nic {
namespace {

constexpr u32 kMacAddressesBytes = 12;
constexpr u32 kLongestFrame =
    hsi::kMaxEthernetMtu + kSizeOf<wire::EthernetHeader> + kSizeOf<wire::VlanTag>;

void add_ip_checksum(ByteSpan frame) {
  constexpr std::size_t kChecksumOffset = 10;
  const auto link = wire::parse_link_layer(frame);
  const auto ip = link && link->header.type == wire::EtherType::kIpv4
                      ? decode<wire::Ipv4Header>(link->payload)
                      : std::nullopt;
  if (!ip || ip->header_words < 5 || ip->header_words * 4U > link->payload.size()) return;
  const ByteSpan header = frame.last(link->payload.size()).first(ip->header_words * 4U);
  header[kChecksumOffset] = header[kChecksumOffset + 1] = 0;
  const u16 checksum = wire::internet_checksum(header);
  header[kChecksumOffset] = static_cast<u8>(checksum >> 8);
  header[kChecksumOffset + 1] = static_cast<u8>(checksum);
}

/// The frame was read to an offset of four bytes, which leaves room for the tag.
void insert_vlan_tag(ByteSpan frame, u16 control) {
  std::copy_n(frame.begin() + kSizeOf<wire::VlanTag>, kMacAddressesBytes, frame.begin());
  const Bytes<4> tag{0x81, 0x00, static_cast<u8>(control >> 8), static_cast<u8>(control)};
  std::ranges::copy(tag, frame.begin() + kMacAddressesBytes);
}

}  // namespace

void Ll2::step(Cycle /*now*/) {
  take_producers();
  if (!receive_dma.done.empty()) end_receive_transfer(receive_dma.done.pop());
  if (!send_dma.done.empty()) end_send_transfer(send_dma.done.pop());
  finish_frame();
  if (!controls.empty()) return handle_order();

  Input<Inbound>& source = from_tcp.empty() ? in : from_tcp;
  if (!source.empty() && !fetching_buffers_) receive(source);
  for (u32 i = 0; i < hsi::kLl2Queues && outbound_.size() < kFramesInFlight; ++i) {
    const auto number = static_cast<u8>((next_sender_ + i) % hsi::kLl2Queues);
    if (!start_frame(number)) continue;
    next_sender_ = static_cast<u8>(number + 1);
    return wake_next();
  }
}

void Ll2::take_producers() {
  const auto take = [](auto& ring, u64 count, u32 entries) {
    const auto posted = static_cast<u16>(count);
    const auto queued = static_cast<u16>(posted - ring.done);
    if (queued <= entries && queued >= static_cast<u16>(ring.posted - ring.done))
      ring.posted = posted;
  };
  if (!buffers_posted.empty()) {
    const RegisterWrite write = buffers_posted.pop();
    if (Queue& queue = queues_[write.index]; queue.data)
      take(queue.receive, write.value, queue.data->buffers);
  }
  if (!descriptors_posted.empty()) {
    const RegisterWrite write = descriptors_posted.pop();
    if (Queue& queue = queues_[write.index]; queue.data)
      take(queue.send, write.value, queue.data->descriptors);
  }
}

/// The host may free a queue's memory once it has the answer, so all DMA must have ended.
void Ll2::handle_order() {
  if (fetching_buffers_ || fetching_descriptors_ || !outbound_.empty() || writes_in_flight_ != 0 ||
      !replies.has_credit())
    return;
  const platform::Control control = controls.pop();
  if (const auto* queue = std::get_if<platform::control::Ll2Queue>(&control)) {
    queues_[queue->queue] = {queue->data};
  } else if (const auto qp = std::get<platform::control::DatagramQp>(control); qp.exists) {
    datagram_qps_.insert(hsi::kQpNumberPrefix | qp.icid);
  } else {
    datagram_qps_.erase(hsi::kQpNumberPrefix | qp.icid);
  }
  replies.push({});
  wake_next();
}

/// Returns whether it has started a read.
template <class Element>
bool Ll2::fetch(DmaPort& dma, Fetched<Element>& ring, u64 address, u32 entries) {
  const u32 slot = ring.fetched % entries;
  const u32 count =
      std::min<u32>({static_cast<u16>(ring.posted - ring.fetched), kBatch, entries - slot});
  if (count == 0 || !dma.start.has_credit()) return false;
  dma.start.push(
      Transfer::read(address + slot * kSizeOf<Element>, count * u32{kSizeOf<Element>}, kRing));
  ring.fetched = static_cast<u16>(ring.fetched + count);
  return true;
}

/// Elements that cannot be read count as zeros, which are not valid buffers or descriptors.
template <class Element>
void Ll2::take_fetch(const TransferDone& done, Fetched<Element>& ring) {
  for (u32 at = 0; at < done.data.size(); at += kSizeOf<Element>) {
    ring.elements.push(done.ok ? decode_whole<Element>(done.data.bytes().subspan(at)) : Element{});
  }
}

void Ll2::report(DmaPort& dma, const Queue& queue, u8 number, u32 offset, u16 count) {
  dma.start.push(
      Transfer::write({}, queue.data->status_address + offset, encode(hsi::Ll2Count{count})));
  dma.start.push(Transfer::interrupt(hsi::kFirstLl2Vector + number));
  writes_in_flight_ += 2;
}

void Ll2::end_receive_transfer(const TransferDone& done) {
  if (done.tag == kRing) {
    take_fetch(done, queues_[*std::exchange(fetching_buffers_, std::nullopt)].receive);
  } else {
    --writes_in_flight_;
  }
}

void Ll2::receive(Input<Inbound>& source) {
  const std::optional<u8> number = queue_for(source.front());
  if (!number) {
    const auto destination =
        decode_whole<wire::EthernetHeader>(source.front().frame.bytes()).destination;
    return drop(source, wire::is_multicast(destination) ? unheard_broadcasts_ : dropped_no_queue_);
  }
  Queue& queue = queues_[*number];
  if (source.front().frame.size() > queue.data->buffer_bytes)
    return drop(source, dropped_too_long_);
  if (queue.receive.posted == queue.receive.done) return drop(source, dropped_no_buffer_);
  if (queue.receive.elements.empty()) {
    if (fetch(receive_dma, queue.receive, queue.data->buffer_ring, queue.data->buffers))
      fetching_buffers_ = number;
  } else if (receive_dma.start.has_credit(4)) {
    place(*number, source.pop());
  }
}

std::optional<u8> Ll2::queue_for(const Inbound& inbound) const {
  if (inbound.queue && !datagram_qps_.contains(inbound.qp)) return std::nullopt;
  using enum hsi::Ll2Kind;
  const hsi::Ll2Kind kind = inbound.queue ? kDatagrams : inbound.is_syn ? kSyns : kEthernet;
  for (u8 number = 0; number < hsi::kLl2Queues; ++number) {
    const auto& data = queues_[number].data;
    if (data && data->kind == kind && inbound.queue.value_or(number) == number) return number;
  }
  return std::nullopt;
}

void Ll2::place(u8 number, Inbound inbound) {
  Queue& queue = queues_[number];
  const wire::LinkLayer link = *wire::parse_link_layer(inbound.frame.bytes());
  const wire::MacAddress& mac = link.header.source;
  const hsi::Ll2Completion completion{
      .length = static_cast<u16>(inbound.frame.size()),
      .vlan = link.vlan ? link.vlan->id : u16{0},
      .source_mac_high = u32{mac[0]} << 24 | u32{mac[1]} << 16 | u32{mac[2]} << 8 | mac[3],
      .source_mac_low = static_cast<u16>(mac[4] << 8 | mac[5]),
      .qp = static_cast<u16>(inbound.qp),
      .source_qp = inbound.source_qp};
  const u32 slot = queue.receive.done++ % queue.data->buffers;
  receive_dma.start.push({DmaKind::kWrite,
                          {},
                          queue.receive.elements.pop().address,
                          completion.length,
                          std::move(inbound.frame)});
  receive_dma.start.push(Transfer::write(
      {}, queue.data->completion_ring + slot * kSizeOf<hsi::Ll2Completion>, encode(completion)));
  writes_in_flight_ += 2;
  report(receive_dma, queue, number, hsi::Ll2Count::kBuffersFilled, queue.receive.done);
  ++received_;
}

void Ll2::drop(Input<Inbound>& source, Counter& reason) {
  source.pop();
  ++reason;
  log(LogLevel::kDebug, "{}", reason.name());
}

void Ll2::end_send_transfer(const TransferDone& done) {
  if (done.tag == kRing) {
    take_fetch(done, queues_[*std::exchange(fetching_descriptors_, std::nullopt)].send);
  } else if (done.tag == kFragment) {
    u32 index = 0;
    while (outbound_[index].reads_left == 0) ++index;
    --outbound_[index].reads_left;
    if (!done.ok) outbound_[index].frame = {};
  } else {
    --writes_in_flight_;
  }
}

bool Ll2::start_frame(u8 number) {
  Queue& queue = queues_[number];
  if (!queue.data) return false;
  Ring<hsi::Ll2Descriptor>& descriptors = queue.send.elements;
  hsi::Ll2Descriptor first = descriptors.empty() ? hsi::Ll2Descriptor{} : descriptors.front();
  const bool is_sound =
      first.first && first.fragments >= 1 && first.fragments <= hsi::kMaxLl2Fragments;
  if (!is_sound) first.fragments = 1;
  if (descriptors.size() < first.fragments) {
    if (!fetching_descriptors_ &&
        fetch(send_dma, queue.send, queue.data->descriptor_ring, queue.data->descriptors)) {
      fetching_descriptors_ = number;
    }
    return false;
  }
  if (!send_dma.start.has_credit(first.fragments)) return false;

  u32 length = 0;
  for (u32 i = 0; i < first.fragments; ++i) length += descriptors[i].length;
  u32 offset = first.vlan != 0 ? kSizeOf<wire::VlanTag> : 0;
  Outbound outbound{number, first};
  if (is_sound && length >= kSizeOf<wire::EthernetHeader> && length <= kLongestFrame) {
    outbound.frame = wire::Frame(offset + length + (first.add_icrc ? wire::kIcrcBytes : 0));
    std::ranges::fill(outbound.frame.bytes(), 0);
  }
  for (u32 i = 0; i < first.fragments; ++i) {
    const hsi::Ll2Descriptor fragment = descriptors.pop();
    if (!outbound.frame || fragment.length == 0) continue;
    send_dma.start.push(
        {DmaKind::kRead, {}, fragment.address, fragment.length, outbound.frame, offset, kFragment});
    offset += fragment.length;
    ++outbound.reads_left;
  }
  outbound_.push(std::move(outbound));
  return true;
}

void Ll2::finish_frame() {
  if (outbound_.empty() || outbound_.front().reads_left != 0 || !out.has_credit() ||
      !send_dma.start.has_credit(2))
    return;
  auto [number, first, frame, reads_left] = outbound_.pop();
  if (frame) {
    if (first.vlan != 0) insert_vlan_tag(frame.bytes(), first.vlan);
    if (first.add_ip_checksum) add_ip_checksum(frame.bytes());
    const bool is_declined = first.loopback && queues_[number].data->kind == hsi::Ll2Kind::kSyns;
    out.push({std::move(frame), first.loopback, is_declined});
    ++sent_;
  } else {
    ++dropped_descriptor_;
  }
  Queue& queue = queues_[number];
  queue.send.done = static_cast<u16>(queue.send.done + first.fragments);
  report(send_dma, queue, number, hsi::Ll2Count::kDescriptorsDone, queue.send.done);
  wake_next();
}

}  // namespace qedsim::nic
