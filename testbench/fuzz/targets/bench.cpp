#include "testbench/fuzz/targets/bench.h"

namespace qedsim::fuzz {
namespace {

constexpr u32 kQueueDepth = 64;
constexpr verbs::RegionOptions kOpen{.remote_read = true, .remote_write = true, .length = 8_KiB};

sim::HostSpec host_spec(u8 number, sim::Protocol protocol, nic::Recovery recovery) {
  auto params = std::make_shared<sim::HostParams>();
  params->nic.qp_context.entries = 2;
  params->nic.protocol = protocol;
  params->nic.recovery = recovery;
  sim::HostSpec spec{fmt::format("host{}", number),
                     "",
                     {wire::RoceMode::kV2Ipv4,
                      {2, 0, 0, 0, 0, number},
                      wire::gid_of({10, 0, 0, number}),
                      0,
                      params->nic.is_iwarp()},
                     params};
  const wire::Gid peer = wire::gid_of({10, 0, 0, static_cast<u8>(3 - number)});
  spec.cluster_extensions = std::make_shared<std::map<wire::Gid, wire::Extensions>>(
      std::map<wire::Gid, wire::Extensions>{{peer, params->nic.extensions()}});
  return spec;
}

}  // namespace

Side::Side(sim::Host& machine, bool privileged, bool shares_receives)
    : host(machine),
      user(host.device()),
      domain(user),
      memory(host.memory().allocate(kBytes + 2, hsi::kMinPageShift,
                                    sim::HostMemory::kApplicationBuffer)),
      // A byte at each end is left out, so that the DMA checker would see an overrun.
      region(domain, *memory,
             {.remote_read = true,
              .remote_write = true,
              .remote_atomic = true,
              .bindable = true,
              .offset = 1,
              .length = kBytes}),
      fast_region(domain),
      window(domain, verbs::MemoryWindow::Type::k2a),
      fast_registration(fast_region.registration(*memory, kOpen)),
      binding(window.binding(region, kOpen)),
      cq(user, kQueueDepth),
      srq(shares_receives ? std::make_unique<verbs::SharedReceiveQueue>(domain, kQueueDepth)
                          : nullptr),
      qp(domain, cq, cq,
         {.send_depth = kQueueDepth,
          .receive_depth = kQueueDepth,
          .srq = srq.get(),
          .privileged = privileged}),
      send_ring(host.memory().find("SQ").back()->bytes()) {}

hsi::Sge Side::draw_slice(Dice& dice) const {
  const std::array<const verbs::MemoryKey*, 2> others{&fast_region, &window};
  const verbs::MemoryKey& key = dice.one_in(8) ? *others[dice.below(2)] : region;
  const u32 offset = 7 + 8 * dice.below(kBytes / 8);
  return key.slice(offset, dice.one_in(2) ? dice.below(1200) : 8);
}

hsi::WqeImage Side::draw_wqe(Dice& dice, const Side& peer) const {
  using enum hsi::RequestType;
  const auto type = static_cast<hsi::RequestType>(dice.below(static_cast<u32>(kFlush) + 1));
  if (type == kFastRegister) return hsi::encode_key_operation(fast_registration);
  if (type == kBind) return hsi::encode_key_operation(binding);
  if (type == kLocalInvalidate) {
    return hsi::encode_key_operation(dice.one_in(2) ? window.invalidation()
                                                    : fast_region.invalidation());
  }

  const hsi::Sge remote = peer.draw_slice(dice);
  hsi::SendRequest request{.head = {.immediate = peer.window.key(),
                                    .control = {.type = type,
                                                .signalled = dice.one_in(2),
                                                .read_fence = dice.one_in(8),
                                                .is_inline = dice.one_in(4)}},
                           .remote = {remote.address, remote.key}};
  if (request.head.control.is_inline) {
    request.head.length = dice.below(hsi::kMaxInlineBytes);
  } else {
    do {
      request.sges.push_back(draw_slice(dice));
    } while (request.sges.count < hsi::kMaxSges && dice.one_in(4));
    request.head.length = static_cast<u32>(request.sges.total_length());
  }
  return hsi::encode_send(request);
}

void Side::post_receives(u32 count) {
  const hsi::Sge sge = region.slice(kBytes - 2000, 2000);
  for (u32 id = 0; id < count; ++id) {
    if (srq) {
      srq->post_receive(id, {&sge, 1});
    } else {
      qp.post_receive(id, {&sge, 1});
    }
  }
}

hsi::ProducerDoorbell Side::append(ByteView wqe) {
  if (wqe.size() <= send_ring.size()) {
    std::ranges::copy(wqe, send_ring.begin());
    send_ring = send_ring.subspan(wqe.size());
    ++wqes_posted;
  }
  return {host.spec().address.is_iwarp ? icid() : hsi::requester_of(icid()), wqes_posted};
}

Connection::Connection(sim::Host& one, sim::Host& other, bool privileged, bool shares_receives)
    : a(one, privileged, shares_receives), b(other, privileged, shares_receives) {
  if (one.spec().address.is_iwarp) {
    b.link.emplace(one, a.qp, other, b.qp);
    return;
  }
  const verbs::ConnectOptions options{
      .mtu = 256, .ack_timeout_ms = 1, .retry_count = 1, .rnr_retry_count = 1};
  a.qp.connect(b.qp.endpoint(), options);
  b.qp.connect(a.qp.endpoint(), options);
}

Bench::Bench(sim::Protocol protocol, nic::Recovery recovery) {
  for (const u8 number : {1, 2}) {
    const sim::HostSpec spec = host_spec(number, protocol, recovery);
    checkers_.emplace_back(
        hosts_.emplace_back(spec.name.c_str(), spec, cpu_, 1500, KernelOptions{}));
  }
  for (const u32 from : {0, 1}) {
    hosts_[from].nic().plug(strands_.emplace_back(sim::Strand::End{}, sim::Strand::End{},
                                                  sim::FabricLayout::Link{0, 1, 100_gbps, 100ns},
                                                  &hosts_[1 - from].nic()));
  }
  hosts_[0].bus().add(*this);
}

void Bench::run(const std::function<void(Bench&)>& body, sim::Protocol protocol,
                nic::Recovery recovery) {
  // SystemC cannot take a running simulation apart.
  static auto* const bench = new Bench(protocol, recovery);
  bool finished = false;
  bench->cpu_.spawn([&] {
    if (!bench->bystander_)
      bench->bystander_.emplace(bench->hosts_[0], bench->hosts_[1], false, true);
    body(*bench);
    finished = true;
    sc_core::sc_pause();
  });
  sc_core::sc_start(to_systemc(1s), sc_core::SC_EXIT_ON_STARVATION);
  bench->cpu_.rethrow_failure();
  if (!finished) throw std::logic_error("the NIC has hung");
}

void Bench::survive(Dice& dice, const std::function<void(Bench&, Connection&)>& abuse,
                    sim::Protocol protocol, nic::Recovery recovery) {
  const auto body = [&](Bench& bench) {
    const bool privileged = dice.one_in(4);
    {
      Connection victim(bench.hosts_[0], bench.hosts_[1], privileged, dice.one_in(4));
      abuse(bench, victim);
      // Long enough for timeouts, or so short that the QPs are destroyed while they work.
      bench.cpu_.spend(dice.one_in(2) ? Time(0ms) : Time(3ms));
    }
    bench.check_bystander();
    bench.check_checkers(!privileged);
  };
  run(body, protocol, recovery);
}

void Bench::inject(sim::Host& host, wire::Frame frame) {
  host.nic().receive(std::move(frame), cpu_.now() + 1us);
}

void Bench::ramrod_posted(const hsi::Ramrod& ramrod, ByteView data) {
  constexpr std::size_t kLongestData = 192;
  if (bystander_) return;
  const ByteView kept = data.first(kLongestData);
  valid_ramrods_.push_back({ramrod.id(), ramrod.cid, {kept.begin(), kept.end()}});
}

void Bench::check_bystander() {
  auto& [a, b] = *bystander_;
  const ByteSpan sent = a.region.bytes().first(700);
  std::ranges::fill(sent, static_cast<u8>(sent[0] + 1));
  const hsi::Sge local = a.region.slice(0, 700);
  a.qp.post_send(
      {.opcode = verbs::Opcode::kWrite, .local = {&local, 1}, .remote = b.region.slice(0, 0)});
  const std::span<const verbs::Completion> done = a.cq.wait();
  if (done.size() != 1 || !done[0].ok() || !std::ranges::equal(sent, b.region.bytes().first(700))) {
    throw std::logic_error("another connection has been harmed");
  }
}

/// A privileged QP may name any bus address, also one where there is no memory.
void Bench::check_checkers(bool dma_is_confined) {
  u64 dma_violations = 0;
  for (const sim::Checkers& checkers : checkers_) {
    const sim::Checker& completions = checkers.completions();
    if (completions.violations() != 0) throw std::logic_error(completions.first_violation());
    dma_violations += checkers.dma().violations();
  }
  if (std::exchange(dma_violations_, dma_violations) != dma_violations && dma_is_confined) {
    throw std::logic_error("DMA has left registered memory");
  }
}

}  // namespace qedsim::fuzz
