#include "sim/workloads/smc/smc_server.h"

namespace qedsim::sim {

SmcServer::SmcServer(const SmcSpec& spec, const Site& site) : SmcHalf(spec, site) {
  const auto first_port = static_cast<u16>(*spec.port);
  for (Lane& lane : lanes_) {
    const std::optional<u16> port = node_->reserve_port(first_port);
    if (!port) spec.concurrency.refuse(fmt::format("'{}' has no port left", host().label()));
    if (!lane.flows.front()->peer && *port != first_port) {
      spec.port.refuse(fmt::format("a live client needs port {} of '{}', which is taken already",
                                   first_port, host().label()));
    }
    lane.address = {adapter().address.ip(), *port};
  }
  on<WriteStarted>([this](const WriteStarted& write) {
    lane_of(flow_of(write.flow)).write_times.push(write.time);
  });
  on<FlowEnded>([this](const FlowEnded& last) {
    cpu_.spawn([&listener = lane_of(flow_of(last.flow)).listener] {
      if (listener) listener->close();
    });
  });
}

void SmcServer::set_up() {
  for (Flow& flow : flows_) open_sink(flow);
  for (Lane& lane : lanes_) listen(lane);
  barrier();
  barrier();  // The clients have made their first connections.
}

void SmcServer::listen(Lane& lane) {
  Flow& first = *lane.flows.front();
  try {
    lane.listener.emplace(*node_, lane.address.port, spec_.options());
    tell_peer(first, Listening{first.index, lane.address.ip, lane.address.port});
  } catch (const verbs::Error& error) {
    fail_lane(first, "driver_error", error.what());
  }
}

void SmcServer::wind_down() {
  SmcHalf::wind_down();
  for (Lane& lane : lanes_) {
    // A simulated client ends its streams by itself. A live one does not know that the run ends.
    if (lane.flows.front()->peer) continue;
    if (lane.listener) lane.listener->close();
    if (lane.socket) lane.socket->close();
  }
}

void SmcServer::run_lane(Lane& lane) {
  for (Flow* flow : lane.flows) {
    std::optional<smc::Socket> socket = lane.has_failed ? std::nullopt : lane.listener->accept();
    if (!socket) return;
    lane.socket.emplace(std::move(*socket));
    if (!accept_fallback(*flow)) return lane.socket.reset();
    if (!flow->peer) flow->record.start = cpu_.now();
    const smc::Status status = read_stream(lane, *flow);
    close(*flow, !flow->peer && is_winding_down_ ? smc::Status::kOk : status);
  }
}

smc::Status SmcServer::read_stream(Lane& lane, Flow& flow) {
  const bool has_live_client = !flow.peer;
  std::vector<u8>& bytes = lane.message;
  for (u64 message = 0; message < spec_.messages_per_flow(); ++message) {
    bytes.resize(spec_.payload().length_of(message));
    auto [status, length] = lane.socket->read_all(bytes);
    if (status != smc::Status::kOk) {
      // Only a live client may end its stream within a message.
      const ByteView part = ByteView(bytes).first(length);
      if (length != 0) has_live_client ? deliver(flow, message, part) : store(flow, message, part);
      const bool may_end =
          (is_winding_down_ || spec_.is_endless()) && (has_live_client || length == 0);
      return status == smc::Status::kEndOfStream && may_end ? smc::Status::kOk : status;
    }
    if (!lane.write_times.empty()) result_.latency.add(cpu_.now() - lane.write_times.pop());
    deliver(flow, message, bytes);
    if (is_pingpong()) status = lane.socket->write(bytes).status;
    if (status != smc::Status::kOk) return status;
  }
  Bytes<1> surplus{};
  const smc::Status status = lane.socket->read(surplus).status;
  if (status == smc::Status::kOk) fail_on_length(flow, "the client has sent too much");
  return status == smc::Status::kEndOfStream ? smc::Status::kOk : status;
}

}  // namespace qedsim::sim
