#include "sim/workloads/verbs/verbs_workload.h"

#include "sim/host/host.h"
#include "sim/workloads/huge_pages.h"
#include "sim/workloads/wire_bytes.h"

namespace qedsim::sim {

VerbsWorkload::VerbsWorkload(const VerbsSpec& spec, const Site& site) : spec_(spec), site_(site) {
  std::map<u32, Endpoint*> sources;
  std::map<u32, Endpoint*> targets;
  for (const VerbsSpec::PlannedFlow& planned : spec.flows()) {
    Flow& flow = flows_.emplace_back();
    flow.index = flows_.size() - 1;
    flow.route = *site.fabric.route(planned.hosts.from, planned.hosts.to);
    flow.source = join(sources, planned.hosts.from, true, flow);
    flow.target = join(targets, planned.hosts.to, false, flow);
    result_.flows.push_back({.from = flow.source.endpoint->host->label(),
                             .to = flow.target.endpoint->host->label(),
                             .qp = planned.qp});
  }
  sources_running_ =
      static_cast<std::size_t>(std::ranges::count(endpoints_, true, &Endpoint::is_source));
  if (spec.uses_cm()) result_.extras = {{"connected_ns", {}}, {"reject_reason", {}}};
}

VerbsWorkload::Side VerbsWorkload::join(std::map<u32, Endpoint*>& known, u32 host, bool is_source,
                                        Flow& flow) {
  Endpoint*& endpoint = known[host];
  if (endpoint == nullptr || spec_.echoes()) {
    endpoint = &endpoints_.emplace_back();
    endpoint->host = site_.hosts[host].get();
    endpoint->is_source = is_source;
  }
  endpoint->flows.push_back(&flow);
  // An end of a pingpong has a buffer for each direction.
  const u32 slots = is_source ? spec_.send_slots() : spec_.target_slots();
  return {endpoint, static_cast<u32>(endpoint->flows.size() - 1), spec_.echoes() ? 2 : slots};
}

void VerbsWorkload::set_up() {
  for (Flow& flow : flows_) {
    const std::filesystem::path& sink = spec_.flows()[flow.index].sink;
    if (!sink.empty()) flow.sink.emplace(site_.output_folder / sink);
  }
  on_each_endpoint(&VerbsWorkload::open);
  if (first_failure_.empty()) on_each_endpoint(&VerbsWorkload::connect);
}

void VerbsWorkload::run() {
  if (first_failure_.empty()) on_each_endpoint(&VerbsWorkload::drive);
  if (!site_.cpu.halted()) conclude();
}

void VerbsWorkload::tear_down() {
  if (spec_.uses_cm()) on_each_endpoint(&VerbsWorkload::disconnect_by_cm);
  on_each_endpoint(&VerbsWorkload::close);
}

void VerbsWorkload::close_files() {
  for (Flow& flow : flows_) {
    if (flow.sink) flow.sink->flush();
  }
}

/// Runs the phase on every host at once, and waits for all.
void VerbsWorkload::on_each_endpoint(void (VerbsWorkload::*phase)(Endpoint&)) {
  sources_in_phase_ =
      static_cast<std::size_t>(std::ranges::count(endpoints_, true, &Endpoint::is_source));
  threads_running_ = endpoints_.size();
  for (Endpoint& endpoint : endpoints_) {
    site_.cpu.spawn([this, phase, &endpoint] {
      try {
        if (!site_.cpu.halted()) (this->*phase)(endpoint);
      } catch (const verbs::Error& error) {
        if (!site_.cpu.halted()) endpoint.host->log(LogLevel::kError, "{}", error.what());
        fail(endpoint, "driver_error");
      }
      if (--threads_running_ == 0) site_.cpu.wake_all(thread_ended_);
    });
  }
  std::ignore = site_.cpu.wait_until(thread_ended_, [&] { return threads_running_ == 0; });
}

verbs::QpOptions VerbsWorkload::qp_options_for(const Endpoint& endpoint, u32 slots) const {
  const bool sends = endpoint.is_source || spec_.echoes();
  const bool is_target = !endpoint.is_source || spec_.echoes();
  const bool registers = is_target && *spec_.op == VerbsSpec::Op::kSendInv;
  verbs::QpOptions options{
      .send_depth = sends ? spec_.send_slots() * spec_.wqes_per_message() : 0,
      .receive_depth = is_target && spec_.uses_receives() ? spec_.receive_slots() : 0,
      .first_psn = *spec_.start_psn,
      .privileged = registers,
      .push = *spec_.dpm};
  if (registers) options.send_depth = slots;
  if (spec_.needs_credits()) {
    u32& depth = endpoint.is_source ? options.receive_depth : options.send_depth;
    depth = std::min(depth + VerbsSpec::kCreditDepth, hsi::kMaxWqes);
  }
  return options;
}

void VerbsWorkload::open(Endpoint& endpoint) {
  using Op = VerbsSpec::Op;
  constexpr u64 kLine = 64;
  Host& host = *endpoint.host;
  const auto flow_count = static_cast<u32>(endpoint.flows.size());
  const u32 slots =
      (endpoint.is_source ? endpoint.flows.front()->source : endpoint.flows.front()->target).slots;
  const bool is_target = !endpoint.is_source || spec_.echoes();
  verbs::QpOptions options = qp_options_for(endpoint, slots);
  const bool registers = options.privileged;

  endpoint.user.emplace(host.device());
  endpoint.domain.emplace(*endpoint.user);
  endpoint.spare_offset = u64{flow_count} * slots * spec_.slot_bytes();
  const u64 spare = spec_.is_atomic() || spec_.is_datagram() ? kLine : 0;
  endpoint.memory = host.memory().allocate(
      *spec_.offset + endpoint.spare_offset + spare,
      static_cast<u32>(std::countr_zero(*host.params().page_size)), HostMemory::kApplicationBuffer);
  prefer_huge_pages(endpoint.memory->bytes());
  endpoint.region.emplace(
      *endpoint.domain, *endpoint.memory,
      verbs::RegionOptions{.remote_read = is_target && *spec_.op == Op::kRead,
                           .remote_write = is_target && !spec_.is_send() && !spec_.is_atomic() &&
                                           *spec_.op != Op::kRead,
                           .remote_atomic = is_target && spec_.is_atomic(),
                           .two_level = *host.params().two_level_pbl,
                           .offset = *spec_.offset});
  endpoint.cq.emplace(*endpoint.user, flow_count * (options.send_depth + options.receive_depth));
  if (is_target && *spec_.srq)
    options.srq = &endpoint.srq.emplace(*endpoint.domain, flow_count * options.receive_depth);
  for (u32 i = 0; registers && i < flow_count * slots; ++i)
    endpoint.first_keys.push_back(endpoint.keys.emplace_back(*endpoint.domain).key());

  for (Flow* flow : endpoint.flows) {
    make_qp(endpoint, *flow, options);
    if (spec_.needs_credits()) open_credits(*flow, endpoint.is_source);
    if (spec_.expects_ping_early() && !endpoint.is_source) expect_first_ping(*flow);
    if (spec_.echoes() || registers || endpoint.is_source) continue;
    for (u32 slot = 0; slot < options.receive_depth; ++slot) prepare_receive(*flow, slot);
  }
  if (spec_.uses_cm()) open_channel(endpoint);
}

void VerbsWorkload::make_qp(Endpoint& endpoint, Flow& flow, const verbs::QpOptions& options) {
  if (spec_.is_datagram()) {
    endpoint.qps.push_back(std::make_unique<verbs::DatagramQp>(
        *endpoint.domain, *endpoint.cq, *endpoint.cq,
        verbs::DatagramOptions{options.send_depth, options.receive_depth, options.first_psn}));
    return;
  }
  endpoint.qps.push_back(
      std::make_unique<verbs::QueuePair>(*endpoint.domain, *endpoint.cq, *endpoint.cq, options));
  if (endpoint.is_source) endpoint.host->observe(endpoint.qps.back()->icid(), &flow.clock);
  if (endpoint.srq) endpoint.flow_of_qp[endpoint.qps.back()->endpoint().qp_number] = &flow;
}

verbs::ConnectOptions VerbsWorkload::connect_options() const {
  return {.mtu = static_cast<u16>(*spec_.mtu),
          .ack_timeout_ms = static_cast<u32>(*spec_.ack_timeout / 1ms),
          .retry_count = static_cast<u8>(*spec_.retry_count),
          .priority = static_cast<u8>(*spec_.priority)};
}

VerbsWorkload::RemoteBuffers VerbsWorkload::buffers_of(const Side& side) const {
  const verbs::MemoryRegion& region = *side.endpoint->region;
  return {slice(side, 0, 0).address, region.slice(side.endpoint->spare_offset, 0).address,
          region.key()};
}

void VerbsWorkload::connect(Endpoint& endpoint) {
  if (spec_.uses_cm()) return connect_by_cm(endpoint);
  for (Flow* flow : endpoint.flows) {
    const Side& here = endpoint.is_source ? flow->source : flow->target;
    Side& there = endpoint.is_source ? flow->target : flow->source;
    there.known = buffers_of(there);
    here.qp().connect(there.qp().endpoint(), connect_options());
  }
}

void VerbsWorkload::close(Endpoint& endpoint) {
  endpoint.ids.clear();
  endpoint.channel.reset();
  for (; !endpoint.qps.empty(); endpoint.qps.pop_back()) {
    endpoint.host->observe(endpoint.qps.back()->icid(), nullptr);
  }
  endpoint.keys.clear();
  endpoint.srq.reset();
  endpoint.cq.reset();
  endpoint.region.reset();
  endpoint.memory.reset();
  endpoint.domain.reset();
  endpoint.user.reset();
}

void VerbsWorkload::drive(Endpoint& endpoint) {
  if (spec_.echoes())
    return endpoint.is_source ? ping(*endpoint.flows.front()) : pong(*endpoint.flows.front());
  if (!endpoint.is_source) return drive_target(endpoint);
  drive_source(endpoint);
  if (spec_.is_datagram()) await_datagrams();
  if (--sources_running_ != 0) return;
  // A target cannot tell by itself that a failed or wound-down source has sent its last.
  for (Endpoint& other : endpoints_) {
    if (!other.is_source) other.cq->cancel_wait();
  }
}

void VerbsWorkload::post_message(Flow& flow, const Side& side, u64 message, hsi::Sge local,
                                 hsi::Sge remote, ByteView data) {
  using enum VerbsSpec::Op;
  verbs::SendWork work{
      .id = flow.index, .opcode = verbs::Opcode::kWrite, .local = {&local, 1}, .remote = remote};
  if (*spec_.send_inline) work.inline_data = data;
  if (spec_.has_immediate()) work.immediate = static_cast<u32>(message);
  if (spec_.is_send()) work.opcode = verbs::Opcode::kSend;
  if (*spec_.op == kSendInv) work.invalidate = key_for(flow, message);
  if (*spec_.op == kRead) work.opcode = verbs::Opcode::kRead;
  if (*spec_.op == kAtomicWrite) work.opcode = verbs::Opcode::kAtomicWrite;
  if (spec_.is_atomic()) {
    work.opcode = *spec_.op == kFetchAdd ? verbs::Opcode::kFetchAdd : verbs::Opcode::kCompareSwap;
    work.atomic = {flow.guess, *spec_.op == kFetchAdd ? 1 : flow.guess + 1};
    // What it expects is kept behind the place for what it finds.
    encode_into(buffer(side, message, 2 * wire::kAtomicBytes).last(wire::kAtomicBytes),
                hsi::Word{flow.guess++});
  }
  side.qp().post_send(work);
}

StageTimes VerbsWorkload::stages_of_oldest(Flow& flow) {
  const bool by_interrupt = *spec_.completion == verbs::WaitMode::kInterrupt;
  return flow.clock.completed(
      site_.cpu.now(),
      by_interrupt ? std::optional(flow.source.endpoint->cq->notified_at()) : std::nullopt);
}

void VerbsWorkload::count_message(Flow& flow, u32 length, Time latency, const StageTimes& stages) {
  ++flow.succeeded;
  ++result_.messages;
  result_.latency.add(*spec_.pattern == VerbsSpec::Pattern::kPingpong ? latency / 2 : latency);
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    result_.stage_totals[stage] += static_cast<u64>(stages[stage].count());
  }
  flow.wire_bytes += wire_bytes_for(*flow.source.endpoint->host, *spec_.mtu, length);
  result_.flows[flow.index].ideal = flow.route.ideal_time(flow.wire_bytes);
}

void VerbsWorkload::deliver(Flow& flow, u64 message, ByteView bytes) {
  result_.bytes += bytes.size();
  result_.flows[flow.index].bytes += bytes.size();
  if (flow.sink) flow.sink->append(bytes);
  if (const u64 wrong = spec_.payload().mismatches(flow.index, message, bytes); wrong != 0) {
    result_.mismatched_bytes += wrong;
    flow.source.endpoint->host->log(LogLevel::kError, "{}: {} bytes of message {} to {} are wrong",
                                    *spec_.name, wrong, message, result_.flows[flow.index].to);
    fail(flow, "data_mismatch");
  }
}

void VerbsWorkload::fail(Flow& flow, std::string_view status) {
  if (site_.cpu.halted()) return;
  std::string& known = result_.flows[flow.index].status;
  if (known.empty()) known = status;
  if (first_failure_.empty()) first_failure_ = status;
}

void VerbsWorkload::fail(Endpoint& endpoint, std::string_view status) {
  for (Flow* flow : endpoint.flows) fail(*flow, status);
}

void VerbsWorkload::check_word(Endpoint& target) {
  const u64 word =
      decode_whole<hsi::Word>(target.region->bytes().subspan(target.spare_offset)).value;
  // Each value from 0 up was found by exactly one of the atomics that changed it.
  const u64 changes = target.word_changes;
  if (word == changes &&
      target.sum_of_originals == static_cast<u64>(u128{changes} * (changes - 1) / 2))
    return;
  target.host->log(LogLevel::kError, "{}: the atomics' word is {} after {} changes", *spec_.name,
                   word, changes);
  result_.mismatched_bytes += wire::kAtomicBytes;
  fail(target, "data_mismatch");
}

void VerbsWorkload::conclude() {
  for (Endpoint& endpoint : endpoints_) {
    // After a failure, nobody knows which atomics were carried out.
    if (spec_.is_atomic() && !endpoint.is_source && first_failure_.empty()) check_word(endpoint);
  }
  for (Flow& flow : flows_) {
    if (spec_.uses_receives() && flow.received < flow.succeeded) {
      fail(flow, spec_.is_datagram() ? "datagrams_lost" : "data_mismatch");
    }
    std::string& status = result_.flows[flow.index].status;
    if (status.empty() && (flow.succeeded == spec_.messages() || winding_down_)) status = "ok";
  }
  result_.status = first_failure_.empty() ? "ok" : first_failure_;
}

u64 VerbsWorkload::offset_of(const Side& side, u64 message) const {
  return (u64{side.position} * side.slots + message % side.slots) * spec_.slot_bytes();
}

hsi::Sge VerbsWorkload::slice(const Side& side, u64 message, u32 length) const {
  return side.endpoint->region->slice(offset_of(side, message), length);
}

hsi::Sge VerbsWorkload::remote_slice(const Side& side, u64 message, u32 length) const {
  return {side.known.first_slot + message % side.slots * spec_.slot_bytes(), length,
          side.known.key};
}

void VerbsWorkload::post_receive(const Side& side, u64 id, hsi::Sge sge) {
  Endpoint& endpoint = *side.endpoint;
  const std::array with_header{
      endpoint.region->slice(endpoint.spare_offset, verbs::DatagramQp::kGrhBytes), sge};
  const auto sges = std::span(with_header).last(spec_.is_datagram() ? 2 : spec_.is_send() ? 1 : 0);
  if (endpoint.srq) return endpoint.srq->post_receive(id, sges);
  side.qp().post_receive(id, sges);
}

ByteSpan VerbsWorkload::buffer(const Side& side, u64 message, u32 length) const {
  return side.endpoint->region->bytes().subspan(offset_of(side, message), length);
}

}  // namespace qedsim::sim
