// Random operations, sizes, alignments, QPs, cache sizes and faults, against an untimed model of
// memory, on RoCE and on iWARP. QEDSIM_SEEDS=FIRST..LAST chooses the seeds.
#include <sys/wait.h>
#include <unistd.h>

#include "testbench/iwarp/peers.h"
#include "testbench/roce/lab.h"
#include "testbench/seeds.h"

namespace qedsim::sim {
namespace {

// Each party's region: 16 KiB that never change, an area for each QP that the peer works on, and
// space that is handed out once in each round to receives and to results.
constexpr u64 kConstantBytes = 16_KiB;
constexpr u64 kAreaBytes = 8_KiB;
constexpr u64 kMaxQps = 4;
constexpr u64 kSpaceStart = kConstantBytes + kMaxQps * kAreaBytes;
constexpr u32 kLongest = 5000;

class RandomTraffic : public Lab {
 public:
  RandomTraffic(u64 seed, Protocol protocol, nic::Recovery recovery)
      : random_(seed, "traffic"), faults_(seed, "faults") {
    params->nic.protocol = protocol;
    params->nic.recovery = recovery;
  }

  void TestBody() override {
    configure();
    on_hosts([&] {
      if (is_selective()) cpu.spawn([this] { deliver_frames(); });
      Player a(*hosts[0]);
      Player b(*hosts[1]);
      std::deque<CmLink> links;
      connect_qps(a, b, links);
      for (int round = 0; round < 3 && !HasFailure(); ++round) play_round(a, b);
      EXPECT_EQ(count(0, "root_complex.dma_faults") + count(1, "root_complex.dma_faults"), 0);
      EXPECT_EQ(count(0, "nic0.driver.selective_qps") != 0, is_selective());
    });
  }

 private:
  /// What a receive is to bring.
  struct Message {
    std::vector<u8> bytes;
    u32 length;
    std::optional<u32> immediate;
  };

  struct Player : Party {
    explicit Player(Host& host) : Party(host, 500), model(bytes(0, 256_KiB)) {}

    void expect(u64 offset, ByteView data) {
      std::copy_n(data.data(), data.size(), model.data() + offset);
    }
    /// The bytes that the SGEs stand for, in the model.
    void expect(std::span<const hsi::Sge> sges, ByteView data) {
      for (const hsi::Sge& sge : sges) {
        const ByteView part = data.first(std::min<std::size_t>(sge.length, data.size()));
        expect(sge.address - at(0).address, part);
        data = data.subspan(part.size());
      }
    }

    std::vector<u8> model;
    u64 space = kSpaceStart;
    std::deque<verbs::FastRegion> fast_regions;
    std::map<u32, std::deque<u64>> sends_due;  ///< By QP number.
    std::map<u32, std::deque<Message>> messages_due;
    std::vector<std::vector<hsi::Sge>> receives;  ///< By id.
    std::map<u32, bool> has_read;
    std::size_t completions_due = 0;
  };

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_.below(choices.size())];
  }
  bool one_in(u64 n) { return random_.below(n) == 0; }
  [[nodiscard]] bool is_iwarp() const { return params->nic.is_iwarp(); }
  [[nodiscard]] bool is_selective() const { return params->nic.extensions().selective_repeat; }

  void configure() {
    nic::NicParams& nic = params->nic;
    nic.qp_context.entries = pick({1U, 2U, 5U, 320U});
    nic.qp_context.ways = pick({1U, 4U});
    nic.key_table.entries = pick({1U, 3U, 320U});
    nic.pbl_walker.lines = pick({1U, 4U, 256U});
    nic.pbl_walker.misses = pick({1U, 8U});
    nic.wqe_fetch.queues = pick({1U, 256U});
    nic.wqe_fetch.elements = pick({18U, 64U});
    nic.scheduler.window = pick({4096U, 32768U});
    nic.dma.transfers = pick({1U, 64U});
    nic.pcie.lanes = pick({1U, 16U});
    nic.doorbell.queue = pick({2U, 4096U, 4096U});
    nic.requester.ack_interval = pick({1U, 3U, 16U});
    params->cpu.post = pick<Time>({0ns, 64ns, 500ns});
    if (is_iwarp()) configure_iwarp();
    if (is_selective()) return configure_selective();
    const u64 percent = pick({0U, 1U, 3U});
    for (u8 host = 0; host < 2; ++host) {
      cables[host].tamper = [this, percent, late = wire::Frame()](wire::Frame& frame) mutable {
        return faults_.below(100) < 2 * percent ? strike(frame, late) : 1;
      };
    }
  }

  /// Each frame has a delay of its own, as when it is sprayed, and a copy may come much later.
  void configure_selective() {
    nic::SelectiveParams& selective = params->nic.selective;
    selective.window = pick({1U, 7U, 2048U, 2048U});
    selective.reorder_buffer = pick({0U, 1000U, 1U << 20, 1U << 20});
    selective.wqes = pick({0U, 2U, 2048U});
    const u64 percent = pick({0U, 2U, 15U});
    const u64 skew_ns = pick({1U, 500U, 20'000U});
    for (u8 host = 0; host < 2; ++host) {
      cables[host].tamper = [this, host, percent, skew_ns](wire::Frame& frame) {
        const auto deliver_within = [&](u64 nanoseconds) {
          const Time due = cpu.now() + Time{1ns} * static_cast<i64>(faults_.below(nanoseconds));
          under_way_.emplace(due, std::pair(static_cast<u8>(1 - host), frame));
          cpu.wake_all(courier_);
        };
        if (faults_.below(100) >= percent) deliver_within(skew_ns);
        if (faults_.below(100) < percent) deliver_within(faults_.below(2) == 0 ? 1000 : 200'000);
        return 0;
      };
    }
  }

  void deliver_frames() {
    while (!cpu.halted()) {
      std::ignore = cpu.wait(courier_, under_way_.empty() ? kForever : under_way_.begin()->first);
      while (!under_way_.empty() && under_way_.begin()->first <= cpu.now()) {
        const auto [host, frame] = under_way_.extract(under_way_.begin()).mapped();
        inject(host, frame);
      }
    }
  }

  void configure_iwarp() {
    // With no RNR NAK, a Send must not overtake the lost doorbell of its receive.
    params->nic.doorbell.queue = 4096;
    params->cm.response_timeout = 1ms;
    IwarpParams& mpa = params->nic.iwarp;
    mpa.mpa_revision = pick({1U, 2U, 2U});
    mpa.crc = one_in(2);
    mpa.markers = one_in(2);
    mpa.peer_to_peer = !one_in(4);
    mpa.rtr = static_cast<IwarpParams::Rtr>(random_.below(4));
    nic::TcpOffload::Params& tcp = params->nic.tcp_offload;
    tcp.receive_window = pick<u32>({1_KiB, 9000, 200_KiB});
    tcp.out_of_order_buffers = pick({1U, 1024U});
    tcp.timestamps = one_in(2);
    tcp.ack_delay = pick<Time>({0us, 20us});
    tcp.initial_sequence = static_cast<u32>(~random_.below(20'000));
  }

  /// A frame that is made late arrives in the place of the next such one.
  int strike(wire::Frame& frame, wire::Frame& late) {
    switch (faults_.below(4)) {
      case 0: return 0;
      case 1: return 2;
      case 2: frame.bytes()[frame.size() - 5] ^= 1; return 1;
      default: std::swap(frame, late); return frame ? 1 : 0;
    }
  }

  void connect_qps(Player& a, Player& b, std::deque<CmLink>& links) {
    if (one_in(3)) b.srq.emplace(b.domain, 200);
    for (u64 i = 1 + random_.below(kMaxQps); i > 0; --i) {
      const auto reads = pick<u8>({1, 3, 32});
      const verbs::ConnectOptions options{.mtu = pick<u16>({256, 1024, 4096}),
                                          .ack_timeout_ms = 1,
                                          .outbound_reads = reads,
                                          .inbound_reads = reads,
                                          .use_credits = one_in(2)};
      for (Player* player : {&a, &b}) {
        player->add_qp({.send_depth = 100,
                        .receive_depth = 50,
                        .first_psn = static_cast<u32>(0xffffff - random_.below(40)),
                        .srq = player->srq ? &*player->srq : nullptr,
                        .privileged = true,
                        .push = one_in(3)});
        player->fast_regions.emplace_back(player->domain);
      }
      if (is_iwarp()) {
        links.emplace_back(*hosts[0], a.qps.back(), *hosts[1], b.qps.back(), options);
        // Without peer-to-peer mode, b may send only after this.
        a.qps.back().post_send({.opcode = Opcode::kWrite, .signalled = false});
      } else {
        a.qps.back().connect(b.qps.back().endpoint(), options);
        b.qps.back().connect(a.qps.back().endpoint(), options);
      }
    }
  }

  u32 random_length() { return static_cast<u32>(random_.below(pick<u64>({2, 300, kLongest}))); }

  /// Up to four SGEs with `length` bytes in all, one after another with gaps, from `offset` on.
  std::vector<hsi::Sge> cut(const verbs::MemoryKey& key, u64& offset, u32 length) {
    std::vector<hsi::Sge> sges;
    for (u64 left = 1 + random_.below(hsi::kMaxSges); left > 0; --left) {
      const auto part = static_cast<u32>(left == 1 ? length : random_.below(length + 1));
      offset += random_.below(9);
      sges.push_back(key.slice(offset, part));
      offset += part;
      length -= part;
    }
    return sges;
  }

  void play_round(Player& a, Player& b) {
    std::set<std::pair<Player*, u64>> lent;
    for (u64 id = 0, ids = 1 + random_.below(20); id < ids; ++id) {
      Player& self = one_in(2) ? a : b;
      const u64 qp = random_.below(self.qps.size());
      // A key's page list must last until the round is over, so each is registered once in it.
      const bool by_fast_region = one_in(4) && lent.emplace(&self, qp).second;
      post(self, &self == &a ? b : a, qp, id, by_fast_region);
    }
    const verbs::WaitMode mode = pick({verbs::WaitMode::kPoll, verbs::WaitMode::kInterrupt});
    for (Player* player : {&a, &b}) {
      if (one_in(8)) player->cq.resize(pick({200U, 1000U}));
      await_all(*player, mode);
    }
    for (Player* player : {&a, &b}) {
      const std::vector<u8> memory = player->bytes(0, player->model.size());
      EXPECT_TRUE(memory == player->model)
          << "the first wrong byte is at "
          << std::ranges::mismatch(memory, player->model).in1 - memory.begin();
      player->space = kSpaceStart;
      player->has_read.clear();
    }
  }

  void post(Player& self, Player& peer, u64 qp, u64 id, bool by_fast_region) {
    verbs::QueuePair& queue = self.qps[qp];
    const u32 number = queue.endpoint().qp_number;
    verbs::FastRegion& fast = self.fast_regions[qp];
    if (by_fast_region) queue.post(id, fast.registration(*self.memory), false);
    const verbs::MemoryKey& key =
        by_fast_region ? static_cast<verbs::MemoryKey&>(fast) : self.region;

    verbs::SendWork work{.id = id, .opcode = draw_opcode()};
    const bool is_word = work.opcode >= Opcode::kFetchAdd && work.opcode != Opcode::kFlush;
    const u32 length = is_word ? 8 : random_length();
    const u64 target = kConstantBytes + qp * kAreaBytes +
                       (is_word ? 8 * random_.below(4) : random_.below(kAreaBytes - length));
    work.remote = peer.at(target, length);
    // A READ may be carried out again later, so nothing may change the area before it has
    // completed.
    work.fenced = work.opcode != Opcode::kRead && std::exchange(self.has_read[number], false);

    std::vector<hsi::Sge> sges;
    std::vector<u8> data;
    if (work.opcode == Opcode::kRead || work.opcode == Opcode::kFetchAdd ||
        work.opcode == Opcode::kCompareSwap) {
      sges = is_word ? std::vector{key.slice(std::exchange(self.space, self.space + 8), 8)}
                     : cut(key, self.space, length);
      model_fetch(self, peer, work, sges, target);
      self.has_read[number] = self.has_read[number] || !is_word;
    } else if (work.opcode != Opcode::kFlush) {
      u64 source = random_.below(kConstantBytes - kLongest - 64);
      sges = cut(key, source, length);
      for (const hsi::Sge& sge : sges) {
        const std::vector<u8> part = self.bytes(sge.address - self.at(0).address, sge.length);
        data.insert(data.end(), part.begin(), part.end());
      }
      draw_extras(work, data, is_word);
      model_delivery(peer, qp, work, data, target);
    }
    work.local = sges;
    work.signalled = !by_fast_region;
    queue.post_send(work);
    if (by_fast_region) queue.post(id, fast.invalidation());
    self.sends_due[number].push_back(id);
    ++self.completions_due;
  }

  Opcode draw_opcode() { return static_cast<Opcode>(random_.below(is_iwarp() ? 3 : 7)); }

  void draw_extras(verbs::SendWork& work, ByteView data, bool is_word) {
    const u32 most_inline = is_iwarp() ? hsi::kMaxIwarpInlineBytes : hsi::kMaxInlineBytes;
    if (data.size() <= most_inline && one_in(2)) work.inline_data = data;
    if (!is_iwarp() && !is_word && one_in(3)) work.immediate = static_cast<u32>(random_.next());
  }

  void model_fetch(Player& self, Player& peer, verbs::SendWork& work,
                   std::span<const hsi::Sge> sges, u64 target) {
    const ByteView found = ByteView(peer.model).subspan(target, work.remote.length);
    self.expect(sges, found);
    if (work.opcode == Opcode::kRead) return;
    const u64 original = decode_whole<hsi::Word>(found).value;
    work.atomic = {one_in(2) ? original : random_.next(), random_.next()};
    const u64 swapped = original == work.atomic.compare ? work.atomic.swap_or_add : original;
    peer.expect(target, encode(hsi::Word{work.opcode == Opcode::kFetchAdd
                                             ? original + work.atomic.swap_or_add
                                             : swapped}));
  }

  void model_delivery(Player& peer, u64 qp, const verbs::SendWork& work,
                      const std::vector<u8>& data, u64 target) {
    const bool is_send = work.opcode == Opcode::kSend;
    if (!is_send) peer.expect(target, data);
    if (!is_send && !work.immediate) return;
    // With an SRQ, any message may come to any receive.
    const std::vector<hsi::Sge>& sges = peer.receives.emplace_back(
        cut(peer.region, peer.space,
            peer.srq ? kLongest : work.remote.length + static_cast<u32>(random_.below(3))));
    if (peer.srq) {
      peer.srq->post_receive(peer.receives.size() - 1, sges);
    } else {
      peer.qps[qp].post_receive(peer.receives.size() - 1, sges);
    }
    // Without an RNR NAK, the doorbell must have arrived. A ramrod cannot overtake it.
    ecore_rdma_stats_out_params unused{};
    if (is_iwarp()) ecore_rdma_query_stats(peer.user.device().hwfn(), 0, &unused);
    peer.messages_due[peer.qps[qp].endpoint().qp_number].push_back(
        {is_send ? data : std::vector<u8>(), work.remote.length, work.immediate});
    ++peer.completions_due;
  }

  void await_all(Player& player, verbs::WaitMode mode) {
    while (player.completions_due != 0) {
      const auto batch = player.cq.wait(mode, cpu.now() + 1s);
      ASSERT_FALSE(batch.empty()) << player.completions_due << " completions never came";
      for (const verbs::Completion& done : batch) ASSERT_NO_FATAL_FAILURE(take(player, done));
    }
  }

  static void take(Player& player, const verbs::Completion& done) {
    ASSERT_EQ(done.status, "ok") << "request " << done.id;
    --player.completions_due;
    if (!done.is_receive) {
      std::deque<u64>& due = player.sends_due[done.qp_number];
      ASSERT_TRUE(!due.empty() && due.front() == done.id);
      return due.pop_front();
    }
    std::deque<Message>& due = player.messages_due[done.qp_number];
    ASSERT_FALSE(due.empty());
    EXPECT_EQ(std::pair(done.length, done.immediate),
              std::pair(due.front().length, due.front().immediate));
    player.expect(player.receives[done.id], due.front().bytes);
    due.pop_front();
  }

  Random random_;
  Random faults_;
  std::multimap<Time, std::pair<u8, wire::Frame>> under_way_;  ///< With the host that it is for.
  platform::WaitQueue courier_;
};

/// SystemC elaborates once, and each seed has a NIC of its own shape, so each runs in a process of
/// its own.
bool passes(u64 seed, Protocol protocol, nic::Recovery recovery) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    RandomTraffic(seed, protocol, recovery).TestBody();
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

bool is_slow() { return std::getenv("QEDSIM_SLOW") != nullptr; }

void try_seeds(Protocol protocol, u64 default_last,
               nic::Recovery recovery = nic::Recovery::kGoBackN) {
  const auto [first, last] = chosen_seeds(default_last);
  for (u64 seed = first; seed <= last; ++seed) {
    // Stopping at the first keeps later processes from inheriting the failure.
    ASSERT_TRUE(passes(seed, protocol, recovery))
        << fmt::format("to repeat it: QEDSIM_SEEDS={0}..{0} ./dev test -R RandomSeeds", seed);
  }
}

TEST(RandomSeeds, AgreeWithTheModelOfMemory) {
  try_seeds(Protocol::kRoceV2, is_slow() ? 10'000 : 150);
}
TEST(RandomSeeds, AgreeWithTheModelOfMemoryWithSelectiveRepeat) {
  try_seeds(Protocol::kRoceV2, is_slow() ? 10'000 : 150, nic::Recovery::kSelective);
}
TEST(RandomSeeds, AgreeWithTheModelOfMemoryOnIwarp) {
  try_seeds(Protocol::kIwarp, is_slow() ? 3000 : 100);
}

}  // namespace
}  // namespace qedsim::sim
