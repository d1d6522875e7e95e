// The two LLC state machines of a link group, with LinkOperations that use no device.
#pragma once

#include <stdexcept>

#include "sim/drivers/smc/link_control.h"

namespace qedsim::smc {

/// It throws if it is asked to use a link that is not open, or to send on one that is unconnected.
class LlcEnd final : private LinkOperations {
 public:
  static constexpr Time kTestAfter = 30s;

  struct Sent {
    LinkId link;
    LinkEnd from;
    LinkEnd to;
    wire::smc::Llc message;
  };

  LlcEnd(Role role, u32 nics, const Time& clock)
      : tables(role, *this, counters), ports_(nics, true), clock_(clock) {}

  [[nodiscard]] std::size_t nics() const { return ports_.size(); }
  void set_port(u32 nic, bool is_up) {
    if (std::exchange(ports_.at(nic), is_up) != u8{is_up}) control.on_port(nic, is_up);
    control.advance();
  }

  RmbId add_rmb() {
    const RmbId rmb{rmbs_made_++};
    tables.add_rmb(rmb);
    return rmb;
  }
  RmbId confirm_new_rmb() {
    const RmbId rmb = add_rmb();
    control.keys().confirm(rmb);
    control.advance();
    return rmb;
  }
  void release(RmbId rmb) {
    control.keys().release(rmb);
    control.advance();
  }

  /// Hands it a message, as if that had come on the link with this number.
  void hear(u8 number, const wire::smc::Llc& message) {
    control.receive(tables.numbered(number).value(), message);
    control.advance();
  }

  [[nodiscard]] std::optional<LinkId> link_between(const LinkEnd& own, const LinkEnd& peer) const {
    for (const auto& [id, link] : tables.links()) {
      if (link.local.is_same_qp(own) && link.peer.is_same_qp(peer)) return id;
    }
    return std::nullopt;
  }

  std::deque<Sent> outbox;
  Counters counters{nullptr};
  GroupTables tables;
  LinkControl control{tables, kTestAfter};

 private:
  [[nodiscard]] Time now() const override { return clock_; }
  [[nodiscard]] std::vector<u32> usable_nics() const override {
    std::vector<u32> nics;
    for (u32 nic = 0; nic < ports_.size(); ++nic) {
      if (ports_[nic] != 0) nics.push_back(nic);
    }
    return nics;
  }
  [[nodiscard]] LinkEnd port_of(u32 nic) const override {
    const auto port = static_cast<u8>(nic);
    const auto host = static_cast<u8>(tables.role);
    return {{2, 0, 0, 0, port, host}, wire::gid_of({10, 0, port, host})};
  }

  std::optional<LinkEnd> open_link(LinkId link, u32 nic) override {
    LinkEnd end = port_of(nic);
    end.qp_number = 100 + static_cast<u32>(link);
    end.mtu = 1024;
    qps_[link] = {end};
    return end;
  }
  bool connect_link(LinkId link, const LinkEnd& peer) override {
    qps_.at(link).peer = peer;
    return true;
  }
  std::optional<RemoteKey> register_rmb(RmbId rmb, LinkId link) override {
    return RemoteKey{qps_.at(link).own.qp_number << 16 | static_cast<u32>(rmb),
                     u64{static_cast<u32>(rmb)} << 20};
  }
  void send(LinkId link, const wire::smc::Llc& message) override {
    outbox.push_back({link, qps_.at(link).own, qps_.at(link).peer.value(), message});
  }
  [[nodiscard]] bool is_drained(LinkId link) const override {
    if (!qps_.contains(link)) throw std::logic_error("that link is not open");
    return std::ranges::count(outbox, link, &Sent::link) == 0;
  }
  void close_link(LinkId link) override {
    if (qps_.erase(link) == 0) throw std::logic_error("that link is not open");
    std::erase_if(outbox, [&](const Sent& sent) { return sent.link == link; });
  }
  void free_rmb(RmbId /*rmb*/) override {}

  struct Qp {
    LinkEnd own;
    std::optional<LinkEnd> peer;
  };

  std::vector<u8> ports_;  ///< Whether each is up.
  const Time& clock_;
  std::map<LinkId, Qp> qps_;
  u32 rmbs_made_ = 0;
};

/// It starts where CLC leaves first contact. Messages take no time, and move only when it is told.
class LlcPair {
 public:
  LlcPair(u32 server_nics, u32 client_nics)
      : server(Role::kServer, server_nics, now), client(Role::kClient, client_nics, now) {
    const LinkId first{};
    for (LlcEnd* end : {&client, &server}) end->tables.open_link(1, 0);
    for (LlcEnd* end : {&client, &server}) {
      GroupTables::Rmb& rmb = end->tables.rmb(end->add_rmb());
      rmb.is_announced = true;
      other(*end).tables.learn_peer_rmb(first, rmb.keys.at(first));
      end->tables.connect_link(first, other(*end).tables.link(first).local);
      end->control.begin(first);
    }
  }

  LlcEnd& other(const LlcEnd& end) { return &end == &server ? client : server; }

  /// Carries the oldest message of `from`, and names it: `s.add_link?` is the server's request, and
  /// `c.add_link!` the client's response. One that finds no QP fails its link, as retries would.
  std::string carry(LlcEnd& from) {
    const LlcEnd::Sent sent = from.outbox.front();
    from.outbox.pop_front();
    LlcEnd& to = other(from);
    const std::optional<LinkId> link = to.link_between(sent.to, sent.from);
    link ? to.control.receive(*link, sent.message) : from.control.lose(sent.link);
    to.control.advance();
    from.control.advance();
    return fmt::format("{}.{}{}", &from == &server ? 's' : 'c',
                       name_of(type_of(sent.message)).substr(std::size("llc")),
                       is_reply(sent.message) ? '!' : '?');
  }

  /// Carries `count` messages or all, the server's first.
  std::string talk(u32 count = 10'000) {
    std::string names;
    for (; count != 0 && !(server.outbox.empty() && client.outbox.empty()); --count) {
      names += (names.empty() ? "" : " ") + carry(server.outbox.empty() ? client : server);
    }
    return names;
  }

  /// Lets time pass, in which nothing is carried.
  void wait(Time duration) {
    for (const Time end = now + duration; now < end;) {
      const Time next = std::min({end, server.control.deadline(), client.control.deadline()});
      if (next <= now) throw std::logic_error("a deadline stays, and its thread would spin");
      now = next;
      server.control.advance();
      client.control.advance();
    }
  }

  Time now{};
  LlcEnd server;
  LlcEnd client;
};

}  // namespace qedsim::smc
