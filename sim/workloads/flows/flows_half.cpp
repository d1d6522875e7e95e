#include "sim/workloads/flows/flows_half.h"

#include <numeric>

#include "sim/workloads/wire_bytes.h"

namespace qedsim::sim {

FlowsHalf::FlowsHalf(const FlowsSpec& spec, const Site& site)
    : Half(spec, site),
      spec_(spec),
      share_(spec.share_of(site.half)),
      connector_(*this, spec.uses_cm(host().spec()) ? Connector::Method::kCm
                                                    : Connector::Method::kStatic) {
  result_.flows.reserve(share_.flows.size());
  for (const u32 flow : share_.flows) {
    const Arrival& arrival = spec.arrivals()[flow];
    add_flow(flow, arrival.hosts, 0);
    if (!arrival.triggers.waits()) continue;
    board_.add(flow, arrival.triggers, spec.triggers().at(arrival.triggers.start).activators);
  }
  for (const u32 index : plan_.connections) {
    const FlowsSpec::Connection& connection = spec.connections()[index];
    const FlowsSpec::Pool& planned = spec.pools()[connection.pool];
    if (planned.hosts.from != plan_.host) break;
    Pool& pool = pools_.try_emplace(connection.pool, Pool{&planned}).first->second;
    senders_.push_back({&pool, static_cast<u32>(senders_.size()), connection.number});
    senders_.back().clock.workload = *spec_.name;
  }
  for (Sender& sender : senders_) sender.pool->idle.push(&sender);

  on<WriteCompleted>([this](const WriteCompleted& write) { check_piece(write); });
  on<FlowFailed>([this](FlowFailed failed) { fail(row_of(failed.flow), "data_mismatch"); });
  on<TriggerActivated>([this](TriggerActivated activation) {
    board_.activate(activation.trigger, activation.ok);
    if (endpoint_) endpoint_->cq().cancel_wait();
  });
}

void FlowsHalf::set_up() {
  if (spec_.arrivals().empty()) return;
  const auto on_cm_event = [this](u32 /*position*/, const cm::Event& event) {
    if (event.type == cm::EventType::kEstablished || has_failed()) return;
    log_error("connecting: {}", name_of(event.type));
    fail(name_of(event.type));
  };
  is_connected_ = set_up_together([this] { open(); }) &&
                  set_up_together([&] { connector_.connect(on_cm_event); });
}

void FlowsHalf::open() {
  endpoint_.emplace(adapter(), Endpoint::Options{.slots = share_.slots,
                                                 .slot_bytes = spec_.slot_bytes(),
                                                 .region = {.remote_write = true},
                                                 .cq_entries = share_.slots,
                                                 .has_slot_memory = true});
  if (!spec_.triggers().empty()) {
    endpoint_->on_write([this](u64 slot, u64 bytes) { relay_.landed(slot, bytes); });
  }
  for (u32 position = 0; position < plan_.connections.size(); ++position) {
    const u32 index = plan_.connections[position];
    const FlowsSpec::Pool& pool = spec_.pools()[spec_.connections()[index].pool];
    const bool sends = position < senders_.size();
    verbs::QueuePair& qp =
        endpoint_->add_qp({.send_depth = sends ? pool.depth : 0, .receive_depth = 0},
                          sends ? &senders_[position].clock : nullptr);
    if (sends) senders_[position].qp = &qp;
    connector_.add(
        {.connection = index,
         .peer = sends ? pool.target_half : pool.source_half,
         .is_active = sends,
         .qp = &qp,
         .options = spec_.qp.connect_options(pool.priority),
         .buffers = sends ? RemoteBuffers{} : endpoint_->remote_buffers(pool.first_target_slot)});
  }
  connector_.announce();
}

void FlowsHalf::tear_down() {
  if (*spec_.connect == Connect::kCm) {
    attempt([this] { connector_.disconnect(); });
    barrier();
  }
  connector_.close();
  endpoint_.reset();
}

void FlowsHalf::wind_down() {
  Half::wind_down();
  wound_down_at_ = cpu_.now();
  if (endpoint_) endpoint_->cq().cancel_wait();
}

void FlowsHalf::transfer() {
  if (spec_.arrivals().empty()) return;
  // If connecting has lasted beyond the first arrival, all move alike. The halves all get here at
  // the same instant, and so agree.
  origin_ = std::max(spec_.after->empty() ? *spec_.start : cpu_.now(),
                     cpu_.now() - spec_.arrivals().front().time);
  if (is_connected_) attempt([this] { send_flows(); });
  // Behind the barrier, every piece that the other hosts have sent here has been checked.
  barrier();
  drop_flows_not_started();
}

/// After winding down, the last flows are left out. Among flows with triggers they may be anywhere,
/// and so keep their rows.
void FlowsHalf::drop_flows_not_started() {
  if (!spec_.triggers().empty()) {
    for (FlowResult& flow : result_.flows) {
      if (is_winding_down_ && !flow.start) flow.status = "skipped";
    }
    return;
  }
  std::erase_if(result_.flows,
                [this](const FlowResult& flow) { return arrival_of(flow) >= wound_down_at_; });
}

void FlowsHalf::send_flows() {
  std::vector<Sender*> progressed;
  while (!cpu_.halted()) {
    const std::optional<Time> next_arrival = admit_arrivals();
    admit_triggered_flows();
    if (!next_arrival && open_flows_ == 0 && (is_winding_down_ || !board_.has_flows())) return;

    const std::span<const verbs::Completion> completions =
        endpoint_->cq().wait(verbs::WaitMode::kPoll, next_arrival.value_or(kForever));
    if (endpoint_->cq().failure()) throw verbs::Error("the CQ has failed");
    // Posting takes CPU time, so it waits until all of these completions have been timed.
    progressed.clear();
    for (const verbs::Completion& done : completions) {
      Sender* sender = &senders_[done.id];
      on_completion(*sender, done);
      if (std::ranges::find(progressed, sender) == progressed.end()) progressed.push_back(sender);
    }
    for (Sender* sender : progressed) {
      advance(*sender);
      start_waiting_flows(*sender->pool);
    }
  }
}

std::optional<Time> FlowsHalf::admit_arrivals() {
  for (; next_row_ < result_.flows.size(); ++next_row_) {
    FlowResult& flow = result_.flows[next_row_];
    if (spec_.arrivals()[flow.index].triggers.waits()) continue;
    const Time arrival = arrival_of(flow);
    if (arrival >= wound_down_at_) break;
    if (arrival > cpu_.now()) return arrival;
    admit(flow, arrival);
  }
  return std::nullopt;
}

void FlowsHalf::admit_triggered_flows() {
  while (const auto released = board_.take_released()) {
    FlowResult& flow = row_of(released->flow);
    if (released->may_start && !is_winding_down_) {
      admit(flow, cpu_.now());
    } else {
      flow.status = "skipped";
      relay_.ended(flow.index, false);
    }
  }
}

void FlowsHalf::admit(FlowResult& flow, Time arrival) {
  ++open_flows_;
  flow.start = arrival;
  Pool& pool = pools_.at(spec_.pool_of(flow.index));
  pool.waiting.push(&flow);
  start_waiting_flows(pool);
}

void FlowsHalf::start_waiting_flows(Pool& pool) {
  while (!pool.waiting.empty() && !pool.idle.empty()) {
    Sender& sender = *pool.idle.pop();
    sender.flow = pool.waiting.pop();
    sender.flow->qp = sender.number;
    sender.pieces_posted = 0;
    sender.wire_bytes = {};
    if (!sender.failure.empty()) fail(*sender.flow, sender.failure);
    advance(sender);
  }
}

/// Fills the window, or ends the flow if nothing is left of it.
void FlowsHalf::advance(Sender& sender) {
  FlowResult& flow = *sender.flow;
  while (sender.pieces_posted < spec_.pieces_of(flow.index) &&
         sender.in_flight.size() < sender.pool->plan->depth && flow.status.empty() &&
         !is_winding_down_ && !cpu_.halted()) {
    post_piece(sender);
  }
  if (!sender.in_flight.empty() || cpu_.halted()) return;
  if (flow.status.empty()) flow.status = "ok";
  --open_flows_;
  relay_.ended(flow.index, flow.status == "ok");
  sender.pool->idle.push(&sender);
}

void FlowsHalf::post_piece(Sender& sender) {
  const u32 flow = sender.flow->index;
  const u64 number = sender.pieces_posted++;
  const Piece piece{number, spec_.piece_length(flow, number), source_slots_.take(),
                    sender.pool->target_slots.take()};
  sender.in_flight.push(piece);
  endpoint_->fill(piece.source_slot, spec_.payload_of(piece.length), flow, number);

  const hsi::Sge local = endpoint_->sge(piece.source_slot, piece.length);
  const hsi::Sge remote = connector_.peer_buffers(sender.position)
                              .at(u64{piece.target_slot} * spec_.slot_bytes(), piece.length);
  relay_.posting(flow, piece.target_slot);
  sender.clock.posted(cpu_.now());
  sender.qp->post_send({.id = sender.position,
                        .opcode = verbs::Opcode::kWrite,
                        .local = {&local, 1},
                        .remote = remote});
}

void FlowsHalf::on_completion(Sender& sender, const verbs::Completion& completion) {
  FlowResult& flow = *sender.flow;
  const Piece piece = sender.in_flight.pop();
  const StageTimes stages = sender.clock.completed(cpu_.now(), std::nullopt);
  source_slots_.give_back(piece.source_slot);
  flow.finish = cpu_.now();
  if (!completion.ok()) {
    // Its packets may still land, so its slot at the target is not used again.
    if (sender.failure.empty()) sender.failure = completion.status;
    return fail(flow, sender.failure);
  }
  send(sender.pool->plan->target_half,
       WriteCompleted{flow.index, piece.target_slot, piece.number, cpu_.now()});
  sender.pool->target_slots.give_back(piece.target_slot);
  count_piece(sender, piece, stages);
}

void FlowsHalf::count_piece(Sender& sender, const Piece& piece, StageTimes stages) {
  FlowResult& flow = *sender.flow;
  result_.bytes += piece.length;
  flow.bytes += piece.length;
  sender.wire_bytes += wire_bytes_for(host(), *spec_.qp.mtu, piece.length);
  const HostPair hosts = spec_.arrivals()[flow.index].hosts;
  flow.ideal = fabric_.route(hosts.from, hosts.to)->ideal_time(sender.wire_bytes);
  if (piece.number + 1 != spec_.pieces_of(flow.index)) return;

  // A flow counts as one message. All the time before its last piece was posted goes to the wire.
  const Time taken = cpu_.now() - *flow.start;
  stages[static_cast<u8>(Stage::kWire)] +=
      taken - std::accumulate(stages.begin(), stages.end(), Time{});
  result_.add_message(taken, stages);
}

void FlowsHalf::check_piece(const WriteCompleted& write) {
  const FlowsSpec::Pool& pool = spec_.pools()[spec_.pool_of(write.flow)];
  const u32 slot = pool.first_target_slot + write.slot;
  const u32 length = spec_.piece_length(write.flow, write.message);
  const Payload payload = spec_.payload_of(length);
  const u64 wrong =
      endpoint_->holds(slot, payload, write.flow, write.message)
          ? 0
          : payload.mismatches(write.flow, write.message, endpoint_->bytes(slot, length));
  const Time late_by = endpoint_->landed_after(slot, write.time);
  endpoint_->release(slot);
  relay_.checked(slot);
  if (wrong == 0 && late_by <= Time{}) return;

  if (wrong != 0) {
    log_error("{} bytes of piece {} of flow {} are wrong", wrong, write.message, write.flow);
  } else {
    log_error("piece {} of flow {} completed {} before its last bytes landed", write.message,
              write.flow, format_time(late_by));
  }
  result_.mismatched_bytes += wrong != 0 ? wrong : length;
  fail("data_mismatch");
  send(pool.source_half, FlowFailed{write.flow});
}

}  // namespace qedsim::sim
