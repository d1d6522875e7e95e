// How the `flows` workload connects on iWARP. Each host listens on a port, and the private data of
// a request says which connection it is.
#include "hal/hsi/interrupt.h"
#include "sim/host/host.h"
#include "sim/workloads/flows/flows_workload.h"

namespace qedsim::sim {

void FlowsWorkload::listen(Endpoint& endpoint) {
  endpoint.listener.emplace(endpoint.channel.emplace(endpoint.host->cm()))
      .listen(0, static_cast<u32>(endpoint.connections.size()));
}

void FlowsWorkload::connect_by_mpa(Endpoint& endpoint) {
  using enum cm::EventType;
  for (const Connection* connection : endpoint.connections) {
    if (connection->source != &endpoint) continue;
    cm::Id& id = *endpoint.ids.emplace_back(std::make_unique<cm::Id>(*endpoint.channel));
    id.context = connection->index;
    id.resolve(connection->target->listener->local());
  }
  for (std::size_t left = endpoint.connections.size(); left != 0 && first_failure_.empty();) {
    std::optional<cm::Event> event = endpoint.channel->wait();
    if (!event) return;
    if (event->type == kAddressResolved) {
      const Connection& connection = connections_[event->id->context];
      event->id->connect(*connection.source_qp,
                         {encode(hsi::Word{connection.index}), options_for(connection)});
    } else if (event->type == kConnectRequest) {
      // A request that is not taken here is rejected, as its event goes.
      const u64 index = decode<hsi::Word>(event->private_data).value_or(hsi::Word{~u64{0}}).value;
      if (index >= connections_.size() || connections_[index].target != &endpoint) continue;
      endpoint.ids.emplace_back(std::move(event->request))
          ->accept(*connections_[index].target_qp, {{}, options_for(connections_[index])});
    } else if (event->type == kEstablished) {
      --left;
    } else {
      endpoint.host->log(LogLevel::kError, "{}: connecting: {}", *spec_.name, name_of(event->type));
      fail_set_up(name_of(event->type));
    }
  }
}

void FlowsWorkload::fail_set_up(std::string_view status) {
  if (first_failure_.empty()) first_failure_ = status;
  for (auto& [host, endpoint] : endpoints_) {
    if (endpoint.channel) endpoint.channel->cancel_wait();
  }
}

}  // namespace qedsim::sim
