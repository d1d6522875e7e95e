#pragma once

#include "sim/drivers/rpc/channel.h"
#include "sim/drivers/rpc/dispatcher.h"

namespace qedsim::rpc {

/// The server's side of one connection.
class Responder {
 public:
  Responder(Node& node, Channel& channel, const Settings& settings, Dispatcher& dispatcher)
      : node_(node), channel_(channel), settings_(settings), dispatcher_(dispatcher) {}

  /// Returns false while a client has overrun its credits, and its further calls must wait.
  [[nodiscard]] bool has_room() const { return unfinished_ < 2 * settings_.credits; }
  void receive(const Channel::Arrival& arrival);

 private:
  void execute(const RdmaHeader& call, ByteView body);
  void reply(const RdmaHeader& call, const xdr::Stream& reply);
  bool offer_for_reading(const RdmaHeader& call, const xdr::Stream& reply);
  void release(u32 xid, std::optional<u32> invalidated);
  void refuse(u32 xid, u32 version, u32 credits, RdmaError error);

  [[nodiscard]] u32 grant_for(u32 asked) const;
  [[nodiscard]] std::optional<u32> key_to_invalidate(const RdmaHeader& call) const;

  Node& node_;
  Channel& channel_;
  const Settings& settings_;
  Dispatcher& dispatcher_;
  /// The number of calls that still hold memory.
  u32 unfinished_ = 0;
  /// Replies that wait for RDMA_DONE, by XID.
  std::multimap<u32, Channel::Exposure> awaiting_done_;
};

}  // namespace qedsim::rpc
