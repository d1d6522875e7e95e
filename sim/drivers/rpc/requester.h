#pragma once

#include <variant>

#include "sim/drivers/rpc/caller.h"
#include "sim/drivers/rpc/channel.h"

namespace qedsim::rpc {

/// The client's side of one connection: its credits and its outstanding calls.
class Requester {
 public:
  using Outcome = std::variant<Reply, Error>;
  using Finish = std::function<void(u32 xid, Outcome)>;

  Requester(Node& node, Channel& channel, const Settings& settings, Finish finish)
      : node_(node), channel_(channel), settings_(settings), finish_(std::move(finish)) {}

  [[nodiscard]] bool has_credit() const {
    return channel_.is_established() && credits_in_use_ < granted_;
  }
  void send(const Call& call);
  void receive(const Channel::Arrival& arrival);

  /// Returns when the oldest outstanding call times out.
  [[nodiscard]] Time deadline() const;

 private:
  struct OutstandingCall {
    ProcedureId procedure;
    Offer offer;        ///< Its offsets are relative to `exposure.memory`.
    RdmaHeader header;  ///< The header as it was sent.
    Channel::Exposure exposure;
  };

  [[nodiscard]] bool is_valid_reply(const RdmaMessage& message, const OutstandingCall& sent) const;
  [[nodiscard]] bool is_ignored(const RdmaHeader& reply, const OutstandingCall& sent) const;
  void conclude(const RdmaMessage& message, const std::shared_ptr<const OutstandingCall>& sent,
                std::optional<u32> invalidated);
  void deliver(const RdmaHeader& header, const OutstandingCall& sent, std::vector<u8> message);

  Node& node_;
  Channel& channel_;
  const Settings& settings_;
  Finish finish_;

  /// The client has one credit until the first reply grants more (RFC 8166, 3.3.3).
  u32 granted_ = 1;
  u32 credits_in_use_ = 0;
  std::deque<std::shared_ptr<const OutstandingCall>> outstanding_;  ///< Oldest first.
  Time oldest_since_{};
};

}  // namespace qedsim::rpc
