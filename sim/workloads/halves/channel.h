#pragma once

#include <queue>

#include "model/kernel/agenda.h"
#include "sim/ranks/border.h"
#include "sim/workloads/halves/messages.h"

namespace qedsim::sim {

/// The out-of-band channel: the only path between the workloads of two hosts, other than the
/// fabric. It loses nothing, keeps the order, and costs the hosts no CPU time.
///
/// A message takes `delay` to reach another host, and no time between halves on one NIC. Since
/// `delay` is at most that of any cable, a message arrives before anything that its sender puts on
/// the wire afterwards. Messages that arrive at one instant are in the order of their senders'
/// mailboxes, which does not depend on how the hosts are spread over ranks.
class Channel final : private Alarm {
 public:
  /// Mailboxes are numbered in the order of their creation, and every rank creates all of them.
  using Mailbox = u32;
  /// The host of a mailbox for broadcasts. These take `delay` to every host, also to the sender's.
  static constexpr u32 kAllHosts = ~u32{0};

  Channel(platform::Cpu& cpu, Border& border, Time delay);

  [[nodiscard]] platform::Cpu& cpu() const { return cpu_; }

  Mailbox add_mailbox(u32 host);

  /// `handler` gets the mailbox's messages of one kind. It is called as from an interrupt, so it
  /// must neither block nor touch a NIC.
  template <class Kind, class Handler>
  void on(Mailbox mailbox, Handler handler) {
    constexpr std::size_t kIndex = Message(Kind{}).index();
    auto& handlers = mailboxes_[mailbox].handlers;
    handlers.resize(std::max(handlers.size(), kIndex + 1));
    handlers[kIndex] = [handler](const Message& message) { handler(std::get<Kind>(message)); };
  }

  void send(Mailbox from, Mailbox to, const Message& message);

  /// Collective. Delivers what is still on its way when a run is cut short, so that every message
  /// which has completed is also checked.
  void flush();

 private:
  struct Recipient {
    u32 host;
    std::vector<std::function<void(const Message&)>> handlers;  ///< By the kind of message.
  };

  struct InFlight {
    static constexpr Topic kTopic = Topic::kOutOfBand;

    bool operator>(const InFlight& other) const {
      return std::tie(due, from, number) > std::tie(other.due, other.from, other.number);
    }

    Time due;
    Mailbox from;
    Mailbox to;
    u64 number;  ///< Among the messages that the sender's rank has sent.
    Message message;
  };

  void enqueue(const InFlight& next);
  Time ring(Time now) override;
  void deliver_until(Time time);
  void deliver(Mailbox to, const Message& message);

  platform::Cpu& cpu_;
  Border& border_;
  Time delay_;
  std::vector<Recipient> mailboxes_;
  u64 sent_ = 0;
  bool is_delivering_ = false;
  std::priority_queue<InFlight, std::vector<InFlight>, std::greater<>> in_flight_;
};

/// A barrier across hosts. Each arrival is broadcast, so the barrier opens on all hosts at the same
/// instant, one channel delay after the last arrival. It can be used again for a further round.
class Barrier {
 public:
  Barrier(Channel& channel, u64 parties);
  Barrier(const Barrier&) = delete;
  Barrier& operator=(const Barrier&) = delete;

  /// Does not block. `ok` is false if the party has failed.
  void arrive(bool ok = true) { channel_.send(mailbox_, mailbox_, BarrierReached{ok}); }

  [[nodiscard]] bool is_open(u64 round = 0) const { return arrivals_ >= (round + 1) * parties_; }
  /// Blocks until the round is complete. Anybody may wait, not only the parties. Returns false if a
  /// party had failed by that round, or if the run has halted.
  bool wait(u64 round = 0);

 private:
  Channel& channel_;
  Channel::Mailbox mailbox_;
  u64 parties_;
  u64 arrivals_ = 0;
  u64 first_failed_round_ = ~u64{0};
  platform::WaitQueue opened_;
};

}  // namespace qedsim::sim
