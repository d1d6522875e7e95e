// The NIC's blocks, and every wire between them.
#include "model/nic/nic.h"

#include "model/nic/completion/cnq_writer.h"
#include "model/nic/host_if/registers.h"
#include "model/nic/iwarp/rdmap.h"
#include "model/nic/params.h"
#include "model/nic/port/carrier.h"
#include "model/nic/port/ll2.h"
#include "model/nic/queues/gather.h"
#include "model/nic/queues/scatter.h"
#include "model/nic/roce/icrc.h"
#include "model/nic/roce/pacer.h"
#include "model/nic/roce/requester.h"
#include "model/nic/roce/responder.h"

namespace qedsim::nic {

/// Enough to pass a token on every cycle, with the credit's round trip.
constexpr u32 kShallow = 4;
/// Turns, send WQEs and drains close loops. Their ports have room for every turn and fetch that can
/// be outstanding, and so never fill.
constexpr u32 kScheduled = Scheduler::kMaxOutstanding;
/// For ports in which answers wait until the writes before them have landed.
constexpr u32 kAwaitingWrites = 2 * Responder::kUnscheduledAcks;

/// The blocks that both transports have.
struct Nic::Blocks {
  Blocks(Nic& owner, const NicParams& parameters, platform::StormFirmware& storm, DmaTarget target)
      : nic(owner), params(parameters), firmware(storm), dma_target(target) {
    connect_host_side();
    connect_port();
    connect_ll2();
    connect_completion();
    connect_slow_path();
    connect_reports();
  }
  virtual ~Blocks() = default;
  virtual void connect_transport() = 0;
  virtual SendQueue& send_queue() = 0;
  virtual void set_link_rate(BitRate rate) { registers.set_port_rate(rate); }

  // These ports also hold the tokens that are still within the sender's latency.
  [[nodiscard]] u32 in_doorbell() const { return *params.doorbell.latency + kShallow; }
  [[nodiscard]] u32 in_parser() const { return *params.parser.latency + kShallow; }

  void connect_host_side() {
    constexpr u32 kPostedWrites = 64;
    pcie.doorbells.connect(doorbell.in, kPostedWrites);
    pcie.registers.connect(registers.in, kPostedWrites);
    dma.bursts.connect(pcie.bursts, kShallow);
    pcie.reads_done.connect(dma.reads_done, *params.pcie.tags + kShallow);
    pcie.writes_done.connect(dma.writes_done, kShallow);

    dma.walks.connect(pbl_walker.walks, kShallow);
    pbl_walker.pieces.connect(dma.pieces, kShallow);
    pbl_walker.table_reads.connect(dma.table_reads, *params.pbl_walker.misses);
    dma.table_lines.connect(pbl_walker.table_lines, *params.pbl_walker.misses);

    qp_context.swaps.connect(context_memory.swaps, kShallow);
    context_memory.filled.connect(qp_context.filled, kShallow);

    dma.attach(context_memory.dma, "in_context_memory", DmaPurpose::kContext, Dma::Route::kDirect);
    dma.attach(key_table.dma, "in_key_table", DmaPurpose::kKey);
    dma.attach(wqe_fetch.send.dma, "in_send_fetch", DmaPurpose::kSendWqe);
    dma.attach(wqe_fetch.receive.dma, "in_receive_fetch", DmaPurpose::kReceiveWqe);
    dma.attach(gather.payload.dma, "in_gather", DmaPurpose::kPayload);
    dma.attach(scatter.payload.dma, "in_scatter", DmaPurpose::kPayload);
    dma.attach(dif.dma, "in_dif", DmaPurpose::kDifPayload);
    dma.attach(srq.dma, "in_srq", DmaPurpose::kSrqWqe);
    dma.attach(cq_writer.dma, "in_cq_writer", DmaPurpose::kCqe);
    dma.attach(cnq_writer.dma, "in_cnq_writer", DmaPurpose::kCnq);
    dma.attach(slow_path.dma, "in_slow_path", DmaPurpose::kSlowPath);
    dma.attach(igu.dma, "in_igu", DmaPurpose::kStatusBlock);
    dma.attach(dmae.dma, "in_dmae", DmaPurpose::kRegisters);

    for (const auto& [client, port] :
         {std::pair(0U, &scatter.payload), std::pair(1U, &gather.payload)}) {
      port->dif_requests.connect(dif.clients[client].requests, hsi::kMaxSges);
      dif.clients[client].done.connect(port->dif_done, kShallow);
    }

    doorbell.completion_queues.connect(cq_writer.doorbells, in_doorbell());
    doorbell.ramrods.connect(slow_path.doorbells, in_doorbell());

    registers.read_data.connect(pcie.read_data, kShallow);
    registers.dmae_jobs.connect(dmae.jobs, kShallow);
    dmae.stores.connect(registers.dmae_stores, kShallow);
    registers.slow_path.connect(slow_path.host_writes, kShallow);
    slow_path.reset_done.connect(registers.reset_done, 1);
    registers.igu.connect(igu.host_writes, 2 * kShallow);
    registers.doorbell.connect(doorbell.settings, kShallow);
    registers.connection_pages.connect(context_memory.page_writes, kShallow);
    registers.tid_pages.connect(key_table.page_writes, kShallow);
  }

  void connect_port() {
    scheduler.charges.connect(rate_limiter.charges, kShallow);
    rate_limiter.releases.connect(scheduler.releases, kShallow);
    gather.window_freed.connect(scheduler.window_freed, kShallow);
    tx_mac.pauses.connect(scheduler.pauses, kShallow);
    rx_mac.peer_pauses.connect(tx_mac.peer_pauses, kShallow);
    rx_mac.congestion.connect(tx_mac.congestion, kShallow);
    rx_mac.out.connect(parser.in, kShallow);
    parser.to_ll2.connect(ll2.in, in_parser());
  }

  void connect_ll2() {
    dma.attach(ll2.receiver.dma.port, "in_ll2_receive", DmaPurpose::kFrameQueue);
    dma.attach(ll2.sender.dma.port, "in_ll2_send", DmaPurpose::kFrameQueue);
    registers.producers.connect(ll2.written_producers, kShallow);
    doorbell.producers.connect(ll2.rung_producers, in_doorbell());
    ll2.receiver.updates.connect(igu.add_source("in_frames_received"), kShallow);
    ll2.sender.updates.connect(igu.add_source("in_frames_sent"), kShallow);
    ll2.receiver.statistics.out.connect(registers.statistics[0], 2 * kShallow);
    ll2.sender.statistics.out.connect(registers.statistics[1], 2 * kShallow);
  }

  void connect_completion() {
    scatter.completions.connect(cq_writer.completions, kShallow);
    cq_writer.cq_events.connect(cnq.cq_events, kShallow);
    cnq.notices.connect(cnq_writer.notices, kShallow);
    cnq_writer.setups.connect(cnq.setups, kShallow);
    cnq_writer.bindings.connect(igu.bindings, kShallow);
    igu.to_cnq.connect(cnq.host_writes, kShallow);
    igu.cnq_addresses.connect(cnq_writer.status_addresses, kShallow);
    slow_path.event_producer.connect(igu.add_source("in_event_producer"), kShallow);
  }

  void connect_slow_path() {
    slow_path.to_parser.connect(parser.controls, kShallow);
    slow_path.to_tx_mac.connect(tx_mac.address, kShallow);
    slow_path.to_rate_limiter.connect(rate_limiter.settings, kShallow);
    slow_path.to_cnq_writer.connect(cnq_writer.controls, kShallow);
    slow_path.to_cq_writer.connect(cq_writer.controls, kShallow);
    slow_path.to_key_table.connect(key_table.controls, kShallow);
    slow_path.to_dif.connect(dif.controls, kShallow);
    slow_path.to_srq.connect(srq.controls, kShallow);
    slow_path.to_ll2.connect(ll2.controls, kShallow);
  }

  void connect_reports() {
    const auto replies = [&](Output<platform::ControlReply>& source, std::string_view name) {
      source.connect(slow_path.add_reply_source(name), kShallow);
    };
    replies(key_table.replies, "in_key_reply");
    replies(gather.replies, "in_engine_reply");
    replies(parser.replies, "in_parser_reply");
    replies(cq_writer.replies, "in_cq_reply");
    replies(cnq_writer.replies, "in_cnq_reply");
    replies(srq.replies, "in_srq_reply");
    replies(ll2.replies, "in_ll2_reply");
    cnq.closed.connect(slow_path.cqs_closed, kShallow);
    for (const u32 side : {0U, 1U}) {
      WqeFetch::Lane& lane = side == 1 ? wqe_fetch.send : wqe_fetch.receive;
      slow_path.to_wqe_fetch[side].connect(lane.closings, kShallow);
      lane.closed.connect(slow_path.rings_closed[side], kShallow);
    }

    const auto incidents = [&](Output<platform::Incident>& source, std::string_view name) {
      source.connect(slow_path.add_incident_source(name), kShallow);
    };
    incidents(scatter.incidents, "in_scatter_incident");
    incidents(gather.incidents, "in_gather_incident");
    incidents(cq_writer.incidents, "in_cq_incident");
    incidents(srq.incidents, "in_srq_incident");
    incidents(doorbell.incidents, "in_doorbell_incident");
    incidents(carrier.incidents, "in_carrier_incident");
  }

  /// `side` is the parity of the icids of the engine's contexts.
  void connect(QpEngine& engine, u32 side, std::string_view incident_port) {
    engine.acquires.connect(qp_context.clients[side].acquires, kShallow);
    qp_context.clients[side].grants.connect(engine.grants, kShallow);
    engine.releases.connect(qp_context.clients[side].releases, kShallow);
    engine.keys.checks.connect(key_table.clients[side].checks, hsi::kMaxSges);
    engine.keys.changes.connect(key_table.clients[side].changes, 1);
    key_table.clients[side].results.connect(engine.keys.results, hsi::kMaxSges);
    engine.to_scatter.connect(scatter.engines[side].in,
                              QpEngine::kMaxOperationsPerCycle + kShallow);
    engine.to_gather.connect(gather.lanes[side].in, kAwaitingWrites);
    scatter.engines[side].barriers.connect(gather.lanes[side].barriers, kAwaitingWrites);
    slow_path.to_engines[side].connect(engine.controls, kShallow);
    engine.incidents.connect(slow_path.add_incident_source(incident_port),
                             QpEngine::kMaxIncidentsPerCycle + kShallow);
  }

  void connect_turns(Input<Turn>& turns, Output<TurnReport>& reports, u32 side) {
    scheduler.engines[side].turns.connect(turns, kScheduled);
    reports.connect(scheduler.engines[side].reports, kShallow);
  }

  void connect(SendQueue& queue) {
    doorbell.send_queues.connect(queue.doorbells, in_doorbell());
    queue.wqe_requests.connect(wqe_fetch.send.requests, kScheduled);
    wqe_fetch.send.wqes.connect(queue.wqes, kScheduled);
    gather.drained.connect(queue.drains, kScheduled);
  }

  void connect(ReceiveQueue& queue) {
    doorbell.receive_queues.connect(queue.doorbells, in_doorbell());
    queue.wqe_requests.connect(wqe_fetch.receive.requests, kScheduled);
    wqe_fetch.receive.wqes.connect(queue.wqes, kScheduled);
    queue.srq_requests.connect(srq.requests, 1);
    srq.claims.connect(queue.srq_claims, 1);
  }

  Nic& nic;
  const NicParams& params;
  platform::StormFirmware& firmware;
  DmaTarget dma_target;

  PcieBridge bridge{"bridge",   params.pcie,      pcie, {nic.bars, nic.dma, nic.interrupts},
                    dma_target, params.is_iwarp()};
  Pcie pcie{"pcie", nic, params.pcie, bridge};
  Doorbell doorbell{"doorbell", nic, params.doorbell, params.is_iwarp()};
  Registers registers{"registers", nic, firmware.management(), params.is_iwarp()};
  Dmae dmae{"dmae", nic};
  Dma dma{"dma", nic, params.dma};

  QpContext qp_context{"qp_context", nic, params.qp_context};
  ContextMemory context_memory{"context_memory", nic, *params.qp_context.entries,
                               params.is_iwarp()};
  KeyTable key_table{"key_table", nic, params.key_table};
  PblWalker pbl_walker{"pbl_walker", nic, params.pbl_walker};

  Scheduler scheduler{"scheduler", nic, params.scheduler, *params.dcqcn.limiters};
  WqeFetch wqe_fetch{"wqe_fetch", nic, params.wqe_fetch};
  RateLimiter rate_limiter{"rate_limiter", nic, params.rate_limiter, *params.dcqcn.limiters,
                           params.port_rate()};
  Gather gather{"gather", nic};
  TxMac tx_mac{"tx_mac", nic, params.tx_mac};

  RxMac rx_mac{"rx_mac", nic, params.rx_mac};
  Parser parser{"parser", nic, params.parser, params.is_iwarp(), params.extensions()};
  Srq srq{"srq", nic};
  Scatter scatter{"scatter", nic};
  Dif dif{"dif", nic};
  Ll2 ll2{"ll2", nic};
  Carrier carrier{"carrier", nic};

  CqWriter cq_writer{"cq_writer", nic};
  Cnq cnq{"cnq", nic, params.cnq};
  CnqWriter cnq_writer{"cnq_writer", nic};
  Igu igu{"igu", nic};

  SlowPath slow_path{"slow_path", nic, firmware, params.is_iwarp()};
};

struct Nic::RoceBlocks final : Blocks {
  using Blocks::Blocks;
  SendQueue& send_queue() override { return requester.sq; }

  void set_link_rate(BitRate rate) override {
    Blocks::set_link_rate(rate);
    if (pacer) pacer->set_link_rate(rate);
  }

  void connect_to_scheduler(RcEngine& engine, u32 side) {
    if (!pacer) return connect_turns(engine.turns, engine.reports, side);
    Pacer::Lane& lane = pacer->lanes[side];
    connect_turns(lane.turns, lane.to_scheduler, side);
    lane.to_engine.connect(engine.turns, kScheduled);
    engine.reports.connect(lane.reports, kShallow);
    engine.send_probes(params.congestion.slots());
  }

  void connect_transport() override {
    if (params.extensions().feedback) {
      pacer.emplace("pacer", nic, params.congestion);
      parser.feedback.connect(pacer->feedback, in_parser());
    }
    if (params.extensions().selective_repeat) {
      requester.equip_for_selective_repeat(params.selective);
      responder.equip_for_selective_repeat(params.selective);
      wqe_fetch.send.keep(*params.selective.wqes);
    }
    connect_to_scheduler(responder, 0);
    connect_to_scheduler(requester, 1);
    connect(responder, 0, "in_responder_incident");
    connect(requester, 1, "in_requester_incident");
    connect(requester.sq);
    connect(responder.rq);
    requester.timer_settings.connect(timers.settings, kShallow);
    timers.expiries.connect(requester.timer_expiries, kShallow);
    requester.drain_requests.connect(responder.drain_requests, kScheduled);
    scatter.originals.connect(responder.originals, 1);

    ll2.sender.out.connect(gather.raw, kShallow);
    gather.acks_sent.connect(responder.acks_sent, kShallow);
    gather.resends_read.connect(requester.resends_read, kShallow);
    gather.loopback.connect(parser.loopback, 2);
    gather.out.connect(icrc.in, 2);
    icrc.out.connect(tx_mac.in, kShallow);
    gather.tags.connect(tx_mac.tags, kShallow);
    tx_mac.departures.connect(requester.departures, kShallow);

    parser.requests.connect(responder.packets, in_parser());
    parser.responses.connect(requester.packets, in_parser());
    parser.cnps.connect(rate_limiter.cnps, in_parser());

    responder.marks.connect(notifier.marks[0], kShallow);
    requester.marks.connect(notifier.marks[1], kShallow);
    slow_path.to_notifier.connect(notifier.interval, kShallow);
    notifier.out.connect(tx_mac.cnps, kShallow);
  }

  Requester requester{"requester", nic, params.requester, context_memory};
  Responder responder{"responder", nic, context_memory};
  Icrc icrc{"icrc", nic};
  Notifier notifier{"notifier", nic};
  Timers timers{"timers", nic};
  std::optional<Pacer> pacer;
};

/// Only the counters of a block that is not built.
template <class... Groups>
struct ZeroCounters : Component, Groups... {
  ZeroCounters(Nic& nic, const char* name) : Component(&nic, name), Groups{this}... {}
};

struct Nic::IwarpBlocks final : Blocks {
  using Blocks::Blocks;
  SendQueue& send_queue() override { return rdmap.sq; }

  void connect_transport() override {
    connect(rdmap, 0, "in_rdmap_incident");
    connect_turns(rdmap.turns, rdmap.reports, 0);
    connect(rdmap.sq);
    connect(rdmap.rq);

    gather.ulpdus.connect(mpa.ulpdus, 2);
    mpa.writes.connect(tcp.writes, 2);
    ll2.sender.out.connect(tcp.from_ll2, kShallow);
    tcp.out.connect(tx_mac.in, kShallow);
    tcp.loopback.connect(parser.loopback, 2);

    parser.segments.connect(tcp.in, in_parser());
    tcp.to_ll2.connect(ll2.from_tcp, kShallow);
    tcp.reports.connect(mpa.reports, kShallow);
    mpa.updates.connect(rdmap.updates, 2 * kShallow);
    mpa.consumed.connect(tcp.placed[0], kShallow);
    scatter.placed.connect(tcp.placed[1], kAwaitingWrites);

    slow_path.to_mpa.connect(mpa.controls, kShallow);
    mpa.tcp_controls.connect(tcp.controls, kShallow);
    tcp.replies.connect(slow_path.add_reply_source("in_tcp_reply"), kShallow);
    mpa.incidents.connect(slow_path.add_incident_source("in_mpa_incident"), 2 * kShallow);
  }

  TcpOffload tcp{"tcp_offload", nic, params.tcp_offload};
  Mpa mpa{"mpa", nic, params.mpa};
  Rdmap rdmap{"rdmap", nic, context_memory};

  // The results of every NIC have RoCE's counters, so that one script can read both kinds.
  ZeroCounters<QpEngine::Counters, RcEngine::Counters, SendQueue::Counters, Requester::Counters>
      requester{nic, "requester"};
  ZeroCounters<QpEngine::Counters, RcEngine::Counters, Responder::Counters> responder{nic,
                                                                                      "responder"};
  ZeroCounters<Icrc::Counters> icrc{nic, "icrc"};
  ZeroCounters<Notifier::Counters> notifier{nic, "notifier"};
  ZeroCounters<Timers::Counters> timers{nic, "timers"};
};

Nic::Nic(const sc_core::sc_module_name& name, Component* parent, const NicParams& params,
         platform::StormFirmware& firmware, const KernelOptions& options, DmaTarget target)
    : ClockDomain(name, parent, options, params.core_clock()) {
  if (params.is_iwarp()) {
    blocks_ = std::make_unique<IwarpBlocks>(*this, params, firmware, target);
  } else {
    blocks_ = std::make_unique<RoceBlocks>(*this, params, firmware, target);
  }
  blocks_->connect_transport();
  bars.bind(blocks_->bridge);
  dma.bind(blocks_->bridge);
}

Nic::~Nic() = default;

void Nic::plug(platform::Cable& outgoing) {
  add_inbound_delay(outgoing.delay());
  blocks_->tx_mac.plug(outgoing);
  blocks_->rx_mac.fit_to(outgoing, blocks_->tx_mac.latency());
  blocks_->set_link_rate(outgoing.rate());
}

void Nic::receive(wire::Frame frame, Time arrival) {
  blocks_->rx_mac.receive(std::move(frame), arrival);
}

void Nic::set_carrier(bool up, Time arrival) {
  blocks_->carrier.changes.deliver(up, arrival);
  blocks_->registers.carrier.deliver(up, arrival);
  blocks_->rx_mac.note_carrier_change(arrival);
}

u32 Nic::message_data(u16 vector) const {
  return blocks_->bridge.config().read(hsi::pci::kMessageData.at(vector));
}

void Nic::tap(platform::FrameTap& tap) {
  blocks_->tx_mac.tap(tap);
  blocks_->rx_mac.tap(tap);
}

void Nic::observe(platform::MilestoneObserver& observer) {
  blocks_->send_queue().observe(observer);
  blocks_->cq_writer.observe(observer);
}

u32 Nic::qp_number_of(u16 icid) const {
  return blocks_->params.is_iwarp() ? hsi::qp_index_of(icid)
                                    : hsi::kQpNumberPrefix | hsi::responder_of(icid);
}

std::string Nic::alias_of(ObjectId object) const {
  if (object.kind != ObjectKind::kQp) return {};
  return fmt::format("qp_num {:#x}", qp_number_of(static_cast<u16>(2 * object.index)));
}

u32 Nic::qp_number_of(StreamId stream) const {
  const auto* iwarp = dynamic_cast<const IwarpBlocks*>(blocks_.get());
  const auto icid = iwarp != nullptr ? iwarp->mpa.icid_of(stream) : std::nullopt;
  return icid ? qp_number_of(*icid) : 0;
}

std::optional<u32> Nic::qp_number_of(const wire::TcpPath& path) const {
  const auto* iwarp = dynamic_cast<const IwarpBlocks*>(blocks_.get());
  const auto stream = iwarp != nullptr ? iwarp->tcp.stream_on(path) : std::nullopt;
  return stream ? std::optional(qp_number_of(*stream)) : std::nullopt;
}

}  // namespace qedsim::nic
