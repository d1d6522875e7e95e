// Two hosts on a cable that a test can tamper with, and a connection between them.
#pragma once

#include <gmock/gmock.h>

#include "hal/wire/roce/icrc.h"
#include "sim/drivers/verbs/memory_region.h"
#include "sim/drivers/verbs/queue_pair.h"
#include "sim/host/cpu.h"
#include "sim/host/host.h"
#include "testbench/counters.h"

namespace qedsim::sim {

class TestCable final : public platform::Cable {
 public:
  [[nodiscard]] BitRate rate() const override { return 100_gbps; }
  [[nodiscard]] Time delay() const override { return 1us; }
  void carry(wire::Frame frame, Time sent) override {
    for (int copies = tamper ? tamper(frame) : 1; copies > 0; --copies)
      far_end->receive(frame, sent + delay());
  }

  platform::EthernetPort* far_end = nullptr;
  /// May change the frame. Returns how many copies of it arrive.
  std::function<int(wire::Frame&)> tamper;
};

/// What one end of a connection needs, with a region of 1 MiB that is open to the peer.
struct End {
  End(Host& host, const verbs::QpOptions& options, u32 cq_entries)
      : user(host.device()),
        domain(user),
        memory(host.memory().allocate(1_MiB, 12, "test")),
        region(domain, *memory, {.remote_read = true, .remote_write = true}),
        cq(user, cq_entries),
        qp(domain, cq, cq, options) {}

  void fill(u64 seed) const {
    Random random(seed, "fill");
    for (u8& byte : region.bytes().first(64_KiB)) byte = static_cast<u8>(random.next());
  }
  [[nodiscard]] std::vector<u8> bytes(u64 offset, u32 length) const {
    const ByteView part = region.bytes().subspan(offset, length);
    return {part.begin(), part.end()};
  }

  void post(u64 id, verbs::Opcode opcode, hsi::Sge local, hsi::Sge remote = {},
            bool signalled = true) {
    qp.post_send({.id = id,
                  .opcode = opcode,
                  .local = {&local, 1},
                  .remote = remote,
                  .signalled = signalled});
  }
  void receive(u64 id, hsi::Sge sge) { qp.post_receive(id, {&sge, 1}); }

  /// The next `count` completions, as `ID:STATUS` with spaces between.
  std::string await(std::size_t count) {
    std::string text;
    for (std::size_t seen = 0; seen < count;) {
      const auto batch = cq.wait();
      if (batch.empty()) break;
      for (const verbs::Completion& completion : batch) {
        text += fmt::format("{}{}:{}", seen++ == 0 ? "" : " ", completion.id, completion.status);
        last = completion;
      }
    }
    return text;
  }

  verbs::UserContext user;
  verbs::ProtectionDomain domain;
  std::unique_ptr<platform::DmaMemory> memory;
  verbs::MemoryRegion region;
  verbs::CompletionQueue cq;
  verbs::QueuePair qp;
  verbs::Completion last{};
};

class Rig : public testing::Test {
 protected:
  /// Builds the hosts from `params`, and runs `body` as a thread of theirs.
  void on_hosts(const std::function<void()>& body) {
    for (u8 i = 0; i < 2; ++i) {
      HostSpec spec{i == 0 ? "a" : "b", "", address_of(i), params};
      spec.address.is_iwarp = params->nic.is_iwarp();
      spec.cluster_extensions = std::make_shared<std::map<wire::Gid, wire::Extensions>>(
          std::map<wire::Gid, wire::Extensions>{{address_of(1 - i).gid, params->nic.extensions()}});
      hosts[i].emplace(spec.name.c_str(), spec, cpu, 4200, KernelOptions{});
      hosts[i]->nic().plug(cables[i]);
      cables[1 - i].far_end = &hosts[i]->nic();
    }
    bool finished = false;
    cpu.spawn([&] {
      body();
      finished = true;
      sc_core::sc_pause();
    });
    sc_core::sc_start(to_systemc(60s));
    EXPECT_TRUE(finished) << "the test's thread is stuck";
    cpu.halt_threads();
    cpu.rethrow_failure();
  }

  void on_connection(const std::function<void(End& a, End& b)>& body) {
    on_hosts([&] {
      End a(*hosts[0], qp_options, cq_entries);
      End b(*hosts[1], qp_options, cq_entries);
      a.qp.connect(b.qp.endpoint(), connect_options);
      b.qp.connect(a.qp.endpoint(), connect_options);
      a.fill(1);
      b.fill(2);
      body(a, b);
    });
  }

  static verbs::PortAddress address_of(u8 host) {
    const auto number = static_cast<u8>(host + 1);
    return {wire::RoceMode::kV2Ipv4, {2, 0, 0, 0, 0, number}, wire::gid_of({10, 0, 0, number})};
  }

  /// A packet that looks as if the other host had sent it to `host`, with a payload of zeros.
  static wire::Frame forge(u8 host, const wire::TransportHeaders& headers, u32 payload_bytes = 0) {
    const verbs::PortAddress from = address_of(1 - host);
    const verbs::PortAddress to = address_of(host);
    auto [frame, offset] =
        wire::build_roce({to.mode, from.mac, to.mac, 0, from.gid, to.gid}, headers, payload_bytes);
    std::ranges::fill(frame.bytes().subspan(offset), 0);
    wire::seal_icrc(frame.bytes());
    return frame;
  }
  void inject(u8 host, wire::Frame frame) {
    hosts[host]->nic().receive(std::move(frame), cpu.now() + 1us);
  }

  u64 count(u8 host, std::string_view path) { return counter(*hosts[host], path); }

  std::shared_ptr<HostParams> params = std::make_shared<HostParams>();
  verbs::QpOptions qp_options;
  verbs::ConnectOptions connect_options;
  u32 cq_entries = 127;

  Cpu cpu{"cpu"};
  std::array<TestCable, 2> cables;  ///< From each host.
  std::array<std::optional<Host>, 2> hosts;
};

/// How many random cases a test tries.
inline int random_cases(int quick) {
  return std::getenv("QEDSIM_SLOW") != nullptr ? 30 * quick : quick;
}

}  // namespace qedsim::sim
