#include "sim/workloads/verbs/verbs_half.h"

#include "sim/workloads/huge_pages.h"

namespace qedsim::sim {
namespace {

Connector::Method method_of(const VerbsSpec& spec) {
  if (!spec.uses_cm()) return Connector::Method::kStatic;
  return spec.is_datagram() ? Connector::Method::kCmLookUp : Connector::Method::kCm;
}

}  // namespace

VerbsHalf::VerbsHalf(const VerbsSpec& spec, const Site& site, u32 slots_per_flow)
    : TransferHalf(spec, site),
      spec_(spec),
      slots_per_flow_(slots_per_flow),
      connector_(*this, method_of(spec)) {
  if (spec.uses_cm()) result_.extras = {{"connected_ns", {}}, {"reject_reason", {}}};
}

void VerbsHalf::set_up() {
  if (is_source() == (*spec_.op == Op::kRead)) {
    for (Flow& flow : flows_) open_sink(flow);
  }
  const auto open_and_announce = [this] {
    open();
    connector_.announce();
  };
  const auto connect = [this] {
    connector_.connect([this](u32 at, const cm::Event& event) { on_cm_event(flows_[at], event); });
  };
  is_connected_ = set_up_together(open_and_announce) && set_up_together(connect);
}

void VerbsHalf::transfer() {
  if (!is_connected_) return;
  attempt([this] { drive(); });
  if (!cpu_.halted()) finish();
}

void VerbsHalf::tear_down() {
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
  endpoint_.emplace(
      host(),
      Endpoint::Options{.slots = flows_.size() * slots_per_flow_,
                        .slot_bytes = spec_.slot_bytes(),
                        .spare_bytes = spec_.is_atomic() || spec_.is_datagram() ? kCacheLine : 0,
                        .region = {.remote_read = is_exposed && *spec_.op == Op::kRead,
                                   .remote_write = is_exposed && spec_.is_write(),
                                   .remote_atomic = is_exposed && spec_.is_atomic(),
                                   .offset = *spec_.offset},
                        .cq_entries = static_cast<u32>(flows_.size()) *
                                      (options.send_depth + options.receive_depth),
                        .watches_writes = !is_source() && spec_.is_write() && !spec_.echoes()});
  prefer_huge_pages(endpoint_->memory().bytes());
}

void VerbsHalf::add_qp(const Flow& flow, verbs::QpOptions options, StageClock* clock) {
  options.first_psn = *spec_.start_psn;
  options.push = *spec_.dpm;
  if (spec_.is_datagram()) {
    qps_.push_back(&endpoint_->add_datagram_qp(
        {options.send_depth, options.receive_depth, options.first_psn}));
  } else {
    qps_.push_back(&endpoint_->add_qp(options, clock));
  }
  connector_.add({.connection = flow.index,
                  .peer = *flow.peer,
                  .is_active = is_source(),
                  .qp = qps_.back(),
                  .options = spec_.qp.connect_options(*spec_.priority),
                  .buffers = endpoint_->remote_buffers(slot_of(flow, 0))});
}

void VerbsHalf::on_cm_event(Flow& flow, const cm::Event& event) {
  if (event.type == cm::EventType::kEstablished) {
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
  if (spec_.has_immediate()) work.immediate = static_cast<u32>(message);
  qp(flow).post_send(work);
}

bool VerbsHalf::deliver(Flow& flow, u64 message, ByteView bytes) {
  result_.bytes += bytes.size();
  flow.record.bytes += bytes.size();
  if (flow.sink) flow.sink->append(bytes);
  return compare(flow, message, bytes);
}

bool VerbsHalf::compare(Flow& flow, u64 message, ByteView bytes) {
  const u64 wrong = spec_.payload().mismatches(flow.index, message, bytes);
  if (wrong == 0) return true;
  result_.mismatched_bytes += wrong;
  log_error("{} bytes of message {} from {} are wrong", wrong, message,
            is_source() ? flow.record.to : flow.record.from);
  fail(flow, "data_mismatch");
  return false;
}

}  // namespace qedsim::sim
