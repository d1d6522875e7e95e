// The `verbs` workload's `connect: cm`. Each target listens on a port, and each flow is one
// connection, or for UD one look-up, whose private data tells each end of the other's buffers.
#include "sim/host/host.h"
#include "sim/workloads/verbs/verbs_workload.h"

namespace qedsim::sim {

struct VerbsWorkload::Introduction {
  u32 flow;
  u32 qp_number;  ///< A SIDR_REQ has no field for it.
  RemoteBuffers buffers;

  using H = Introduction;
  static constexpr auto kLayout =
      wire_layout(field<32>("flow", &H::flow), field<32>("qp_number", &H::qp_number),
                  nested("buffers", &H::buffers));
};

/// Lets the targets stop waiting once every source has been through a phase, however it ended.
class VerbsWorkload::SourceAtWork {
 public:
  explicit SourceAtWork(VerbsWorkload& work) : work_(work) {}
  SourceAtWork(const SourceAtWork&) = delete;
  SourceAtWork& operator=(const SourceAtWork&) = delete;
  ~SourceAtWork() {
    if (--work_.sources_in_phase_ != 0) return;
    for (Endpoint& endpoint : work_.endpoints_) {
      if (!endpoint.is_source && endpoint.channel) endpoint.channel->cancel_wait();
    }
  }

 private:
  VerbsWorkload& work_;
};

cm::PortSpace VerbsWorkload::port_space() const {
  return spec_.is_datagram() ? cm::PortSpace::kDatagram : cm::PortSpace::kConnected;
}

void VerbsWorkload::open_channel(Endpoint& endpoint) {
  endpoint.channel.emplace(endpoint.host->cm());
  endpoint.ids.resize(endpoint.flows.size());
  if (endpoint.is_source) return;
  endpoint.listener.emplace(*endpoint.channel, port_space())
      .listen(0, static_cast<u32>(endpoint.flows.size()));
}

void VerbsWorkload::connect_by_cm(Endpoint& endpoint) {
  std::optional<SourceAtWork> at_work;
  if (endpoint.is_source) {
    at_work.emplace(*this);
    for (const Flow* flow : endpoint.flows) {
      auto& id = endpoint.ids[flow->source.position];
      id = std::make_unique<cm::Id>(*endpoint.channel, port_space());
      id->context = flow->index;
      id->resolve(flow->target.endpoint->listener->local());
      endpoint.connecting.insert(flow->index);
    }
  }
  const auto may_be_asked = [&] { return !endpoint.is_source && sources_in_phase_ != 0; };
  while ((!endpoint.connecting.empty() || may_be_asked()) && take_event(endpoint)) {
  }
}

void VerbsWorkload::disconnect_by_cm(Endpoint& endpoint) {
  std::optional<SourceAtWork> at_work;
  if (endpoint.is_source) at_work.emplace(*this);
  endpoint.listener.reset();
  for (const u64 flow : endpoint.connected) {
    if (endpoint.is_source) endpoint.ids[flows_[flow].source.position]->disconnect();
  }
  while (!endpoint.connected.empty() && sources_in_phase_ != 0 && take_event(endpoint)) {
  }
}

/// False at the end of the run.
bool VerbsWorkload::take_event(Endpoint& endpoint) {
  using enum cm::EventType;
  std::optional<cm::Event> event = endpoint.channel->wait();
  if (!event || event->type == kTimewaitExit) return !site_.cpu.halted();
  if (event->type == kConnectRequest) {
    on_request(endpoint, *event);
    return true;
  }
  Flow& flow = flows_[event->id->context];
  if (event->type == kAddressResolved) {
    const auto introduction = encode(introduce(flow, flow.source));
    if (spec_.is_datagram()) {
      event->id->look_up(introduction);
    } else {
      event->id->connect(flow.source.rc(), {introduction, connect_options()});
    }
  } else if (event->type == kEstablished) {
    endpoint.connecting.erase(flow.index);
    if (!spec_.is_datagram()) endpoint.connected.insert(flow.index);
    if (endpoint.is_source) on_established(flow, *event);
  } else {
    endpoint.connected.erase(flow.index);
    if (endpoint.connecting.erase(flow.index) != 0) on_failure(endpoint, flow, *event);
  }
  return true;
}

VerbsWorkload::Introduction VerbsWorkload::introduce(const Flow& flow, const Side& side) const {
  return {static_cast<u32>(flow.index), side.qp().endpoint().qp_number, buffers_of(side)};
}

/// A request that is not taken here is rejected, as its event goes.
void VerbsWorkload::on_request(Endpoint& endpoint, cm::Event& event) {
  const auto source = decode<Introduction>(event.private_data).value_or(Introduction{~u32{0}});
  if (source.flow >= flows_.size()) return;
  Flow& flow = flows_[source.flow];
  if (flow.target.endpoint != &endpoint || endpoint.ids[flow.target.position]) return;

  cm::Id& id = *(endpoint.ids[flow.target.position] = std::move(event.request));
  id.context = flow.index;
  flow.source.known = source.buffers;
  const Introduction own = introduce(flow, flow.target);
  if (spec_.is_datagram()) {
    flow.target.qp().connect({id.peer_port(), source.qp_number}, connect_options());
    return id.answer({own.qp_number, verbs::DatagramOptions{}.queue_key}, encode(own));
  }
  endpoint.connecting.insert(flow.index);
  id.accept(flow.target.rc(), {encode(own), connect_options()});
}

void VerbsWorkload::on_established(Flow& flow, const cm::Event& event) {
  flow.target.known = decode_whole<Introduction>(event.private_data).buffers;
  result_.extras["connected_ns"] = site_.cpu.now() / 1ns;
  if (spec_.is_datagram()) {
    return flow.source.qp().connect({event.id->peer_port(), event.service.qp_number},
                                    connect_options());
  }
  const bool needs_flush =
      *spec_.op == VerbsSpec::Op::kFlush || *spec_.op == VerbsSpec::Op::kAtomicWrite;
  if (!needs_flush || event.id->agreed().flush) return;
  flow.source.endpoint->host->log(LogLevel::kError, "{}: ECE with {} has not agreed on {}",
                                  *spec_.name, result_.flows[flow.index].to, name_of(*spec_.op));
  fail(flow, "option_not_agreed");
}

void VerbsWorkload::on_failure(Endpoint& endpoint, Flow& flow, const cm::Event& event) {
  const FlowResult& record = result_.flows[flow.index];
  const std::string reason =
      is_named(event.reason)
          ? fmt::format(", reason {} ({})", static_cast<u32>(event.reason), name_of(event.reason))
          : "";
  if (first_failure_.empty()) {
    endpoint.host->log(LogLevel::kError, "{}: connecting {} to {}: {}{}", *spec_.name, record.from,
                       record.to, name_of(event.type), reason);
    if (event.type == cm::EventType::kRejected) {
      result_.extras["reject_reason"] = static_cast<i64>(event.reason);
    }
  }
  fail(flow, name_of(event.type));
}

}  // namespace qedsim::sim
