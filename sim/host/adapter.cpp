#include "sim/host/adapter.h"

#include "sim/drivers/sockets/stack.h"
#include "sim/host/host.h"

namespace qedsim::sim {
namespace {

ecore::CongestionSetup congestion_setup_of(const HostSpec& host, u32 nic) {
  const transport::DcqcnParams& dcqcn = host.params->nic.dcqcn;
  if (!*dcqcn.enabled) return {};
  return {dcqcn.cnp_interval_us(), dcqcn.limiter_data(host.link_rate_of(nic))};
}

verbs::ExtensionSetup extension_setup_of(const HostSpec& host) {
  const NicSettings& nic = host.params->nic;
  return {nic.extensions(), nic.extension_bytes(), nic.congestion.signals().marks,
          host.cluster_extensions};
}

}  // namespace

Adapter::Adapter(Host& owner, u32 number, platform::Cpu& cpu, const KernelOptions& options)
    : host(owner),
      index(number),
      address(host.spec().address_of(number)),
      nic(fmt::format("nic{}", number).c_str(), &host, host.params().nic, firmware, options,
          nic::DmaTarget::kOnAgenda),
      root_complex(numbered("root_complex").c_str(), &host, cpu, host.memory(),
                   *host.params().memory_latency, nic) {
  nic.observe(*this);
  const HostSpec& spec = host.spec();
  if (spec.has_own_driver) return;
  device.emplace(&nic, platform::Host{cpu, host.memory(), root_complex}, spec.params->cpu, address,
                 host.ethernet_mtu(), congestion_setup_of(spec, number),
                 spec.params->nic.iwarp.for_ecore(spec.params->nic.tcp_offload),
                 extension_setup_of(spec));
  cm.emplace(&nic, *device, spec.params->cm, *spec.params->nic.dcqcn.enabled, host.message_gate());
  sockets = std::make_unique<sockets::Stack>(&nic, *device, cm->resolver(), spec.params->tcp);
  // On iWARP, the host's own TCP stack must run to reset connections to ports without a listener.
  if (address.is_iwarp) cm->on_start([this] { sockets->start(); });
}

Adapter::~Adapter() = default;

std::string Adapter::name() const { return index == 0 ? host.label() : nic.path(); }

void Adapter::tap(platform::FrameTap& tap) {
  taps.all.push_back(&tap);
  nic.tap(taps);
}

void Adapter::Taps::sent(const wire::Frame& frame, Time time) {
  for (platform::FrameTap* tap : all) tap->sent(frame, time);
}

void Adapter::Taps::received(const wire::Frame& frame, Time time) {
  for (platform::FrameTap* tap : all) tap->received(frame, time);
}

std::string Adapter::numbered(std::string_view part) const {
  return index == 0 ? std::string(part) : fmt::format("{}{}", part, index);
}

std::map<std::string_view, u32> Adapter::residents() const {
  if (!device) return {};
  // These are the frame ports, and the queue with which ecore receives iWARP's SYNs.
  std::map<std::string_view, u32> kept{{"LL2 queue", 2}, {"LL2 transmit queue", 2}};
  if (cm->has_started() && !address.is_iwarp) {
    for (const std::string_view kind : {"DPI", "PD", "CQ", "TID", "region"}) kept[kind] = 1;
  }
  return kept;
}

void Adapter::observe(u16 icid, platform::MilestoneObserver* observer) {
  const u32 qp = hsi::qp_index_of(icid);
  if (qp >= observers_.size()) observers_.resize(qp + 1);
  observers_[qp] = observer;
}

platform::MilestoneObserver* Adapter::observer_of(u16 icid) const {
  const u32 qp = hsi::qp_index_of(icid);
  return qp < observers_.size() ? observers_[qp] : nullptr;
}

void Adapter::passed(u16 icid, platform::Milestone milestone, u16 wqes, Time time) {
  if (auto* observer = observer_of(icid)) observer->passed(icid, milestone, wqes, time);
}

}  // namespace qedsim::sim
