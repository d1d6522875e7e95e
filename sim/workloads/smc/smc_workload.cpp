#include "sim/workloads/smc/smc_workload.h"

#include "sim/host/host.h"

namespace qedsim::sim {

SmcWorkload::SmcWorkload(const SmcSpec& spec, const Site& site)
    : spec_(spec), site_(site), flows_(spec.flows().size()) {
  result_.extras = {{"failovers", 0}, {"fallbacks", 0}};
  result_.extra_words = {{"fallback_reason", "none"}};
  const u32 lanes = spec.lanes_per_pair();
  for (u64 index = 0; index < flows_.size(); ++index) {
    const auto& [hosts, number, sink] = spec.flows()[index];
    const Host& server = *site.hosts[hosts.to];
    result_.flows.push_back(
        {.from = site.hosts[hosts.from]->label(), .to = server.label(), .qp = number});
    if (number < lanes) {
      Lane& lane = lanes_.emplace_back();
      lane.client.node = node_of(hosts.from);
      lane.server.node = node_of(hosts.to);
      const auto port = static_cast<u16>(*spec.port);
      const std::optional<u16> reserved =
          lane.server.node != nullptr ? lane.server.node->reserve_port(port) : port;
      if (!reserved) spec.concurrency.refuse(fmt::format("'{}' has no port left", server.label()));
      lane.address = {server.spec().address.gid, *reserved};
      if (lane.client.node == nullptr && lane.address.port != port) {
        spec.port.refuse(fmt::format("a live client needs port {} of '{}', which is taken already",
                                     port, server.label()));
      }
    }
    lanes_[index / *spec.connections * lanes + number % lanes].flows.push_back(index);
  }
}

smc::Node* SmcWorkload::node_of(u32 host) {
  if (site_.hosts[host]->spec().is_live()) return nullptr;
  std::shared_ptr<smc::Node>& node = nodes_[host];
  if (!node) {
    node = smc::Node::of(*site_.hosts[host]);
    node->join();
  }
  return node.get();
}

void SmcWorkload::set_up() {
  for (u64 flow = 0; flow < flows_.size(); ++flow) {
    const std::filesystem::path& sink = spec_.flows()[flow].sink;
    if (!sink.empty()) flows_[flow].sink.emplace(site_.output_folder / sink);
  }
  for (Lane& lane : lanes_) threads_.spawn([this, &lane] { open(lane); });
  threads_.join();
}

void SmcWorkload::run() {
  for (Lane& lane : lanes_) {
    if (lane.server.node != nullptr) threads_.spawn([this, &lane] { run_server(lane); });
    if (lane.client.node != nullptr) threads_.spawn([this, &lane] { run_client(lane); });
  }
  threads_.join();
  if (site_.cpu.halted()) return;
  for (const Lane& lane : lanes_) {
    for (const u64 flow : lane.flows) {
      std::string& status = result_.flows[flow].status;
      if (status.empty()) status = lane.has_failed ? "skipped" : "ok";
    }
  }
  result_.status = first_failure_.empty() ? "ok" : first_failure_;
}

void SmcWorkload::tear_down() {
  for (Lane& lane : lanes_) {
    lane.client.socket.reset();
    lane.listener.reset();
  }
  for (const auto& entry : nodes_) threads_.spawn([node = entry.second] { node->leave(); });
  threads_.join();
}

void SmcWorkload::wind_down() {
  winding_down_ = true;
  for (Lane& lane : lanes_) {
    if (lane.client.node != nullptr) continue;
    // A live client has not heard of it.
    if (lane.listener) lane.listener->close();
    if (lane.server.socket) lane.server.socket->close();
  }
}

void SmcWorkload::close_files() {
  for (Flow& flow : flows_) {
    if (flow.sink) flow.sink->flush();
  }
}

void SmcWorkload::open(Lane& lane) {
  try {
    if (lane.server.node != nullptr)
      lane.listener.emplace(*lane.server.node, lane.address.port, spec_.options());
    if (lane.client.node != nullptr) connect(lane, lane.flows.front());
  } catch (const verbs::Error& error) {
    fail(lane, lane.flows.front(), "driver_error", error.what());
  }
}

void SmcWorkload::run_client(Lane& lane) {
  for (const u64 flow : lane.flows) {
    if (lane.has_failed || site_.cpu.halted()) break;
    if (!lane.client.socket && (winding_down_ || !connect(lane, flow))) break;
    close(lane, flow, lane.client, send_stream(lane, flow));
  }
  if (lane.listener) lane.listener->close();
}

bool SmcWorkload::connect(Lane& lane, u64 flow) {
  try {
    smc::Socket& socket = lane.client.socket.emplace(*lane.client.node, spec_.options());
    const smc::Status status = socket.connect(lane.address);
    if (status == smc::Status::kOk) return note_fallback(lane, flow, socket);
    fail(lane, flow, name_of(status), "the connection could not be made");
  } catch (const verbs::Error& error) {
    fail(lane, flow, "driver_error", error.what());
  }
  return false;
}

/// The server closes once it has read all, so the end of its stream says that all has arrived.
smc::Status SmcWorkload::send_stream(Lane& lane, u64 flow) {
  smc::Socket& socket = *lane.client.socket;
  result_.flows[flow].start = site_.cpu.now();
  for (u64 message = 0; message < spec_.messages_per_flow() && !winding_down_; ++message) {
    const smc::Status status = send_message(lane, flow, message);
    if (status != smc::Status::kOk) return status;
  }
  socket.shutdown();
  Bytes<1> surplus{};
  const smc::Status status = socket.read(surplus).status;
  if (status == smc::Status::kOk) fail(lane, flow, "data_mismatch", "the server has sent too much");
  if (lane.server.node == nullptr && !is_pingpong()) result_.flows[flow].finish = site_.cpu.now();
  return status == smc::Status::kEndOfStream ? smc::Status::kOk : status;
}

smc::Status SmcWorkload::send_message(Lane& lane, u64 flow, u64 message) {
  std::vector<u8>& bytes = lane.client.message;
  bytes.resize(spec_.payload().length_of(message));
  spec_.payload().fill(flow, message, bytes);
  const Time start = site_.cpu.now();
  const bool has_live_server = lane.server.node == nullptr;
  if (!is_pingpong() && !has_live_server) lane.write_times.push_back(start);
  smc::Status status = lane.client.socket->write(bytes).status;
  if (status != smc::Status::kOk) return status;

  if (is_pingpong()) {
    std::ranges::fill(bytes, 0);
    const smc::Transfer echo = lane.client.socket->read_all(bytes);
    if (echo.status != smc::Status::kOk) {
      if (has_live_server) keep(lane, flow, message, ByteView(bytes).first(echo.bytes));
      return echo.status;
    }
    result_.latency.add((site_.cpu.now() - start) / 2);
    result_.flows[flow].finish = site_.cpu.now();
  }
  if (has_live_server) {
    deliver(lane, flow, message, bytes);
  } else if (is_pingpong()) {
    compare(lane, flow, message, bytes);
  }
  return status;
}

void SmcWorkload::run_server(Lane& lane) {
  for (const u64 flow : lane.flows) {
    std::optional<smc::Socket> socket = lane.has_failed ? std::nullopt : lane.listener->accept();
    if (!socket) return;
    if (!note_fallback(lane, flow, lane.server.socket.emplace(std::move(*socket)))) {
      return lane.server.socket.reset();
    }
    const bool has_live_client = lane.client.node == nullptr;
    if (has_live_client) result_.flows[flow].start = site_.cpu.now();
    const smc::Status status = receive_stream(lane, flow);
    close(lane, flow, lane.server, has_live_client && winding_down_ ? smc::Status::kOk : status);
  }
}

smc::Status SmcWorkload::receive_stream(Lane& lane, u64 flow) {
  smc::Socket& socket = *lane.server.socket;
  std::vector<u8>& bytes = lane.server.message;
  for (u64 message = 0; message < spec_.messages_per_flow(); ++message) {
    bytes.resize(spec_.payload().length_of(message));
    auto [status, length] = socket.read_all(bytes);
    // Only a live client ends its stream within a message.
    const bool is_live = lane.client.node == nullptr;
    if (status != smc::Status::kOk && length != 0) {
      const ByteView part = ByteView(bytes).first(length);
      is_live ? deliver(lane, flow, message, part) : keep(lane, flow, message, part);
    }
    const bool may_end = (winding_down_ || spec_.is_endless()) && (is_live || length == 0);
    if (status == smc::Status::kEndOfStream && may_end) return smc::Status::kOk;
    if (status != smc::Status::kOk) return status;
    deliver(lane, flow, message, bytes);
    if (is_pingpong()) status = socket.write(bytes).status;
    if (status != smc::Status::kOk) return status;
  }
  Bytes<1> surplus{};
  const smc::Status status = socket.read(surplus).status;
  if (status == smc::Status::kOk) fail_on_length(lane, flow, "the client has sent too much");
  return status == smc::Status::kEndOfStream ? smc::Status::kOk : status;
}

void SmcWorkload::deliver(Lane& lane, u64 flow, u64 message, ByteView bytes) {
  ++result_.messages;
  result_.bytes += bytes.size();
  FlowResult& record = result_.flows[flow];
  record.bytes += bytes.size();
  record.finish = site_.cpu.now();
  if (!lane.write_times.empty()) {
    result_.latency.add(site_.cpu.now() - lane.write_times.front());
    lane.write_times.pop_front();
  }

  const HostPair hosts = spec_.flows()[flow].hosts;
  const u32 overhead = wire::base_overhead(site_.hosts[hosts.to]->spec().address.mode) +
                       u32{kSizeOf<wire::EthernetHeader>} + wire::kFramingBytes;
  record.ideal =
      site_.fabric.route(hosts.from, hosts.to)
          ->ideal_time(record.bytes + divide_up<u64>(record.bytes, *spec_.mtu) * overhead);
  keep(lane, flow, message, bytes);
}

void SmcWorkload::keep(Lane& lane, u64 flow, u64 message, ByteView bytes) {
  if (flows_[flow].sink) flows_[flow].sink->append(bytes);
  compare(lane, flow, message, bytes);
}

void SmcWorkload::compare(Lane& lane, u64 flow, u64 message, ByteView bytes) {
  if (!spec_.compares()) return;
  const u64 wrong = spec_.payload().wrong_bytes(flow, message, bytes);
  if (wrong == 0) return;
  result_.mismatched_bytes += wrong;
  fail(lane, flow, "data_mismatch",
       fmt::format("{} bytes from offset {} are wrong", wrong, message * *spec_.size));
}

bool SmcWorkload::note_fallback(Lane& lane, u64 flow, const smc::Socket& socket) {
  const std::string& reason = socket.fallback_reason();
  if (reason.empty()) return true;
  if (!std::exchange(flows_[flow].has_fallen_back, true) && ++*result_.extras["fallbacks"] == 1) {
    result_.extra_words["fallback_reason"] = reason;
  }
  if (*spec_.fallback == SmcSpec::Fallback::kAllow) return true;
  fail(lane, flow, "fallback",
       fmt::format("it has stayed on TCP ({}); say 'fallback: allow' to go on there", reason));
  return false;
}

void SmcWorkload::close(Lane& lane, u64 flow, Side& side, smc::Status status) {
  // Both ends move for one failure, so a flow counts the end that has moved more often.
  u32& counted = flows_[flow].failovers;
  const u32 failovers = std::max(counted, side.socket->failovers());
  *result_.extras["failovers"] += failovers - std::exchange(counted, failovers);

  if (status == smc::Status::kEndOfStream) {
    fail_on_length(lane, flow, "the stream has ended early");
  } else if (status != smc::Status::kOk) {
    fail(lane, flow, name_of(status), "the connection has failed");
  } else if ((&side == &lane.client || lane.client.node == nullptr) && !lane.has_failed) {
    result_.flows[flow].status = "ok";
  }
  side.socket.reset();
}

void SmcWorkload::fail_on_length(Lane& lane, u64 flow, std::string detail) {
  if (!spec_.is_endless()) detail += "; " + spec_.payload().expected_length();
  fail(lane, flow, "data_mismatch", detail);
}

void SmcWorkload::fail(Lane& lane, u64 flow, std::string_view status, std::string_view detail) {
  if (site_.cpu.halted() || std::exchange(lane.has_failed, true)) return;
  FlowResult& record = result_.flows[flow];
  site_.hosts[spec_.flows()[flow].hosts.from]->log(LogLevel::kError,
                                                   "{}: {} on connection {} to {}: {}", *spec_.name,
                                                   status, record.qp, record.to, detail);
  record.status = status;
  if (first_failure_.empty()) first_failure_ = status;
  if (lane.listener) lane.listener->close();
  for (Side* side : {&lane.client, &lane.server}) {
    if (side->socket) side->socket->abort();
  }
}

}  // namespace qedsim::sim
