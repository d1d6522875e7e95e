#include "sim/workloads/smc/smc_client.h"

namespace qedsim::sim {

SmcClient::SmcClient(const SmcSpec& spec, const Site& site) : SmcHalf(spec, site) {
  for (Lane& lane : lanes_) {
    // A live server listens here. A simulated one says where it does.
    const verbs::PortAddress& server = site.address_of(lane.flows.front()->plan.hosts.to);
    lane.address = {server.ip(), static_cast<u16>(*spec.port)};
  }
  on<Listening>([this](const Listening& server) {
    lane_of(flow_of(server.connection)).address = {server.ip, server.port};
  });
}

void SmcClient::set_up() {
  for (Flow& flow : flows_) {
    if (!flow.peer) open_sink(flow);
  }
  barrier();  // The servers are listening.
  for (Lane& lane : lanes_) {
    if (!lane.has_failed) threads_.spawn([this, &lane] { connect(lane, *lane.flows.front()); });
  }
  threads_.join();
  barrier();
}

void SmcClient::run_lane(Lane& lane) {
  for (Flow* flow : lane.flows) {
    if (lane.has_failed || cpu_.halted()) break;
    if (!lane.socket && (is_winding_down_ || !connect(lane, *flow))) break;
    close(*flow, write_stream(lane, *flow));
  }
  // After a wind-down, the server would wait for the lane's remaining connections.
  tell_peer(*lane.flows.back(), FlowEnded{lane.flows.back()->index});
}

bool SmcClient::connect(Lane& lane, Flow& flow) {
  try {
    const smc::Status status = lane.socket.emplace(*node_, spec_.options()).connect(lane.address);
    if (status == smc::Status::kOk) return accept_fallback(flow);
    fail_lane(flow, name_of(status), "the connection could not be made");
  } catch (const verbs::Error& error) {
    fail_lane(flow, "driver_error", error.what());
  }
  return false;
}

/// The server closes once it has read everything, so the end of its stream confirms the delivery.
smc::Status SmcClient::write_stream(Lane& lane, Flow& flow) {
  flow.record.start = cpu_.now();
  for (u64 message = 0; message < spec_.messages_per_flow() && !is_winding_down_; ++message) {
    const smc::Status status = write_message(lane, flow, message);
    if (status != smc::Status::kOk) return status;
  }
  lane.socket->shutdown();
  Bytes<1> surplus{};
  const smc::Status status = lane.socket->read(surplus).status;
  if (status == smc::Status::kOk) fail_lane(flow, "data_mismatch", "the server has sent too much");
  if (!flow.peer && !is_pingpong()) flow.record.finish = cpu_.now();
  return status == smc::Status::kEndOfStream ? smc::Status::kOk : status;
}

/// With a live server, the client counts the messages and writes the sink in its place.
smc::Status SmcClient::write_message(Lane& lane, Flow& flow, u64 message) {
  std::vector<u8>& bytes = lane.message;
  bytes.resize(spec_.payload().length_of(message));
  spec_.payload().fill(flow.index, message, bytes);
  const Time start = cpu_.now();
  if (!is_pingpong()) tell_peer(flow, WriteStarted{flow.index, start});
  const smc::Status status = lane.socket->write(bytes).status;
  if (status != smc::Status::kOk) return status;

  if (is_pingpong()) {
    std::ranges::fill(bytes, 0);
    const smc::Transfer echo = lane.socket->read_all(bytes);
    if (echo.status != smc::Status::kOk) {
      if (!flow.peer) store(flow, message, ByteView(bytes).first(echo.bytes));
      return echo.status;
    }
    result_.latency.add((cpu_.now() - start) / 2);
    flow.record.finish = cpu_.now();
  }
  if (!flow.peer) {
    deliver(flow, message, bytes);
  } else if (is_pingpong()) {
    compare(flow, message, bytes);
  }
  return status;
}

}  // namespace qedsim::sim
