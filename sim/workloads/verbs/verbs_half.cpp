#include "sim/workloads/verbs/verbs_half.h"

#include "sim/host/huge_pages.h"

namespace qedsim::sim {
namespace {

Connector::Method method_of(const VerbsSpec& spec) {
  if (!spec.uses_cm()) return Connector::Method::kStatic;
  return spec.is_datagram() ? Connector::Method::kCmLookUp : Connector::Method::kCm;
}

/// Completes the sentence "some bytes were not compared".
std::string_view why_uncompared(const VerbsSpec& spec) {
  if (spec.contents() == VerbsSpec::Contents::kAny) return "since payload is any";
  if (*spec.read_back) return "since they were not read back";
  if (spec.peer_requests()) return "since only the peer gets them";
  if (spec.is_atomic()) return "since the first value of the peer's word is not known";
  if (spec.is_write()) return "since only the peer gets them; read_back: true would compare them";
  return "since only the peer gets them";
}

}  // namespace

VerbsHalf::VerbsHalf(const VerbsSpec& spec, const Site& site, u32 slots_per_flow)
    : TransferHalf(spec, site),
      spec_(spec),
      slots_per_flow_(slots_per_flow),
      connector_(*this, method_of(spec), spec.has_peer() ? spec.cm_port() : 0) {
  if (spec.uses_cm()) result_.extras = {{"connected_ns", {}}, {"reject_reason", {}}};
  if (spec.has_peer()) prepare_for_peer();
}

void VerbsHalf::prepare_for_peer() {
  watch_.emplace(spec_, adapter(), connector_, static_cast<PeerWatch::Listener&>(*this));
  if (spec_.peer_requests()) responders().add(plan_.host);
  const EndParams& local = spec_.local;
  if (local.qp.has_value()) qp_numbers_.emplace(*adapter().device, *local.qp, *spec_.qps);
  if (local.rkey.has_value()) key_.emplace(*adapter().device, *local.rkey);
  result_.local = {{"qp", {}}, {"psn", {}}, {"rkey", {}}, {"address", {}}};
  if (spec_.is_atomic() && !is_source()) result_.local["word"] = std::nullopt;
  result_.extras["ready_ns"] = std::nullopt;
  result_.extra_counts["uncompared_bytes"] = 0;
  result_.extra_words = {{"cause", ""}, {"uncompared", ""}};
}

void VerbsHalf::set_up() {
  if (spec_.has_peer() || is_source() == (*spec_.op == Op::kRead)) {
    for (Flow& flow : flows_) open_sink(flow);
  }
  const auto open_and_announce = [this] {
    open();
    connector_.announce();
  };
  const auto connect = [this] {
    connector_.connect([this](u32 at, const cm::Event& event) { on_cm_event(flows_[at], event); });
    if (!watch_ || cpu_.halted()) return;
    watch_->mark_ready();
    result_.extras["ready_ns"] = cpu_.now() / 1ns;
  };
  const bool is_open = set_up_together(open_and_announce);
  // With the CM, a responder is ready once it listens.
  if (spec_.peer_requests() && spec_.uses_cm()) responders().arrive(plan_.host);
  is_connected_ = is_open && set_up_together(connect);
  if (spec_.peer_requests() && !spec_.uses_cm()) responders().arrive(plan_.host);
}

void VerbsHalf::transfer() {
  if (!is_connected_) return;
  attempt([this] { drive(); });
  if (!cpu_.halted()) finish();
  if (watch_) watch_->stop();
}

void VerbsHalf::tear_down() {
  if (watch_) watch_->stop();
  if (qp_numbers_) qp_numbers_->release();
  if (key_) key_->release();
  if (spec_.uses_cm()) {
    attempt([this] { connector_.disconnect(); });
    barrier();
  }
  connector_.close();
  endpoint_.reset();
}

void VerbsHalf::open_endpoint(const verbs::QpOptions& options) {
  constexpr u64 kCacheLine = 64;
  const bool is_exposed = !is_source() || spec_.echoes();
  const Param<Hexadecimal<u64>>& address = spec_.local.address;
  // A peer finds the word of its atomics at the start of our buffer.
  const bool has_spare = (spec_.is_atomic() && !spec_.has_peer()) || spec_.is_datagram();
  endpoint_.emplace(
      adapter(),
      Endpoint::Options{
          .slots = flows_.size() * slots_per_flow_ * (*spec_.read_back ? 2 : 1),
          .slot_bytes = spec_.slot_bytes(),
          .spare_bytes = has_spare ? kCacheLine : 0,
          .region = {.remote_read = is_exposed && *spec_.op == Op::kRead,
                     .remote_write = is_exposed && spec_.is_write(),
                     .remote_atomic = is_exposed && spec_.is_atomic(),
                     .offset = address.has_value() ? *address % *host().params().page_size
                                                   : *spec_.offset,
                     .address = address.has_value() ? std::optional(*address) : std::nullopt,
                     .key = key_ ? &*key_ : nullptr},
          .cq_entries =
              static_cast<u32>(flows_.size()) * (options.send_depth + options.receive_depth),
          .has_slot_memory =
              spec_.keeps_patterns() || (!is_source() && spec_.is_write() && !spec_.echoes())});
  if (!spec_.keeps_patterns()) prefer_huge_pages(endpoint_->memory().bytes());
}

void VerbsHalf::add_qp(const Flow& flow, verbs::QpOptions options, StageClock* clock) {
  // The CM announces the PSN that we expect, and not the one that we send.
  options.first_psn = spec_.uses_cm() ? spec_.peer_psn() : spec_.local_psn();
  options.numbers = qp_numbers_ ? &*qp_numbers_ : nullptr;
  options.push = *spec_.dpm;
  if (spec_.is_datagram()) {
    qps_.push_back(&endpoint_->add_datagram_qp(
        {options.send_depth, options.receive_depth, options.first_psn}));
  } else {
    qps_.push_back(&endpoint_->add_qp(options, clock));
  }
  Connector::End end{.connection = flow.index,
                     .peer = flow.peer,
                     .is_active = is_source(),
                     .qp = qps_.back(),
                     .options = spec_.qp.connect_options(*spec_.priority),
                     .buffers = endpoint_->remote_buffers(slot_of(flow, 0))};
  if (spec_.has_peer()) add_peer(end, flow);
  connector_.add(end);
}

void VerbsHalf::add_peer(Connector::End& end, const Flow& flow) {
  const EndParams& peer = spec_.peer;
  const u64 address = *peer.address + flow.index * spec_.buffer_bytes();
  end.peer_qp = {spec_.peer_host().address, *peer.qp + flow.index, spec_.peer_psn()};
  end.peer_buffers = {address, address, *peer.rkey};

  const u32 number = end.qp->endpoint().qp_number;
  watch_->add(number, end.buffers);
  if (flow.position != 0) return;
  result_.local["qp"] = number;
  result_.local["rkey"] = end.buffers.key;
  result_.local["address"] = end.buffers.first_slot;
  if (!spec_.uses_cm()) result_.local["psn"] = spec_.local_psn();
}

void VerbsHalf::on_cm_event(Flow& flow, const cm::Event& event) {
  if (event.type == cm::EventType::kEstablished) {
    if (spec_.has_peer() && flow.position == 0) {
      result_.local["psn"] = event.id->terms()->peer.first_psn;
    }
    if (!is_source()) return;
    result_.extras["connected_ns"] = cpu_.now() / 1ns;
    const bool needs_flush = *spec_.op == Op::kFlush || *spec_.op == Op::kAtomicWrite;
    if (!needs_flush || event.id->agreed().flush) return;
    log_error("ECE with {} has not agreed on {}", flow.record.to, name_of(*spec_.op));
    return fail(flow, "option_not_agreed");
  }
  // Of many connections that fail alike, only the first is logged.
  if (!has_failed() && !flow.has_failed) {
    const auto number = static_cast<u32>(event.reason);
    const std::string reason = is_named(event.reason)
                                   ? fmt::format(", reason {} ({})", number, name_of(event.reason))
                                   : "";
    log_error("connecting {} to {}: {}{}", flow.record.from, flow.record.to, name_of(event.type),
              reason);
    if (event.type == cm::EventType::kRejected) result_.extras["reject_reason"] = number;
  }
  fail(flow, name_of(event.type));
}

void VerbsHalf::post(const Flow& flow, u64 message, u64 slot, u32 length, verbs::SendWork work) {
  const hsi::Sge local = endpoint_->sge(slot, length);
  work.id = flow.position;
  work.opcode = spec_.opcode();
  work.local = {&local, 1};
  if (*spec_.send_inline) work.inline_data = endpoint_->bytes(slot, length);
  if (spec_.has_immediate()) work.immediate = spec_.immediate_of(message);
  qp(flow).post_send(work);
}

bool VerbsHalf::deliver(Flow& flow, u64 message, u64 slot, u32 length) {
  result_.bytes += length;
  flow.record.bytes += length;
  if (flow.sink) flow.sink->append(endpoint_->bytes(slot, length));
  return compare(flow, message, slot, length);
}

bool VerbsHalf::compare(Flow& flow, u64 message, u64 slot, u32 length) {
  const Payload& payload = spec_.payload();
  if (spec_.contents() == VerbsSpec::Contents::kAny && length == payload.length_of(message)) {
    note_uncompared(length);
    return true;
  }
  // Nothing changes a peer's buffer between READs, so they find the same bytes once they wrap.
  const bool reads_peer = spec_.has_peer() && *spec_.op == Op::kRead;
  const u64 piece = reads_peer ? message % spec_.buffer_slots() : message;
  if (length == payload.length_of(piece) && endpoint_->holds(slot, payload, flow.index, piece))
    return true;
  const ByteView bytes = endpoint_->bytes(slot, length);
  const u64 wrong = payload.mismatches(flow.index, piece, bytes);
  if (wrong == 0) return true;
  result_.mismatched_bytes += wrong;
  fail_because(flow, "data_mismatch",
               fmt::format("{} bytes of message {} from {} are wrong: {}", wrong, message,
                           is_source() ? flow.record.to : flow.record.from,
                           payload.first_mismatch(flow.index, piece, bytes)));
  return false;
}

void VerbsHalf::count_uncompared(Flow& flow, u64 bytes) {
  result_.bytes += bytes;
  flow.record.bytes += bytes;
  note_uncompared(bytes);
}

void VerbsHalf::note_uncompared(u64 bytes) {
  u64& total = result_.extra_counts["uncompared_bytes"];
  if (total == 0 && bytes != 0) result_.extra_words["uncompared"] = why_uncompared(spec_);
  total += bytes;
}

void VerbsHalf::fail_because(Flow& flow, std::string_view status, const std::string& cause) {
  log_error("{}", cause);
  if (spec_.has_peer() && !has_failed()) result_.extra_words["cause"] = cause;
  fail(flow, status);
}

void VerbsHalf::on_breach(u32 position, const Breach& breach) {
  fail_because(flows_[position], breach.status, breach.cause);
  fail_all(breach.status);
  is_abandoned_ = true;
  watch_->stop();
  connector_.stop_waiting();
  endpoint_->cq().cancel_wait();
}

}  // namespace qedsim::sim
