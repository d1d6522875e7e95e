#include "sim/workloads/smc/smc_half.h"

namespace qedsim::sim {

SmcHalf::SmcHalf(const SmcSpec& spec, const Site& site)
    : TransferHalf(spec, site),
      spec_(spec),
      node_(smc::Node::of(host(), adapter().index)),
      lanes_(flows_.size() / *spec.connections * spec.lanes_per_pair()),
      histories_(flows_.size()) {
  node_->join();
  result_.extra_counts = {{"failovers", 0}, {"fallbacks", 0}};
  result_.extra_words = {{"fallback_reason", ""}};
  for (Flow& flow : flows_) lane_of(flow).flows.push_back(&flow);
  on<SocketHistory>([this](const SocketHistory& seen) { record(seen); });
}

SmcHalf::Lane& SmcHalf::lane_of(const Flow& flow) {
  const u32 pair = flow.position / *spec_.connections;
  return lanes_[pair * spec_.lanes_per_pair() + flow.plan.number % spec_.lanes_per_pair()];
}

void SmcHalf::transfer() {
  for (Lane& lane : lanes_) threads_.spawn([this, &lane] { run_lane(lane); });
  threads_.join();
  if (cpu_.halted()) return;
  for (Flow& flow : flows_) {
    if (!reports(flow) || !flow.record.status.empty()) continue;
    flow.record.status = lane_of(flow).has_failed ? "skipped" : "ok";
  }
}

void SmcHalf::tear_down() {
  for (Lane& lane : lanes_) {
    lane.socket.reset();
    lane.listener.reset();
  }
  node_->leave();
}

void SmcHalf::deliver(Flow& flow, u64 message, ByteView bytes) {
  ++result_.messages;
  result_.bytes += bytes.size();
  FlowResult& record = flow.record;
  record.bytes += bytes.size();
  record.finish = cpu_.now();

  const u32 overhead = wire::base_overhead(host().spec().address.mode) +
                       u32{kSizeOf<wire::EthernetHeader>} + wire::kFramingBytes;
  const u64 packets = divide_up<u64>(record.bytes, *spec_.qp.mtu);
  record.ideal = fabric_.route(flow.plan.hosts.from, flow.plan.hosts.to)
                     ->ideal_time({record.bytes + packets * overhead});
  store(flow, message, bytes);
}

void SmcHalf::store(Flow& flow, u64 message, ByteView bytes) {
  if (flow.sink) flow.sink->append(bytes);
  compare(flow, message, bytes);
}

void SmcHalf::compare(Flow& flow, u64 message, ByteView bytes) {
  if (!spec_.compares()) return;
  const u64 wrong = spec_.payload().wrong_bytes(flow.index, message, bytes);
  if (wrong == 0) return;
  result_.mismatched_bytes += wrong;
  fail_lane(flow, "data_mismatch",
            fmt::format("{} bytes from offset {} are wrong", wrong, message * *spec_.size));
}

bool SmcHalf::accept_fallback(Flow& flow) {
  const std::string reason = lane_of(flow).socket->fallback_reason();
  if (reason.empty()) return true;
  record({.flow = flow.index, .has_fallen_back = true});
  const bool is_allowed = *spec_.fallback == SmcSpec::Fallback::kAllow;
  // A server that fails the flow may do so before its client has learnt the reason.
  std::string& first_reason = result_.extra_words["fallback_reason"];
  if (first_reason.empty() && (reports(flow) || !is_allowed)) first_reason = reason;
  if (is_allowed) return true;
  fail_lane(flow, "fallback",
            fmt::format("it has stayed on TCP ({}); say 'fallback: allow' to go on there", reason));
  return false;
}

/// Both ends see the same fallback, and move for the same lost link. Each is counted once.
void SmcHalf::record(const SocketHistory& seen) {
  const Flow& flow = flow_of(seen.flow);
  if (!reports(flow)) return tell_peer(flow, seen);
  SocketHistory& counted = histories_[flow.position];
  if (seen.has_fallen_back && !std::exchange(counted.has_fallen_back, true)) {
    ++result_.extra_counts["fallbacks"];
  }
  if (seen.failovers > counted.failovers) {
    result_.extra_counts["failovers"] += seen.failovers - counted.failovers;
    counted.failovers = seen.failovers;
  }
}

void SmcHalf::close(Flow& flow, smc::Status status) {
  Lane& lane = lane_of(flow);
  if (const u32 failovers = lane.socket->failovers(); failovers != 0) {
    record({.flow = flow.index, .failovers = failovers});
  }
  if (status == smc::Status::kEndOfStream) {
    fail_on_length(flow, "the stream has ended early");
  } else if (status != smc::Status::kOk) {
    fail_lane(flow, name_of(status), "the connection has failed");
  } else if (reports(flow) && !lane.has_failed) {
    flow.record.status = "ok";
  }
  lane.socket.reset();
}

void SmcHalf::fail_on_length(Flow& flow, std::string detail) {
  if (!spec_.is_endless()) detail += "; " + spec_.payload().expected_length();
  fail_lane(flow, "data_mismatch", detail);
}

void SmcHalf::fail_lane(Flow& flow, std::string_view status, std::string_view detail) {
  Lane& lane = lane_of(flow);
  if (cpu_.halted() || std::exchange(lane.has_failed, true)) return;
  log_error("{} on connection {} to {}: {}", status, flow.record.qp, flow.record.to, detail);
  fail(flow, status);
  abort(lane);
}

void SmcHalf::on_peer_failure(Flow& flow) {
  Lane& lane = lane_of(flow);
  // A reset is sent through the NIC, which only a thread may touch.
  if (!std::exchange(lane.has_failed, true)) cpu_.spawn([&lane] { abort(lane); });
}

void SmcHalf::abort(Lane& lane) {
  if (lane.listener) lane.listener->close();
  if (lane.socket) lane.socket->abort();
}

}  // namespace qedsim::sim
