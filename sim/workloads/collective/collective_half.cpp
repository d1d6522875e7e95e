#include "sim/workloads/collective/collective_half.h"

namespace qedsim::sim {
namespace {

constexpr const char* kAlgorithmRate = "algorithm_gbps";
constexpr const char* kBusRate = "bus_gbps";

}  // namespace

CollectiveHalf::CollectiveHalf(const CollectiveSpec& spec, const Site& site)
    : Half(spec, site),
      spec_(spec),
      number_(site.half),
      rank_(spec.shape(), number_, spec.inputs()),
      connector_(*this, spec.uses_cm() ? Connector::Method::kCm : Connector::Method::kStatic) {
  result_.extra_rates = {{kAlgorithmRate, 0}, {kBusRate, 0}};
  result_.flows.reserve(rank_.streams().size());
  for (const auto& [peer, is_outgoing, messages_each] : rank_.streams()) {
    const auto messages =
        static_cast<u64>(std::min<u128>(u128{messages_each} * spec.collectives(), ~u64{0}));
    const u32 window =
        is_outgoing ? spec.window(fabric_, number_, peer) : spec.window(fabric_, peer, number_);
    Lane& lane = lanes_.emplace_back();
    lane.terms = {.messages = messages,
                  .slots = static_cast<u32>(std::min<u64>(window, messages)),
                  .slot_bytes = spec.slot_bytes(),
                  .has_immediate = !spec.is_iwarp()};
    if (!is_outgoing) continue;
    const auto index = static_cast<u32>(spec.first_flow_of(number_) + result_.flows.size());
    lane.flow = &add_flow(index, {plan_.host, spec.halves()[peer].host}, 0);
  }
  on<FlowFailed>([this](FlowFailed) {
    is_aborted_ = true;
    interrupt_wait();
  });
}

void CollectiveHalf::set_up() {
  const auto on_cm_event = [this](u32 /*position*/, const cm::Event& event) {
    if (event.type == cm::EventType::kEstablished || has_failed()) return;
    log_error("connecting: {}", name_of(event.type));
    fail(name_of(event.type));
  };
  is_aborted_ = !set_up_together([this] { open(); }) ||
                !set_up_together([&] { connector_.connect(on_cm_event); });
}

void CollectiveHalf::open() {
  Endpoint::Options options{
      .slot_bytes = spec_.slot_bytes(), .region = {.remote_write = true}, .has_slot_memory = true};
  for (const Lane& lane : lanes_) {
    options.slots += lane.terms.slots;
    options.cq_entries += lane.terms.work_requests();
  }
  endpoint_.emplace(adapter(), options);

  const u32 ranks = spec_.shape().ranks;
  u64 first_slot = 0;
  for (u32 index = 0; index < lanes_.size(); ++index) {
    Lane& lane = lanes_[index];
    const auto [peer, is_outgoing, messages] = rank_.streams()[index];
    lane.pipe.emplace(*endpoint_, first_slot, lane.terms, is_outgoing, index);
    first_slot += lane.terms.slots;
    connector_.add({.connection = is_outgoing ? number_ * ranks + peer : peer * ranks + number_,
                    .peer = peer,
                    .is_active = is_outgoing,
                    .qp = &lane.pipe->qp(),
                    .options = spec_.qp.connect_options(*spec_.priority),
                    .buffers = lane.pipe->buffers()});
  }
  connector_.announce();
}

void CollectiveHalf::tear_down() {
  if (spec_.uses_cm()) {
    attempt([this] { connector_.disconnect(); });
    barrier();
  }
  connector_.close();
  endpoint_.reset();
}

void CollectiveHalf::wind_down() {
  Half::wind_down();
  interrupt_wait();
}

void CollectiveHalf::interrupt_wait() {
  if (endpoint_) endpoint_->cq().cancel_wait();
}

void CollectiveHalf::fail_all(std::string_view status) {
  fail(status);
  if (std::exchange(is_aborted_, true)) return;
  for (u32 rank = 0; rank < spec_.shape().ranks; ++rank) {
    if (rank != number_) send(rank, FlowFailed{});
  }
}

void CollectiveHalf::transfer() {
  if (!is_aborted_) {
    attempt([this] {
      while (result_.messages < spec_.collectives() && run_collective()) {
      }
      while (!cpu_.halted() && std::ranges::any_of(lanes_, &Lane::is_busy)) await_completions();
    });
  }
  if (cpu_.halted()) return;
  for (FlowResult& flow : result_.flows) {
    if (flow.status.empty()) flow.status = is_aborted_ ? "aborted" : "ok";
  }
}

bool CollectiveHalf::run_collective() {
  const Time started = cpu_.now();
  rank_.begin();
  while (true) {
    move_messages();
    note_mismatches();
    if (rank_.is_done() && undelivered_ == 0) break;
    if (must_stop()) return false;
    await_completions();
  }
  result_.add_message(cpu_.now() - started, {});
  const collective::Shape& shape = spec_.shape();
  const double share = static_cast<double>(shape.bytes) / shape.ranks;
  result_.extra_rates[kAlgorithmRate] += share;
  result_.extra_rates[kBusRate] += share * bus_factor(shape.op, shape.ranks);
  return true;
}

void CollectiveHalf::move_messages() {
  for (bool has_moved = true; has_moved;) {
    has_moved = false;
    for (u32 index = 0; index < lanes_.size() && !must_stop(); ++index) {
      has_moved |= move_message(index);
    }
  }
}

bool CollectiveHalf::move_message(u32 index) {
  Lane& lane = lanes_[index];
  collective::Pipe& pipe = *lane.pipe;
  const std::optional<u32> length = pipe.is_ready() ? rank_.ready_length(index) : std::nullopt;
  if (!length) return false;
  if (lane.flow == nullptr) {
    rank_.receive(index, pipe.next_message(*length));
    pipe.consume();
    return true;
  }
  if (!lane.flow->start) lane.flow->start = cpu_.now();
  rank_.send(index, pipe.next_message(*length));
  pipe.send(*length, connector_.peer_buffers(index));
  ++undelivered_;
  return true;
}

void CollectiveHalf::await_completions() {
  const std::span<const verbs::Completion> completions = endpoint_->cq().wait();
  if (endpoint_->cq().failure()) throw verbs::Error("the CQ has failed");
  for (const verbs::Completion& completion : completions) {
    complete(lanes_[completion.id], completion);
  }
}

void CollectiveHalf::complete(Lane& lane, const verbs::Completion& completion) {
  // If a QP with requests outstanding has failed, one of those has the cause.
  if (lane.is_broken || (completion.is_receive && completion.flushed() && lane.is_busy())) return;
  if (!completion.ok()) {
    lane.is_broken = true;
    if (lane.flow != nullptr) fail(*lane.flow, completion.status);
    return fail_all(completion.status);
  }
  const std::optional<u32> delivered = lane.pipe->complete(completion);
  if (!delivered) return;
  --undelivered_;
  result_.bytes += *delivered;
  lane.flow->bytes += *delivered;
  lane.flow->finish = cpu_.now();
  if (++lane.delivered == lane.terms.messages) lane.flow->status = "ok";
}

/// The collective goes on, so that every host that gets wrong bytes reports them.
void CollectiveHalf::note_mismatches() {
  const auto& [bytes, first] = rank_.mismatches();
  if (std::exchange(result_.mismatched_bytes, bytes) != 0 || bytes == 0) return;
  log_error("the result of collective {} is wrong, first in the {} bytes from offset {}",
            result_.messages, first->length, first->offset);
  fail("data_mismatch");
}

}  // namespace qedsim::sim
