#pragma once

#include <map>

#include "sim/checkers/wire/packet.h"

namespace qedsim::wire_rules {

/// A PSN that does not wrap. Its low 24 bits are those on the wire.
using LongPsn = i64;

constexpr u32 on_wire(LongPsn psn) { return static_cast<u32>(psn & 0xffffff); }

/// Returns the number nearest to `reference` that has these low 24 bits.
constexpr i64 unwrap(u32 low_bits, i64 reference) {
  constexpr i64 kHalf = 1 << 23;
  return reference + on_wire(low_bits - reference + kHalf) - kHalf;
}

/// The request packets that one QP has sent to another, by PSN. It holds them to the rules that
/// apply whichever packets were lost, duplicated or reordered on their way.
class RequestLog {
 public:
  struct Request {
    Stamp stamp;  ///< Of its first copy.
    LongPsn end;  ///< A READ takes a PSN for each packet of its response.
    wire::Operation operation;
    wire::Reth reth;
    u32 payload_bytes;
    u32 headers_crc;
    std::optional<u32> payload_crc;
    std::optional<u32> xrc_srq;           ///< Only an XRC request has one.
    std::optional<wire::Peth> placement;  ///< Only with selective repeat.
    u32 copies = 1;
    bool is_reissued = false;  ///< A part of this READ was asked for again.
    u64 messages_before = 0;

    [[nodiscard]] wire::OperationTraits traits() const { return wire::traits_of(operation); }
  };
  using Entry = std::pair<const LongPsn, Request>;

  struct Difference {
    std::string text;
    bool is_only_in_payload = false;
  };

  RequestLog(u32 first_psn, std::optional<u32> mtu);

  /// Describes how the packet differs from the one that had its PSN before, if it does.
  [[nodiscard]] std::optional<Difference> difference(const Packet& packet) const;
  void add(const Packet& packet, Violations& found);
  /// Takes the path MTU from a packet that has more of its message behind it, or else a lower
  /// bound.
  void learn_mtu(const Packet& packet, Violations& found);
  /// Gives up waiting for the requests before `psn` that are missing.
  void skip_to(LongPsn psn, Violations& found);
  /// Bounds the memory, by forgetting the requests that are far behind `acknowledged`.
  void forget_before(LongPsn acknowledged, Violations& found);

  [[nodiscard]] LongPsn place(u32 psn) const { return unwrap(psn, end_); }
  /// The request that takes this PSN, or null.
  [[nodiscard]] const Entry* at(LongPsn psn) const;
  /// The first request after this PSN, or null.
  [[nodiscard]] const Entry* after(LongPsn psn) const;
  /// Whether the PSN is at most `margin` outside those that were seen.
  [[nodiscard]] bool is_near(u32 psn, i64 margin) const;

  /// Whether the payload suits what is known of the path MTU.
  [[nodiscard]] bool suits_mtu(const Packet& packet) const;

  [[nodiscard]] bool empty() const { return requests_.empty(); }
  [[nodiscard]] LongPsn first() const { return first_; }
  /// Every PSN from `counted_from` up to the frontier was seen, and the frontier was not.
  [[nodiscard]] LongPsn frontier() const { return frontier_; }
  [[nodiscard]] LongPsn counted_from() const { return counted_from_; }
  /// One more than the highest PSN that was seen.
  [[nodiscard]] LongPsn end() const { return end_; }
  [[nodiscard]] std::optional<u32> mtu() const { return mtu_; }
  /// Whether the frontier is at a READ whose number of PSNs depends on an MTU that is not known.
  [[nodiscard]] bool awaits_mtu() const;
  [[nodiscard]] bool is_between_messages() const { return open_ == wire::Message::kNone; }
  /// The number of messages that end before `psn`, give or take a constant that changes with
  /// `counted_from`. Returns nothing outside the PSNs that were counted.
  [[nodiscard]] std::optional<u64> messages_before(LongPsn psn) const;
  /// The number of PSNs that `skip_to` passed over.
  [[nodiscard]] u64 skipped() const { return skipped_; }

 private:
  [[nodiscard]] Request request_of(const Packet& packet, LongPsn psn) const;
  [[nodiscard]] u32 psns_of(wire::Operation operation, u32 length) const;
  [[nodiscard]] bool is_sized(const Request& request) const;
  [[nodiscard]] bool is_part_of(const Entry& part, const Entry& whole) const;
  [[nodiscard]] std::optional<Difference> overlap(const Entry& read) const;
  void resize_reads();
  void advance(Violations& found);
  void follow(const Entry& entry, Violations& found);
  void follow_placement(const Entry& entry, Violations& found);
  void pass_hole(LongPsn next);

  std::map<LongPsn, Request> requests_;
  LongPsn first_;
  LongPsn frontier_ = first_;
  LongPsn counted_from_ = first_;
  LongPsn end_ = first_;
  std::optional<u32> mtu_;
  u32 least_mtu_ = kLeastMtu;
  u64 skipped_ = 0;

  // The state at the frontier. A value is empty if it depends on packets that were not seen.
  u64 messages_ = 0;
  std::optional<wire::Message> open_;  ///< `kNone` between messages.
  std::optional<i64> write_bytes_left_;
  std::optional<Request> previous_;  ///< The request before, if it has a PETH.
  std::optional<u32> open_srq_;      ///< The XRC SRQ that the open message has named.
};

}  // namespace qedsim::wire_rules
