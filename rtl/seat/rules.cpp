#include "rtl/seat/rules.h"

#include <fmt/core.h>

#include "hal/base/ring.h"
#include "rtl/seat/lockstep.h"

namespace qedsim::rtl {
namespace {

/// Observes one stream, and reads its fields by name.
class StreamMonitor {
 public:
  StreamMonitor(const Pinout& pinout, const std::string& name)
      : stream_(*std::ranges::find(pinout.streams, name, &Stream::name)) {}

  [[nodiscard]] bool moves(const Levels& levels) const { return stream_.moves(levels); }

  /// Whether valid is presenting a new payload in this cycle. It must be called in every cycle.
  bool is_new(const Levels& levels) {
    const bool valid = levels[stream_.valid] != 0;
    return !std::exchange(offer_pending_, valid && !moves(levels)) && valid;
  }

  [[nodiscard]] u64 field(const Levels& levels, std::string_view name) const {
    return levels[std::ranges::find(stream_.fields, name, [&](const Pin& pin) {
                    const std::size_t start = stream_.name.size() + 1;
                    return std::string_view(pin.name).substr(start, pin.name.size() - start - 2);
                  })->word];
  }

  void require(bool holds, const Levels& levels, std::string_view rule) const {
    if (holds) return;
    throw BlockFailure(fmt::format("port {}: {}, but the twin gave {}", stream_.name, rule,
                                   describe_transfer(stream_, stream_.payload(levels))));
  }

 private:
  const Stream& stream_;
  bool offer_pending_ = false;
};

class WalkerRules {
 public:
  WalkerRules(const Pinout& pinout, u64 misses)
      : walk_(pinout, "walk"),
        piece_(pinout, "piece"),
        read_(pinout, "table_read"),
        line_(pinout, "table_line"),
        in_flight_(misses) {}

  void operator()(const Levels& now) {
    if (walk_.is_new(now)) walks_.push({walk_.field(now, "tag"), walk_.field(now, "length")});
    if (piece_.moves(now)) check_piece(now);
    if (line_.moves(now)) in_flight_[line_.field(now, "miss")] = false;
    if (!read_.moves(now)) return;
    const u64 miss = read_.field(now, "miss");
    read_.require(read_.field(now, "entries") - 1 < 8, now, "a read has 1 to 8 entries");
    read_.require(miss < in_flight_.size() && !in_flight_[miss], now,
                  "a read needs a free miss number, below nic.pbl_walker.misses");
    in_flight_[miss] = true;
  }

 private:
  struct Walk {
    u64 tag;
    u64 left;
  };

  void check_piece(const Levels& now) {
    piece_.require(!walks_.empty() && walks_.front().tag == piece_.field(now, "tag"), now,
                   "a piece belongs to the oldest walk");
    const u64 length = piece_.field(now, "length");
    u64& left = walks_.front().left;
    piece_.require(length - 1 < left && (piece_.field(now, "last") != 0) == (length == left), now,
                   "a walk's pieces add up to its length, and only the final one is last");
    left -= length;
    if (left == 0) walks_.drop_front();
  }

  StreamMonitor walk_, piece_, read_, line_;
  Ring<Walk> walks_;
  std::vector<bool> in_flight_;
};

class ContextRules {
 public:
  ContextRules(const Pinout& pinout, u64 entries)
      : clients_{{{pinout, "responder"}, {pinout, "requester"}}},
        swap_(pinout, "swap"),
        filled_(pinout, "filled"),
        slots_(entries) {}

  void operator()(const Levels& now) {
    for (Client& client : clients_) {
      if (client.acquire.is_new(now)) client.asked.push(client.acquire.field(now, "icid"));
      if (client.release.is_new(now)) --slots_[client.release.field(now, "slot")].holders;
    }
    if (filled_.is_new(now)) slots_[filled_.field(now, "slot")].is_filling = false;
    if (swap_.moves(now)) {
      const u64 slot = swap_.field(now, "slot");
      swap_.require(slot < slots_.size() && slots_[slot].holders == 0 && !slots_[slot].is_filling,
                    now, "a swap needs a free slot, below nic.qp_context.entries");
      slots_[slot] = {swap_.field(now, "icid"), true};
    }
    for (Client& client : clients_) {
      if (!client.grant.moves(now)) continue;
      const u64 slot = client.grant.field(now, "slot");
      client.grant.require(!client.asked.empty() && slot < slots_.size() &&
                               slots_[slot].icid == client.asked.pop() && !slots_[slot].is_filling,
                           now, "a grant names the filled slot of the oldest acquire's context");
      ++slots_[slot].holders;
    }
  }

 private:
  struct Client {
    Client(const Pinout& pinout, const std::string& name)
        : acquire(pinout, name + "_acquire"),
          grant(pinout, name + "_grant"),
          release(pinout, name + "_release") {}

    StreamMonitor acquire, grant, release;
    Ring<u64> asked;
  };

  struct Slot {
    std::optional<u64> icid;
    bool is_filling = false;
    u32 holders = 0;
  };

  std::array<Client, 2> clients_;
  StreamMonitor swap_, filled_;
  std::vector<Slot> slots_;
};

Rules cnq_rules(const Pinout& pinout) {
  constexpr u64 kClose = 1;
  constexpr u64 kResized = 3;
  return [event = StreamMonitor(pinout, "cq_event"), closed = StreamMonitor(pinout, "closed"),
          setup = StreamMonitor(pinout, "setup"), notice = StreamMonitor(pinout, "notice"),
          closes = u64{0}, resizes = u64{0}](const Levels& now) mutable {
    if (event.is_new(now) && event.field(now, "kind") == kClose) ++closes;
    if (setup.is_new(now)) resizes += setup.field(now, "is_resize");
    if (closed.moves(now)) closed.require(closes-- != 0, now, "a count answers a close");
    if (notice.moves(now) && notice.field(now, "kind") == kResized) {
      notice.require(resizes-- != 0, now, "a notice of kind 3 answers a resize");
    }
  };
}

Rules limiter_rules(const Pinout& pinout, u64 limiters) {
  return [charge = StreamMonitor(pinout, "charge"), release = StreamMonitor(pinout, "release"),
          held = std::vector<bool>(limiters)](const Levels& now) mutable {
    if (charge.is_new(now)) held[charge.field(now, "limiter") % held.size()] = true;
    if (!release.moves(now)) return;
    const u64 limiter = release.field(now, "limiter");
    release.require(limiter < held.size() && held[limiter], now, "a release answers a charge");
    held[limiter] = false;
  };
}

}  // namespace

Rules rules_for(const BlockKind& kind, const nic::NicParams& params) {
  const std::vector<Parameter> parameters = kind.parameters(params);
  const auto size = [&](std::string_view name) {
    return std::stoull(std::ranges::find(parameters, name, &Parameter::name)->value);
  };
  if (kind.name() == "pbl_walker") return WalkerRules(kind.pinout, size("Misses"));
  if (kind.name() == "qp_context") return ContextRules(kind.pinout, size("Entries"));
  if (kind.name() == "rate_limiter") return limiter_rules(kind.pinout, size("Limiters"));
  if (kind.name() == "cnq") return cnq_rules(kind.pinout);
  return {};
}

}  // namespace qedsim::rtl
