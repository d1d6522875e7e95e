#include "sim/workloads/flows/flows_workload.h"

#include <numeric>

#include "sim/host/host.h"
#include "sim/workloads/payload.h"
#include "sim/workloads/wire_bytes.h"

namespace qedsim::sim {
namespace {

u32 take_last(std::vector<u32>& slots) {
  const u32 slot = slots.back();
  slots.pop_back();
  return slot;
}

}  // namespace

FlowsWorkload::FlowsWorkload(const FlowsSpec& spec, const Site& site)
    : spec_(spec), site_(site), pools_(spec.pools().size()), threads_(site.cpu) {
  for (std::size_t flow = 0; flow < spec.arrivals().size(); ++flow) {
    const HostPair hosts = spec.arrivals()[flow].hosts;
    result_.flows.push_back(
        {.from = site.hosts[hosts.from]->label(), .to = site.hosts[hosts.to]->label()});

    const u32 index = spec.pool_of(flow);
    Pool& pool = pools_[index];
    if (pool.size == spec.pools()[index].qps) continue;
    Connection& connection = connections_.emplace_back(
        Connection{static_cast<u32>(connections_.size()), index, pool.size++,
                   &endpoints_[hosts.from], &endpoints_[hosts.to]});
    pool.idle.push(&connection);
    connection.source->connections.push_back(&connection);
  }
  for (Connection& connection : connections_) {
    connection.target->connections.push_back(&connection);
    connection.source->slots += spec.pools()[connection.pool].depth;
    connection.target->slots += spec.pools()[connection.pool].depth;
  }
  for (auto& [host, endpoint] : endpoints_) endpoint.host = site.hosts[host].get();
}

void FlowsWorkload::set_up() {
  for (const auto phase : {&FlowsWorkload::open, &FlowsWorkload::connect}) {
    if (first_failure_.empty()) on_each_endpoint(phase);
    threads_.join();
  }
}

void FlowsWorkload::run() {
  if (first_failure_.empty()) {
    on_each_endpoint(&FlowsWorkload::drive);
    announce_arrivals();
    threads_.join();
  }
  if (site_.cpu.halted()) return;
  if (winding_down_) result_.flows.resize(announced_);
  result_.status = first_failure_.empty() ? "ok" : first_failure_;
}

void FlowsWorkload::tear_down() {
  on_each_endpoint(&FlowsWorkload::close);
  threads_.join();
}

void FlowsWorkload::wind_down() {
  winding_down_ = true;
  site_.cpu.wake_all(wound_down_);
}

void FlowsWorkload::on_each_endpoint(void (FlowsWorkload::*phase)(Endpoint&)) {
  for (auto& entry : endpoints_) {
    threads_.spawn([this, phase, &endpoint = entry.second] {
      try {
        (this->*phase)(endpoint);
      } catch (const verbs::Error& error) {
        if (site_.cpu.halted()) return;
        endpoint.host->log(LogLevel::kError, "{}", error.what());
        fail_set_up("driver_error");
      }
    });
  }
}

void FlowsWorkload::open(Endpoint& endpoint) {
  Host& host = *endpoint.host;
  endpoint.user.emplace(host.device());
  endpoint.domain.emplace(*endpoint.user);
  endpoint.memory = host.memory().allocate(
      u64{endpoint.slots} * spec_.slot_bytes(),
      static_cast<u32>(std::countr_zero(*host.params().page_size)), HostMemory::kApplicationBuffer);
  endpoint.region.emplace(
      *endpoint.domain, *endpoint.memory,
      verbs::RegionOptions{.remote_write = true, .two_level = *host.params().two_level_pbl});
  endpoint.free_slots.resize(endpoint.slots);
  std::iota(endpoint.free_slots.rbegin(), endpoint.free_slots.rend(), 0);

  endpoint.cq.emplace(*endpoint.user, endpoint.slots);
  for (Connection* connection : endpoint.connections) {
    const bool sends = connection->source == &endpoint;
    const verbs::QpOptions options{.send_depth = sends ? spec_.pools()[connection->pool].depth : 0,
                                   .receive_depth = 0};
    auto& qp = endpoint.qps.emplace_back(*endpoint.domain, *endpoint.cq, *endpoint.cq, options);
    (sends ? connection->source_qp : connection->target_qp) = &qp;
    if (sends) host.observe(qp.icid(), &connection->clock);
  }
  if (host.spec().address.is_iwarp) listen(endpoint);
}

verbs::ConnectOptions FlowsWorkload::options_for(const Connection& connection) const {
  return {.mtu = static_cast<u16>(*spec_.mtu),
          .ack_timeout_ms = static_cast<u32>(*spec_.ack_timeout / 1ms),
          .retry_count = static_cast<u8>(*spec_.retry_count),
          .priority = static_cast<u8>(spec_.pools()[connection.pool].priority)};
}

void FlowsWorkload::connect(Endpoint& endpoint) {
  if (endpoint.listener) return connect_by_mpa(endpoint);
  for (const Connection* connection : endpoint.connections) {
    auto [here, there] = std::pair(connection->source_qp, connection->target_qp);
    if (connection->source != &endpoint) std::swap(here, there);
    here->connect(there->endpoint(), options_for(*connection));
  }
}

void FlowsWorkload::close(Endpoint& endpoint) {
  endpoint.ids.clear();
  endpoint.listener.reset();
  endpoint.channel.reset();
  for (; !endpoint.qps.empty(); endpoint.qps.pop_back()) {
    endpoint.host->observe(endpoint.qps.back().icid(), nullptr);
  }
  endpoint.cq.reset();
  endpoint.region.reset();
  endpoint.memory.reset();
  endpoint.domain.reset();
  endpoint.user.reset();
}

void FlowsWorkload::announce_arrivals() {
  const std::vector<Arrival>& arrivals = spec_.arrivals();
  platform::Cpu& cpu = site_.cpu;
  // Times count from the workload's turn. If connecting has lasted beyond the first, all move
  // alike.
  Time origin = spec_.after.has_value() ? cpu.now() : *spec_.start;
  if (!arrivals.empty()) origin = std::max(origin, cpu.now() - arrivals.front().time);

  for (; announced_ < arrivals.size(); ++announced_) {
    const Arrival& arrival = arrivals[announced_];
    const auto is_wound_down = [&] { return winding_down_; };
    if (cpu.wait_until(wound_down_, is_wound_down, origin + arrival.time) || cpu.halted()) break;
    result_.flows[announced_].start = cpu.now();
    Endpoint& source = endpoints_.at(arrival.hosts.from);
    source.arrived.push(static_cast<u32>(announced_));
    source.cq->cancel_wait();
  }
  all_announced_ = true;
  for (auto& [host, endpoint] : endpoints_) endpoint.cq->cancel_wait();
}

void FlowsWorkload::drive(Endpoint& endpoint) {
  while (!site_.cpu.halted()) {
    while (!endpoint.arrived.empty()) {
      const u32 flow = endpoint.arrived.pop();
      Pool& pool = pools_[spec_.pool_of(flow)];
      ++endpoint.unfinished;
      pool.waiting.push(flow);
      start_waiting_flows(pool);
    }
    if (all_announced_ && endpoint.unfinished == 0) return;

    const std::span<const verbs::Completion> completions = endpoint.cq->wait();
    if (endpoint.cq->failure()) throw verbs::Error("the CQ has failed");
    // Posting takes time, which must not count against the rest of the batch.
    std::vector<Connection*> moved;
    for (const verbs::Completion& done : completions) {
      Connection& connection = connections_[done.id];
      on_completion(connection, done);
      if (std::ranges::find(moved, &connection) == moved.end()) moved.push_back(&connection);
    }
    for (Connection* connection : moved) {
      advance(*connection);
      start_waiting_flows(pools_[connection->pool]);
    }
  }
}

void FlowsWorkload::start_waiting_flows(Pool& pool) {
  while (!pool.waiting.empty() && !pool.idle.empty()) {
    Connection& connection = *pool.idle.pop();
    connection.flow = pool.waiting.pop();
    connection.pieces_posted = 0;
    result_.flows[connection.flow].qp = connection.number;
    if (!connection.failure.empty()) fail(connection.flow, connection.failure);
    advance(connection);
  }
}

/// Fills the window, or ends the flow if nothing is left of it.
void FlowsWorkload::advance(Connection& connection) {
  post_pieces(connection);
  if (!connection.in_flight.empty() || site_.cpu.halted()) return;
  std::string& status = result_.flows[connection.flow].status;
  if (status.empty()) status = "ok";
  --connection.source->unfinished;
  pools_[connection.pool].idle.push(&connection);
}

void FlowsWorkload::post_pieces(Connection& connection) {
  const u32 flow = connection.flow;
  while (connection.pieces_posted < pieces_of(flow) &&
         connection.in_flight.size() < spec_.pools()[connection.pool].depth &&
         result_.flows[flow].status.empty() && !winding_down_ && !site_.cpu.halted()) {
    const u64 number = connection.pieces_posted++;
    const u64 left = spec_.arrivals()[flow].bytes - number * FlowsSpec::kPieceBytes;
    const Piece piece{number, static_cast<u32>(std::min<u64>(left, FlowsSpec::kPieceBytes)),
                      take_last(connection.source->free_slots),
                      take_last(connection.target->free_slots)};
    connection.in_flight.push(piece);
    Payload(spec_.seed(), *spec_.name, piece.length)
        .fill(flow, number, buffer(*connection.source, piece.source_slot, piece.length));

    const hsi::Sge local = slice(*connection.source, piece.source_slot, piece.length);
    connection.clock.posted(site_.cpu.now());
    connection.source_qp->post_send(
        {.id = connection.index,
         .opcode = verbs::Opcode::kWrite,
         .local = {&local, 1},
         .remote = slice(*connection.target, piece.target_slot, piece.length)});
  }
}

void FlowsWorkload::on_completion(Connection& connection, const verbs::Completion& completion) {
  const u32 flow = connection.flow;
  const Piece piece = connection.in_flight.pop();
  const StageTimes stages = connection.clock.completed(site_.cpu.now(), std::nullopt);
  connection.source->free_slots.push_back(piece.source_slot);
  connection.target->free_slots.push_back(piece.target_slot);
  FlowResult& record = result_.flows[flow];
  record.finish = site_.cpu.now();
  if (!completion.ok()) {
    if (connection.failure.empty()) connection.failure = completion.status;
    return fail(flow, connection.failure);
  }

  const u64 wrong = Payload(spec_.seed(), *spec_.name, piece.length)
                        .mismatches(flow, piece.number,
                                    buffer(*connection.target, piece.target_slot, piece.length));
  result_.mismatched_bytes += wrong;
  if (wrong != 0) fail(flow, "data_mismatch");
  result_.bytes += piece.length;
  record.bytes += piece.length;

  const HostPair hosts = spec_.arrivals()[flow].hosts;
  const Host& source = *connection.source->host;
  const u64 wire_bytes = piece.number * wire_bytes_for(source, *spec_.mtu, FlowsSpec::kPieceBytes) +
                         wire_bytes_for(source, *spec_.mtu, piece.length);
  record.ideal = site_.fabric.route(hosts.from, hosts.to)->ideal_time(wire_bytes);
  if (piece.number + 1 == pieces_of(flow)) record_completion(flow, stages);
}

/// A flow counts as one message. All the time before its last piece was posted goes to the wire.
void FlowsWorkload::record_completion(u32 flow, StageTimes last_piece) {
  const Time taken = site_.cpu.now() - *result_.flows[flow].start;
  last_piece[static_cast<u8>(Stage::kWire)] +=
      taken - std::accumulate(last_piece.begin(), last_piece.end(), Time{});
  result_.add_message(last_piece);
}

void FlowsWorkload::fail(u32 flow, std::string_view status) {
  std::string& known = result_.flows[flow].status;
  if (known.empty()) known = status;
  if (first_failure_.empty()) first_failure_ = status;
}

u64 FlowsWorkload::pieces_of(u32 flow) const {
  return std::max<u64>(1, divide_up(spec_.arrivals()[flow].bytes, FlowsSpec::kPieceBytes));
}

hsi::Sge FlowsWorkload::slice(const Endpoint& endpoint, u32 slot, u32 length) const {
  return endpoint.region->slice(u64{slot} * spec_.slot_bytes(), length);
}

ByteSpan FlowsWorkload::buffer(const Endpoint& endpoint, u32 slot, u32 length) const {
  return endpoint.region->bytes().subspan(u64{slot} * spec_.slot_bytes(), length);
}

}  // namespace qedsim::sim
