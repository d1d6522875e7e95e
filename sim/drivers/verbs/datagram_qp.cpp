#include "sim/drivers/verbs/datagram_qp.h"

#include "sim/drivers/verbs/memory_region.h"

namespace qedsim::verbs {

AddressHandle::AddressHandle(ProtectionDomain& domain, const PortAddress& peer, u8 traffic_class)
    : domain_(domain.id()) {
  Device& device = domain.device();
  const PortAddress& own = device.address();
  path_ = {own.mode, own.mac, peer.mac, own.vlan, own.gid, peer.gid, traffic_class, kHopLimit};
  device.log(LogLevel::kDebug, {ObjectKind::kAh, device.next_address_handle()}, "made for {}",
             wire::to_string(peer.gid));
}

DatagramQp::DatagramQp(ProtectionDomain& domain, CompletionQueue& send_cq,
                       CompletionQueue& receive_cq, const DatagramOptions& options)
    : domain_(domain),
      device_(domain.device()),
      send_cq_(send_cq),
      receive_cq_(receive_cq),
      options_(options),
      port_(device_.datagram_port()),
      psn_(options.first_psn) {
  if (options.is_gsi) {
    options_.queue_key = hsi::kGsiQueueKey;
  } else {
    ecore_rdma_create_qp_out_params created{};
    require(ecore_roce_create_ud_qp(device_.hwfn(), &created), "ecore_roce_create_ud_qp");
    number_ = created.qp_id;
  }
  if (!device_.datagram_qps_.emplace(number_, this).second)
    throw Error("the device has a QP1 already");
}

DatagramQp::~DatagramQp() {
  device_.datagram_qps_.erase(number_);
  self_.reset();
  if (options_.is_gsi) return;
  const auto icid = static_cast<u16>(number_);
  device_.destroy_object({ObjectKind::kQp, hsi::qp_index_of(icid)},
                         [&] { return ecore_roce_destroy_ud_qp(device_.hwfn(), icid); });
}

void DatagramQp::connect(const Endpoint& peer, const ConnectOptions& /*options*/) {
  peer_ = {&peer_address_.emplace(domain_, peer.port), peer.qp_number, options_.queue_key};
}

void DatagramQp::post_send(const SendWork& work) {
  const std::optional<Destination> destination = work.destination ? work.destination : peer_;
  if (work.opcode != Opcode::kSend || work.invalidate) throw Error("a UD QP can only send");
  if (!destination) throw Error("the send has no destination");
  const auto length = static_cast<u32>(work.inline_data ? work.inline_data->size()
                                                        : list_of(work.local).total_length());
  ++device_.posts_;
  device_.cpu().spend(*device_.costs_.post);
  if (sends_.size() == options_.send_depth)
    throw Error(fmt::format("the queue of {} is full", options_.send_depth));

  const std::string_view status =
      state_ == State::kReadyToSend ? transmit(work, *destination) : "flushed";
  sends_.push_back({{.id = work.id, .status = status, .length = length, .qp_number = number_},
                    work.signalled,
                    status == "ok"});
  if (status != "ok" && state_ == State::kReadyToSend) state_ = State::kSendError;
  retire_sends();
}

std::string_view DatagramQp::transmit(const SendWork& work, const Destination& destination) {
  using hsi::RequesterStatus;
  if (destination.address->domain() != domain_.id())
    return name_of(RequesterStatus::kLocalQpOperationError);
  std::vector<ByteView> parts;
  if (work.inline_data) parts.push_back(*work.inline_data);
  for (const hsi::Sge& sge : work.inline_data ? std::span<const hsi::Sge>() : work.local) {
    const auto bytes = MemoryRegion::resolve(domain_, sge, false);
    if (!bytes) return name_of(RequesterStatus::kLocalProtectionError);
    parts.emplace_back(*bytes);
  }
  u64 length = 0;
  for (const ByteView part : parts) length += part.size();
  if (length > device_.path_mtu()) return name_of(RequesterStatus::kLocalLengthError);

  // A Q_Key with its top bit set stands for the QP's own (IBTA vol. 1, 10.2.5).
  const u32 queue_key =
      destination.queue_key >> 31 != 0 ? options_.queue_key : destination.queue_key;
  wire::Path path = destination.address->path();
  path.udp_source_port = udp_port_of(number_);
  auto [frame, offset] = wire::build_roce(
      path,
      {.bth = {.service = wire::Service::kUd,
               .operation = work.immediate ? wire::Operation::kSendOnlyWithImmediate
                                           : wire::Operation::kSendOnly,
               .solicited = work.solicited,
               .migrated = true,
               .destination_qp = destination.qp_number,
               .psn = psn_++},
       .deth = {queue_key, number_},
       .immediate = {work.immediate.value_or(0)}},
      static_cast<u32>(length));
  auto out = frame.bytes().subspan(offset).begin();
  for (const ByteView part : parts) out = copy_bytes(part, out);

  port_.send(std::move(frame), [weak = std::weak_ptr(self_)] {
    if (const auto self = weak.lock()) {
      std::ranges::find((*self)->sends_, true, &Send::is_in_flight)->is_in_flight = false;
      (*self)->retire_sends();
    }
  });
  return name_of(RequesterStatus::kOk);
}

void DatagramQp::retire_sends() {
  for (; !sends_.empty() && !sends_.front().is_in_flight; sends_.pop_front()) {
    if (const Send& send = sends_.front(); send.signalled || !send.completion.ok())
      send_cq_.add(send.completion);
  }
}

void DatagramQp::post_receive(u64 id, std::span<const hsi::Sge> sges) {
  const hsi::SgeList list = list_of(sges);
  device_.cpu().spend(*device_.costs_.post);
  if (receives_.size() == options_.receive_depth)
    throw Error(fmt::format("the queue of {} is full", options_.receive_depth));
  receives_.push_back({id, list});
  if (state_ == State::kError) disconnect();
}

void DatagramQp::ready_to_send() {
  if (state_ == State::kError) throw Error("the QP has failed");
  state_ = State::kReadyToSend;
}

void DatagramQp::disconnect() {
  state_ = State::kError;
  for (; !receives_.empty(); receives_.pop_front()) {
    receive_cq_.add({.id = receives_.front().id,
                     .is_receive = true,
                     .status = "flushed",
                     .qp_number = number_});
  }
}

void DatagramQp::take(const wire::LinkLayer& link, const wire::NetworkLayer& network,
                      const wire::RocePacket& packet) {
  const wire::TransportHeaders& headers = packet.headers;
  if (headers.deth.queue_key != options_.queue_key ||
      (headers.bth.partition_key | 0x8000) != wire::kDefaultPartitionKey) {
    return ++device_.dropped_datagram_key_;
  }
  if (receives_.empty()) return ++device_.dropped_no_receive_;
  const Receive receive = receives_.front();
  receives_.pop_front();

  std::vector<u8> bytes(kGrhBytes);
  const ByteView header = network.header.first(
      wire::is_ipv4(network.source) ? kSizeOf<wire::Ipv4Header> : network.header.size());
  copy_bytes(header.first(std::min<std::size_t>(header.size(), kGrhBytes)),
             ByteSpan(bytes).last(std::min<std::size_t>(header.size(), kGrhBytes)).begin());
  bytes.insert(bytes.end(), packet.payload.begin(), packet.payload.end());

  const PortAddress sender{device_.address().mode, link.header.source, network.source,
                           link.vlan ? link.vlan->id : u16{0}};
  Completion completion{.id = receive.id,
                        .is_receive = true,
                        .status = scatter(receive.sges, bytes),
                        .length = static_cast<u32>(bytes.size()),
                        .qp_number = number_,
                        .sender = Endpoint{sender, headers.deth.source_qp, headers.bth.psn}};
  if (headers.traits().rider == wire::Rider::kImmediate)
    completion.immediate = headers.immediate.value;
  receive_cq_.add(completion, headers.bth.solicited);
}

std::string_view DatagramQp::scatter(const hsi::SgeList& sges, ByteView bytes) {
  using hsi::ResponderStatus;
  if (bytes.size() > sges.total_length()) return name_of(ResponderStatus::kLocalLengthError);
  for (const hsi::Sge& sge : sges.view()) {
    const auto room = MemoryRegion::resolve(domain_, sge, true);
    if (!room) return name_of(ResponderStatus::kLocalProtectionError);
    const std::size_t count = std::min(bytes.size(), room->size());
    copy_bytes(bytes.first(count), room->begin());
    bytes = bytes.subspan(count);
  }
  return name_of(ResponderStatus::kOk);
}

}  // namespace qedsim::verbs
