#include "sim/drivers/rpc/requester.h"

#include "hal/wire/ulp/rpc_summary.h"

namespace qedsim::rpc {
namespace {

/// Returns the bytes that the server reports having written into a chunk.
std::vector<u8> gather(const Chunk& returned, const Chunk& offered, ByteView memory) {
  std::vector<u8> bytes;
  for (std::size_t i = 0; i < returned.size(); ++i) {
    const ByteView part = memory.subspan(offered[i].offset, returned[i].length);
    bytes.insert(bytes.end(), part.begin(), part.end());
  }
  return bytes;
}

}  // namespace

void Requester::send(const Call& call) {
  auto offer = plan_call(call.message, call.xid, call.bound, channel_.terms());
  if (!offer) return finish_(call.xid, Error("too_large", "its segments do not fit one SEND"));
  offer->header.credits = settings_.credits;
  OutstandingCall sent{call.procedure, *offer};
  sent.exposure = channel_.expose(*offer, call.message);
  sent.header = offer->header;
  channel_.send(offer->header, offer->payload);

  ++credits_in_use_;
  if (outstanding_.empty()) oldest_since_ = node_.cpu().now();
  outstanding_.push_back(std::make_shared<const OutstandingCall>(std::move(sent)));
}

Time Requester::deadline() const {
  return outstanding_.empty() ? kForever : oldest_since_ + settings_.timeout;
}

void Requester::receive(const Channel::Arrival& arrival) {
  const auto message = parse_rdma_message(arrival.bytes);
  if (!message) return ++node_.dropped_malformed;
  const RdmaHeader& header = message->header;
  const auto found = std::ranges::find(outstanding_, header.xid,
                                       [](const auto& sent) { return sent->header.xid; });
  if (found == outstanding_.end()) return ++node_.dropped_unexpected;
  if (!is_valid_reply(*message, **found)) return ++node_.dropped_malformed;
  if (is_ignored(header, **found)) return;

  const std::shared_ptr<const OutstandingCall> sent = std::move(*found);
  if (found == outstanding_.begin()) oldest_since_ = node_.cpu().now();
  outstanding_.erase(found);
  // A grant of 0 would deadlock, and receives are posted only for the credits that were requested.
  granted_ = std::clamp(header.credits, 1U, settings_.credits);
  conclude(*message, sent, arrival.invalidated);
}

bool Requester::is_valid_reply(const RdmaMessage& message, const OutstandingCall& sent) const {
  const RdmaHeader& header = message.header;
  if (header.procedure == RdmaProc::kRdmaError) return true;
  if (header.procedure == RdmaProc::kRdmaDone) return false;
  const bool is_rfc5666 = !header.reads.empty() || header.procedure == RdmaProc::kRdmaMsgp;
  if (is_rfc5666 && settings_.dialect != Dialect::kRfc5666) return false;
  if (!returns_offered_chunks(header, sent.header)) return false;
  if (!header.reads.empty() && !plan_assembly(message, settings_.max_message)) return false;
  if (header.procedure == RdmaProc::kRdmaNomsg) return header.reply || !header.reads.empty();
  // A call in the reverse direction may have the same XID (RFC 8167, 2.4).
  const auto preamble = xdr::Reader(message.payload).read<Preamble>();
  return preamble && preamble->xid == header.xid && preamble->direction == Direction::kReply;
}

bool Requester::is_ignored(const RdmaHeader& reply, const OutstandingCall& sent) const {
  return node_.gate.ignores({types_of(reply.procedure, Direction::kReply, sent.procedure), true});
}

void Requester::conclude(const RdmaMessage& message,
                         const std::shared_ptr<const OutstandingCall>& sent,
                         std::optional<u32> invalidated) {
  const auto invalidate_keys = [=, this, header = message.header](ByteView body) {
    channel_.invalidate_keys(sent->exposure, invalidated,
                             [=, this, bytes = std::vector(body.begin(), body.end())] {
                               deliver(header, *sent, bytes);
                             });
  };
  if (message.header.reads.empty()) {
    --credits_in_use_;
    return invalidate_keys(message.payload);
  }
  channel_.fetch(*plan_assembly(message, settings_.max_message), [=, this](ByteView body) {
    // RDMA_DONE uses one of the server's receives, so the credit stays in use until that SEND
    // completes (RFC 5666, 3.8).
    channel_.send(
        {.xid = sent->header.xid, .credits = settings_.credits, .procedure = RdmaProc::kRdmaDone},
        {}, {}, [this] { --credits_in_use_; });
    invalidate_keys(body);
  });
}

void Requester::deliver(const RdmaHeader& header, const OutstandingCall& sent,
                        std::vector<u8> message) {
  if (header.procedure == RdmaProc::kRdmaError) {
    return finish_(header.xid, Error(name_of(header.error), "the server has sent RDMA_ERROR"));
  }
  const ByteView memory = sent.exposure.memory->bytes();
  const RdmaHeader& offered = sent.offer.header;
  Reply reply{std::move(message), {}, alignment_of(header), node_.cpu().now()};
  for (std::size_t i = 0; i < header.writes.size(); ++i) {
    reply.placed.push_back(gather(header.writes[i], offered.writes[i], memory));
  }
  if (header.procedure == RdmaProc::kRdmaNomsg && header.reads.empty()) {
    reply.message = gather(*header.reply, offered.reply.value_or(Chunk{}), memory);
  }
  finish_(header.xid, std::move(reply));
}

}  // namespace qedsim::rpc
