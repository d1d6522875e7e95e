// Cases that each run on two fresh hosts. RoCE's run once more all together, to see what they have
// reached. Those in testbench/queues are linked into the tests of both transports.
#pragma once

#include <cstring>
#include <set>

#include "sim/drivers/verbs/datagram_qp.h"
#include "testbench/driver/rig.h"
#include "testbench/iwarp/peers.h"

namespace qedsim::sim {

/// Calls a function of the ecore API, and notes that.
#define ECORE(function, ...) (Lab::reached().insert(#function), function(__VA_ARGS__))

struct Packet {
  wire::TransportHeaders headers;
  std::vector<u8> payload;
  std::vector<u8> pad;

  static std::optional<Packet> of(ByteView frame) {
    const auto link = wire::parse_link_layer(frame);
    const auto network = link ? wire::parse_network_layer(*link) : std::nullopt;
    const auto roce =
        network && wire::is_roce(*link, *network) ? wire::parse_roce(*network) : std::nullopt;
    if (!roce) return std::nullopt;
    return Packet{roce->headers,
                  {roce->payload.begin(), roce->payload.end()},
                  {roce->payload.end(), roce->payload.end() + roce->headers.bth.pad}};
  }

  /// `OPERATION@PSN`, and for a NAK its kind and code.
  [[nodiscard]] std::string brief() const {
    const bool is_nak = headers.traits().has_aeth() && headers.aeth.kind != wire::AckKind::kAck;
    return fmt::format("{}@{}",
                       is_nak ? fmt::format("{}{}", name_of(headers.aeth.kind), headers.aeth.code)
                              : std::string(name_of(headers.bth.operation)),
                       headers.bth.psn);
  }
};

class Lab : public Rig {
 public:
  /// API functions, `send STATUS`, `receive STATUS` and `event NAME`.
  static std::set<std::string>& reached() {
    static std::set<std::string> names;
    return names;
  }

  /// A user of one host, with a region of 256 KiB that is open to everything.
  struct Party {
    explicit Party(Host& machine, u32 cq_entries = 127)
        : host(machine),
          user(host.device()),
          domain(user),
          memory(host.memory().allocate(256_KiB, 12, "test")),
          region(
              domain, *memory,
              {.remote_read = true, .remote_write = true, .remote_atomic = true, .bindable = true}),
          cq(user, cq_entries) {
      Random random(domain.id(), host.label());
      std::vector<u64> words(16_KiB / sizeof(u64));
      for (u64& word : words) word = random.next();
      std::memcpy(region.bytes().data(), words.data(), 16_KiB);
    }

    Party(const Party&) = delete;
    Party& operator=(const Party&) = delete;
    ~Party() { drop_qps(); }

    void drop_qps() {
      for (const auto& link : std::exchange(links, {})) link->reset();
      qps.clear();
    }
    verbs::QueuePair& add_qp(const verbs::QpOptions& options = {}) {
      return qps.emplace_back(domain, cq, cq, options);
    }
    verbs::QueuePair& qp() { return qps.front(); }
    [[nodiscard]] hsi::Sge at(u64 offset, u32 length = 0) const {
      return region.slice(offset, length);
    }
    [[nodiscard]] std::vector<u8> bytes(u64 offset, u64 length) const {
      const ByteView part = region.bytes().subspan(offset, length);
      return {part.data(), part.data() + part.size()};
    }
    [[nodiscard]] u64 word(u64 offset) const {
      return decode_whole<hsi::Word>(region.bytes().subspan(offset)).value;
    }
    void set_word(u64 offset, u64 value) const {
      encode_into(region.bytes().subspan(offset), hsi::Word{value});
    }

    void post(u64 id, verbs::Opcode opcode, hsi::Sge local, hsi::Sge remote = {},
              verbs::SendWork work = {}) {
      work.id = id;
      work.opcode = opcode;
      work.local = {&local, 1};
      work.remote = remote;
      qp().post_send(work);
    }
    void receive(u64 id, hsi::Sge sge) { qp().post_receive(id, {&sge, 1}); }

    /// The next `count` completions, as `ID:STATUS` with spaces between.
    std::string await(std::size_t count) {
      std::string text;
      for (std::size_t seen = 0; seen < count;) {
        const auto batch = cq.wait(verbs::WaitMode::kPoll, cq.device().cpu().now() + 2s);
        if (batch.empty()) break;
        for (const verbs::Completion& completion : batch) {
          text += fmt::format("{}{}:{}", seen++ == 0 ? "" : " ", completion.id, completion.status);
          reached().insert(
              fmt::format("{} {}", completion.is_receive ? "receive" : "send", completion.status));
          last = completion;
        }
      }
      return text;
    }

    Host& host;
    verbs::UserContext user;
    verbs::ProtectionDomain domain;
    std::unique_ptr<platform::DmaMemory> memory;
    verbs::MemoryRegion region;
    verbs::CompletionQueue cq;
    std::optional<verbs::SharedReceiveQueue> srq;
    std::deque<verbs::QueuePair> qps;
    /// On iWARP. Both ends hold each, since it must go before either of its QPs.
    std::vector<std::shared_ptr<std::optional<CmLink>>> links;
    verbs::Completion last{};
  };

  using Case = void (*)(Lab& lab, Party& a, Party& b);
  static std::map<std::string, Case>& cases() {
    static std::map<std::string, Case> all;
    return all;
  }

  static std::vector<std::string> case_names() {
    std::vector<std::string> names;
    for (const auto& [name, body] : cases()) names.push_back(name);
    return names;
  }

  /// Gives each party a new QP, and connects the two.
  static void connect(Party& a, Party& b, const verbs::ConnectOptions& options = {},
                      const verbs::QpOptions& qp = {}) {
    verbs::QueuePair& one = a.add_qp(qp);
    join_qps(a, one, b, b.add_qp(qp), options);
  }
  /// Two QPs of a, to two of b that share a new SRQ.
  static void connect_to_srq(Party& a, Party& b, u32 depth) {
    b.srq.emplace(b.domain, depth);
    for (int i = 0; i < 2; ++i) {
      verbs::QueuePair& one = a.add_qp();
      join_qps(a, one, b, b.add_qp({.srq = &*b.srq}), {});
    }
  }
  /// Replaces their QPs, as after an error.
  static void reconnect(Party& a, Party& b, const verbs::ConnectOptions& options = {},
                        const verbs::QpOptions& qp = {}) {
    for (Party* party : {&a, &b}) party->drop_qps();
    connect(a, b, options, qp);
  }

  /// Their names, once things have settled.
  std::string events(const std::vector<hsi::AsyncEvent>& list) {
    settle();
    std::string text;
    for (const hsi::AsyncEvent event : list) {
      text += fmt::format("{}{}", text.empty() ? "" : " ", name_of(event));
      reached().insert(fmt::format("event {}", name_of(event)));
    }
    return text;
  }

  [[nodiscard]] bool is_iwarp() const { return params->nic.is_iwarp(); }
  u64 pushed_wqes(u8 host) {
    return count(host, is_iwarp() ? "nic0.rdmap.pushed_wqes" : "nic0.requester.pushed_wqes");
  }

  void settle() { cpu.spend(30us); }

  /// What a host has sent since this was last asked, once things have settled.
  std::vector<Packet> packets_of(u8 host) {
    settle();
    return std::exchange(sent_[host], {});
  }
  std::string sent_by(u8 host) {
    std::string text;
    for (const Packet& packet : packets_of(host))
      text += (text.empty() ? "" : " ") + packet.brief();
    return text;
  }

  /// Hands b's first QP a request, as if a had sent it.
  void forge_request(Party& b, wire::Operation operation, u32 psn, u32 payload_bytes = 0,
                     wire::TransportHeaders headers = {}) {
    headers.bth.operation = operation;
    headers.bth.destination_qp = b.qp().endpoint().qp_number;
    headers.bth.ack_request = headers.traits().last;
    headers.bth.psn = psn;
    inject(1, forge(1, headers, payload_bytes));
  }

  /// Loses each of these packets of a host once, in this order.
  void lose(u8 host, std::deque<std::string> briefs) { to_lose_[host] = std::move(briefs); }

  void run(const std::function<void()>& body) {
    for (u8 host = 0; host < 2; ++host) {
      cables[host].tamper = [this, host](wire::Frame& frame) {
        const auto packet = Packet::of(frame.bytes());
        if (packet && is_recording) sent_[host].push_back(*packet);
        if (!packet || to_lose_[host].empty() || to_lose_[host].front() != packet->brief())
          return 1;
        to_lose_[host].pop_front();
        return 0;
      };
    }
    on_hosts(body);
  }

  void run_case(Case body) {
    Party a(*hosts[0]);
    Party b(*hosts[1]);
    sent_ = {};
    is_recording = true;
    body(*this, a, b);
    EXPECT_TRUE(to_lose_[0].empty() && to_lose_[1].empty())
        << "a packet that was to be lost never came";
  }

  using Rig::address_of;
  using Rig::cables;
  using Rig::count;
  using Rig::cpu;
  using Rig::forge;
  using Rig::hosts;
  using Rig::inject;
  bool is_recording = true;

 private:
  static void join_qps(Party& a, verbs::QueuePair& one, Party& b, verbs::QueuePair& other,
                       const verbs::ConnectOptions& options) {
    if (a.host.spec().address.is_iwarp) {
      a.links.push_back(std::make_shared<std::optional<CmLink>>(std::in_place, a.host, one, b.host,
                                                                other, options));
      b.links.push_back(a.links.back());
    } else {
      one.connect(other.endpoint(), options);
      other.connect(one.endpoint(), options);
    }
  }

  std::array<std::vector<Packet>, 2> sent_;
  std::array<std::deque<std::string>, 2> to_lose_;
};

using Party = Lab::Party;
using verbs::Opcode;
using wire::Operation;

#define LAB_CASE(name)                                              \
  void name(Lab& lab, Party& a, Party& b);                          \
  const bool has_##name = Lab::cases().emplace(#name, name).second; \
  void name([[maybe_unused]] Lab& lab, [[maybe_unused]] Party& a, [[maybe_unused]] Party& b)

inline wire::Reth reth_of(hsi::Sge range) { return {range.address, range.key, range.length}; }

}  // namespace qedsim::sim
