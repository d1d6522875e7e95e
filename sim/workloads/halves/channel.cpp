#include "sim/workloads/halves/channel.h"

namespace qedsim::sim {

Channel::Channel(platform::Cpu& cpu, Border& border, Time delay)
    : cpu_(cpu), border_(border), delay_(delay) {
  border.on<InFlight>([this](const InFlight& next, ByteView /*payload*/) { enqueue(next); });
}

Channel::Mailbox Channel::add_mailbox(u32 host) {
  mailboxes_.push_back({host});
  return static_cast<Mailbox>(mailboxes_.size() - 1);
}

void Channel::send(Mailbox from, Mailbox to, const Message& message) {
  if (cpu_.halted()) return;
  const u32 host = mailboxes_[to].host;
  if (host != kAllHosts && host == mailboxes_[from].host) return deliver(to, message);

  const InFlight next{cpu_.now() + delay_, from, to, sent_++, message};
  host == kAllHosts ? border_.broadcast(next) : border_.send(host, next);
}

void Channel::enqueue(const InFlight& next) {
  // A reply must not set the alarm while it rings.
  if (!is_delivering_ && (in_flight_.empty() || next.due < in_flight_.top().due)) ring_at(next.due);
  in_flight_.push(next);
}

void Channel::flush() {
  // A handler may reply.
  while (border_.exchange(in_flight_.empty() ? kForever : in_flight_.top().due) != kForever) {
    deliver_until(kForever);
  }
}

Time Channel::ring(Time now) {
  if (cpu_.halted()) return kForever;
  try {
    deliver_until(now);
  } catch (const std::exception&) {
    // SystemC would keep only the exception's text. A thread keeps its type too, and ends the run.
    cpu_.spawn([error = std::current_exception()] { std::rethrow_exception(error); });
    return kForever;
  }
  return in_flight_.empty() ? kForever : in_flight_.top().due;
}

void Channel::deliver_until(Time time) {
  is_delivering_ = true;
  while (!in_flight_.empty() && in_flight_.top().due <= time) {
    const InFlight next = in_flight_.top();
    in_flight_.pop();
    deliver(next.to, next.message);
  }
  is_delivering_ = false;
}

void Channel::deliver(Mailbox to, const Message& message) {
  mailboxes_[to].handlers.at(message.index())(message);
}

Barrier::Barrier(Channel& channel, u64 parties)
    : channel_(channel), mailbox_(channel.add_mailbox(Channel::kAllHosts)), parties_(parties) {
  channel.on<BarrierReached>(mailbox_, [this](BarrierReached party) {
    if (!party.ok) first_failed_round_ = std::min(first_failed_round_, arrivals_ / parties_);
    if (++arrivals_ % parties_ == 0) channel_.cpu().wake_all(opened_);
  });
}

bool Barrier::wait(u64 round) {
  platform::Cpu& cpu = channel_.cpu();
  return cpu.wait_until(opened_, [&] { return is_open(round); }) && !cpu.halted() &&
         round < first_failed_round_;
}

}  // namespace qedsim::sim
