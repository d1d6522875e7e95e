#include "model/nic/queues/qp_engine.h"

namespace qedsim::nic {

QpEngine::QpEngine(const sc_core::sc_module_name& name, ClockDomain& domain, ContextMemory& memory,
                   Contexts contexts)
    : Block(name, domain), memory_(memory), contexts_(contexts) {}

void QpEngine::take_context(u16 icid, bool is_turn) {
  slot_ = grants.pop();
  icid_ = icid;
  report_ = {.icid = icid, .ends_turn = is_turn};
  header_when_taken_ = context();
  open_context();
}

void QpEngine::release_context() {
  settle();
  ContextHeader& header = context();
  if (report_.ends_turn) header.awaits_turn = false;
  if (!header.awaits_turn && wants_turn()) {
    header.awaits_turn = report_.wants_turn = true;
    report_.priority = priority();
  }
  if (report_.ends_turn || report_.wants_turn || report_.ended_fetch) reports.push(report_);
  close_context();

  // A stray packet or doorbell for a QP that does not exist leaves nothing to write back.
  releases.push({*slot_, header.exists || header != header_when_taken_});
  slot_.reset();
  keys.reset();
}

void QpEngine::handle_engine_order(const platform::control::Half& order) {
  platform::ControlOutput output{};
  if (order.verb == Verb::kClearStatistics) std::ranges::fill(traffic_, totals_ = {});
  // The firmware asks for each half and adds the answers, so an engine for both answers once.
  const bool answers = contexts_ == Contexts::kPerHalf || hsi::is_requester(order.icid);
  if (order.verb == Verb::kReadStatistics && answers) {
    output.statistics = totals_;
    output.statistics += traffic_of(order.data.statistics_queue);
  }
  reply(output);
}

u32 QpEngine::charge_turn(u32 payload_bytes, u32 wire_bytes) {
  const u32 window_bytes = std::max(payload_bytes, Scheduler::kBlockBytes);
  report_.window_bytes += window_bytes;
  report_.wire_bytes += wire_bytes;
  return window_bytes;
}

void QpEngine::send(const Origin& origin, PacketPtr packet, std::optional<Barrier> barrier) {
  if (barrier) to_scatter.push({origin, *barrier});
  to_gather.push({origin, barrier.has_value(), std::move(packet)});
}

void QpEngine::fence(const DmaFence& fence) {
  to_scatter.push({kNoOrigin, Barrier::kWritesLanded});
  to_gather.push({kNoOrigin, true, fence});
}

WaitsFor QpEngine::reason_to_wait(bool needs_context) const {
  if (needs_context && !slot_) return WaitsFor::kContext;
  if (lacks_credit_) return WaitsFor::kCredit;
  if (!slot_) return WaitsFor::kNothing;
  return keys.is_pending() ? WaitsFor::kKey : handler_waits_for();
}

}  // namespace qedsim::nic
