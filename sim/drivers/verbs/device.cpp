#include "sim/drivers/verbs/device.h"

#include "firmware/ecore/registers.h"
#include "sim/drivers/verbs/datagram_qp.h"
#include "sim/drivers/verbs/queue_pair.h"

namespace qedsim::verbs {
namespace {

hsi::AsyncEvent event_of_iwarp_code(u8 code) {
  switch (code) {
    case ECORE_IWARP_EVENT_SRQ_LIMIT: return hsi::AsyncEvent::kSrqLimit;
    case ECORE_IWARP_EVENT_SRQ_EMPTY: return hsi::AsyncEvent::kSrqEmpty;
    default: return hsi::AsyncEvent::kCqOverflow;
  }
}

}  // namespace

void require(ecore::Status status, std::string_view call) {
  if (status == ECORE_SUCCESS) return;
  throw Error(fmt::format("{} failed with ecore status {}", call, static_cast<int>(status)));
}

Device::Device(Component* nic, const platform::Host& host, const CpuCosts& costs,
               PortAddress address, u16 ethernet_mtu, ecore::CongestionSetup congestion,
               const ecore_iwarp_params& iwarp, ExtensionSetup extensions)
    : Component(nic, "driver"),
      hwfn_{host, nullptr, this},
      costs_(costs),
      address_(address),
      ethernet_mtu_(ethernet_mtu),
      congestion_(congestion),
      iwarp_(iwarp),
      extensions_(*this, std::move(extensions)) {
  cpu().spawn([this] { run(); });
}

void Device::run() {
  start();
  cpu().wake_all(started_);
  if (start_status_ != ECORE_SUCCESS) return;
  while (cpu().wait_until(interrupted_, [&] { return interrupted_at_.has_value(); })) {
    serve_interrupt();
  }
}

void Device::start() {
  cnq_.emplace(memory(), kCnqEntries * kSizeOf<hsi::Word>, "CNQ");
  status_block_ = memory().allocate_contiguous(kSizeOf<hsi::StatusBlock>, "status block");

  ecore_rdma_events events{
      .context = this,
      .affiliated_event =
          [](void* device, u8 code, void* handle) {
            Device& self = *static_cast<Device*>(device);
            self.on_async_event(
                self.address_.is_iwarp ? event_of_iwarp_code(code) : hsi::AsyncEvent{code},
                *static_cast<u64*>(handle));
          },
      .unaffiliated_event =
          [](void* device, u8 code) {
            for (const auto& handler : static_cast<Device*>(device)->event_handlers_)
              handler(hsi::DeviceEvent{code});
          }};
  ecore_rdma_start_in_params params{.events = &events,
                                    .desired_cnq = 1,
                                    .max_mtu = ethernet_mtu_,
                                    .iwarp = iwarp_,
                                    .roce = {.cq_mode = ECORE_RDMA_CQ_MODE_32_BITS}};
  params.cnq_pbl_list[0] = {static_cast<u8>(cnq_->pages()), cnq_->pbl_address()};
  std::ranges::copy(address_.mac, std::begin(params.mac_addr));
  ecore::StartExtensions extensions{.driver_chooses_ecn = true};
  if (congestion_.limiters) {
    // If the maximum rate were above the link rate, DCQCN's first rate cuts would have no effect.
    ecore::enable_function(hwfn_.host.function);
    const u32 link_kbps = 1000 * ecore::read_internal(hwfn_.host.function, hsi::mailbox::kPortMbps);
    congestion_.limiters->max_rate = round_up(link_kbps, hsi::kKbpsPerRateUnit);
  }
  if (const auto dcqcn = ecore::api_params_for(congestion_)) {
    params.roce.dcqcn_params = *dcqcn;
  } else {
    extensions.congestion = congestion_;
  }
  const ecore::Status status = ecore::start_extended(&hwfn_, &params, extensions);
  if (status == ECORE_SUCCESS) {
    for (const auto& step : start_steps_) step();
  }
  start_status_ = status;
  if (start_status_ != ECORE_SUCCESS) return;

  const u32 vector = ecore_rdma_get_sb_id(&hwfn_, 0);
  ecore::attach_status_block(hwfn_.host.function, vector, status_block_->bus_address(0));
  hwfn_.host.function.on_interrupt(static_cast<u16>(vector), [this] {
    interrupted_at_ = cpu().now();
    cpu().wake_all(interrupted_);
  });
  acknowledge(0);
  log(LogLevel::kInfo, "started as {} at {}", wire::to_string(address_.gid),
      wire::to_string(address_.mac));
}

void Device::await_start() {
  const bool known = cpu().wait_until(started_, [&] { return start_status_.has_value(); });
  require(known ? *start_status_ : ECORE_TIMEOUT, "ecore_rdma_start");
}

void Device::destroy_object(ObjectId object, const std::function<ecore::Status()>& destroy) {
  ecore::Status status = destroy();
  // A command that has timed out is still on the ramrod ring, so it is not retried.
  if (status != ECORE_SUCCESS && status != ECORE_TIMEOUT) status = destroy();
  if (status == ECORE_SUCCESS || cpu().halted()) return;
  log(LogLevel::kWarning, object, "is left on the device, after ecore status {}",
      static_cast<int>(status));
  memory().quarantine();
}

/// The MSI-X vector is masked from when it fires until `acknowledge`.
void Device::serve_interrupt() {
  const Time raised_at = *std::exchange(interrupted_at_, std::nullopt);
  ++interrupts_;
  cpu().spend(*costs_.interrupt);
  const auto status = decode_whole<hsi::StatusBlock>(status_block_->bytes());
  const u16 producer = status.index(hsi::kCnqStatusIndex);
  for (; static_cast<u16>(cnq_consumed_) != producer; ++cnq_consumed_) {
    const u64 handle = decode_whole<hsi::Word>(cnq_->at(cnq_consumed_ * kSizeOf<hsi::Word>)).value;
    if (const auto cq = cqs_.find(handle); cq != cqs_.end()) cq->second->on_notification(raised_at);
  }
  ecore_rdma_cnq_prod_update(&hwfn_, 0, producer);
  acknowledge(status.updates);
}

void Device::acknowledge(u32 updates_seen) {
  hwfn_.host.function.write(
      hsi::reg::kInterruptAck.at(ecore_rdma_get_sb_id(&hwfn_, 0)),
      encode(hsi::InterruptAck{updates_seen, true, hsi::VectorControl::kEnable}));
}

void Device::on_async_event(hsi::AsyncEvent event, u64 handle) {
  ++async_events_;
  // An SRQ's events carry its id in place of a handle.
  if (event == hsi::AsyncEvent::kSrqLimit || event == hsi::AsyncEvent::kSrqEmpty) {
    if (const auto srq = srqs_.find(handle); srq != srqs_.end()) srq->second->on_async_event(event);
    return;
  }
  if (const auto qp = qps_.find(handle); qp != qps_.end()) qp->second->on_async_event(event);
  if (const auto cq = cqs_.find(handle); cq != cqs_.end()) cq->second->on_async_event(event);
}

u32 Device::path_mtu(wire::Service service) const {
  const u32 added = wire::is_reliable_connection(service) ? extensions_.setup().header_bytes : 0;
  u32 mtu = hsi::kMaxPathMtu;
  while (mtu >= hsi::kMinPathMtu &&
         wire::ethernet_mtu_for(address_.mode, mtu, service) + added > ethernet_mtu_)
    mtu /= 2;
  return mtu >= hsi::kMinPathMtu ? mtu : 0;
}

void Device::set_ethernet_mtu(u16 mtu) {
  await_start();
  require(ecore_rdma_set_mtu(&hwfn_, mtu), "ecore_rdma_set_mtu");
  ethernet_mtu_ = mtu;
}

bool Device::port_is_up() {
  const ecore_rdma_port* port = ecore_rdma_query_port(&hwfn_);
  return port != nullptr && port->port_state == ECORE_RDMA_PORT_UP;
}

FramePort& Device::datagram_port() {
  if (address_.is_iwarp) throw Error("iWARP has no datagrams");
  await_start();
  if (!datagram_port_) {
    datagram_port_.emplace(*this, ECORE_LL2_TYPE_ROCE).listen([this](ByteView frame) {
      on_datagram(frame);
    });
  }
  datagram_port_->open();
  return *datagram_port_;
}

FramePort& Device::ethernet_port() {
  await_start();
  // The RoCE LL2 connection is opened first, because it must get handle 0, which the function was
  // started with.
  if (!address_.is_iwarp) datagram_port();
  if (!ethernet_port_) ethernet_port_.emplace(*this, ECORE_LL2_TYPE_ETHERNET);
  ethernet_port_->open();
  return *ethernet_port_;
}

/// The NIC has checked the frame's headers and its ICRC.
void Device::on_datagram(ByteView frame) {
  const auto link = wire::parse_link_layer(frame);
  const auto network = link ? wire::parse_network_layer(*link) : std::nullopt;
  const auto packet = network ? wire::parse_roce(*network) : std::nullopt;
  const auto qp =
      packet ? datagram_qps_.find(packet->headers.bth.destination_qp) : datagram_qps_.end();
  if (qp == datagram_qps_.end() || network->destination != address_.gid ||
      (link->vlan ? link->vlan->id : 0) != address_.vlan) {
    return ++dropped_no_datagram_qp_;
  }
  qp->second->take(*link, *network, *packet);
}

UserContext::UserContext(Device& device) : device_(device) {
  device.await_start();
  require(ecore_rdma_add_user(device.hwfn(), &user_), "ecore_rdma_add_user");
  device.log(LogLevel::kDebug, {ObjectKind::kUc, dpi()}, "opened");
}

UserContext::~UserContext() {
  ecore_rdma_remove_user(device_.hwfn(), dpi());
  device_.log(LogLevel::kDebug, {ObjectKind::kUc, dpi()}, "closed");
}

void UserContext::ring(u32 doorbell, ByteView payload) const {
  device_.hwfn_.host.function.write(user_.dpi_addr + doorbell, payload);
}

Doorbell::Doorbell(const UserContext& user, u32 offset, ByteView value)
    : user_(user), offset_(offset) {
  remember(value);
  ecore_db_recovery_add(user.device().hwfn(), user.user_.dpi_addr + offset, last_.data(),
                        value.size() == sizeof(u32) ? DB_REC_WIDTH_32B : DB_REC_WIDTH_64B);
}

Doorbell::~Doorbell() {
  ecore_db_recovery_del(user_.device().hwfn(), user_.user_.dpi_addr + offset_, last_.data());
}

ProtectionDomain::ProtectionDomain(UserContext& user) : user_(user) {
  require(ecore_rdma_alloc_pd(device().hwfn(), &id_), "ecore_rdma_alloc_pd");
  device().log(LogLevel::kDebug, {ObjectKind::kPd, id_}, "allocated for uc#{}", user.dpi());
}

ProtectionDomain::~ProtectionDomain() {
  ecore_rdma_free_pd(device().hwfn(), id_);
  device().log(LogLevel::kDebug, {ObjectKind::kPd, id_}, "freed");
}

XrcDomain::XrcDomain(Device& device) : device_(device) {
  device.await_start();
  require(ecore_rdma_alloc_xrcd(device.hwfn(), &id_), "ecore_rdma_alloc_xrcd");
  device.log(LogLevel::kDebug, "XRC domain {} allocated", id_);
}

XrcDomain::~XrcDomain() {
  ecore_rdma_free_xrcd(device_.hwfn(), id_);
  device_.log(LogLevel::kDebug, "XRC domain {} freed", id_);
}

}  // namespace qedsim::verbs
