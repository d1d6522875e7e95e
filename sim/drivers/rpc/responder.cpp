#include "sim/drivers/rpc/responder.h"

#include "hal/wire/ulp/rpc_summary.h"

namespace qedsim::rpc {

void Responder::receive(const Channel::Arrival& arrival) {
  const Screened screened = screen_call(arrival.bytes, settings_.dialect, settings_.max_message);
  const FixedHeader& fixed = screened.fixed;
  if (screened.verdict == Verdict::kDiscard) return ++node_.dropped_malformed;
  if (screened.verdict == Verdict::kRelease) return release(fixed.xid, arrival.invalidated);
  ++unfinished_;
  if (screened.verdict != Verdict::kExecute) {
    const bool is_version = screened.verdict == Verdict::kRefuseVersion;
    return refuse(fixed.xid, fixed.version, fixed.credits,
                  is_version ? RdmaError::kErrVers : RdmaError::kErrChunk);
  }
  channel_.fetch(screened.assembly,
                 [this, call = screened.message.header](ByteView body) { execute(call, body); });
}

void Responder::execute(const RdmaHeader& call, ByteView body) {
  const auto preamble = xdr::Reader(body).read<Preamble>();
  if (preamble && preamble->direction == Direction::kReply) {
    --unfinished_;
    return ++node_.dropped_unexpected;
  }
  const auto header = xdr::Reader(body).read<CallHeader>();
  if (!header || header->xid != call.xid) {
    return refuse(call.xid, call.version, call.credits, RdmaError::kErrChunk);
  }
  if (node_.gate.ignores({types_of(call.procedure, Direction::kCall, header->procedure), false})) {
    --unfinished_;
    return;
  }
  node_.cpu().spend(settings_.service_time);
  // Once the run is over, the objects that the handlers use may have been destroyed.
  if (node_.cpu().halted()) return;
  const auto answer = dispatcher_.dispatch(channel_.peer().ip, body, alignment_of(call));
  if (!answer.reply) {
    --unfinished_;
    return ++node_.dropped_unexpected;
  }
  ++(answer.is_replay ? node_.calls_replayed : node_.calls_served);
  reply(call, *answer.reply);
}

void Responder::reply(const RdmaHeader& call, const xdr::Stream& reply) {
  const bool has_chunks = !call.writes.empty() || call.reply;
  if (settings_.dialect == Dialect::kRfc5666 && !has_chunks && offer_for_reading(call, reply))
    return;
  auto delivery = plan_reply(reply, call, channel_.terms());
  if (!delivery) return refuse(call.xid, call.version, call.credits, RdmaError::kErrChunk);
  delivery->header.credits = grant_for(call.credits);
  channel_.write(delivery->written, delivery->writes);
  channel_.send(delivery->header, delivery->payload, key_to_invalidate(call),
                [this] { --unfinished_; });
}

/// Sends the reply with a Read list, for the client to fetch (RFC 5666, 3.4). Returns false if the
/// reply needs no Read list, or cannot have one.
bool Responder::offer_for_reading(const RdmaHeader& call, const xdr::Stream& reply) {
  auto offer = plan_reads(reply,
                          {.header = {.xid = call.xid, .credits = grant_for(call.credits)},
                           .memory_bytes = reply.bytes.size()},
                          channel_.terms());
  if (!offer || offer->header.reads.empty()) return false;
  awaiting_done_.emplace(call.xid, channel_.expose(*offer, reply));
  channel_.send(offer->header, offer->payload, key_to_invalidate(call));
  return true;
}

void Responder::release(u32 xid, std::optional<u32> invalidated) {
  const std::array types{name_of(RdmaProc::kRdmaDone)};
  if (node_.gate.ignores({types, false})) return;
  const auto offered = awaiting_done_.extract(xid);
  if (offered.empty()) return ++node_.dropped_unexpected;
  channel_.invalidate_keys(offered.mapped(), invalidated, [this] { --unfinished_; });
}

void Responder::refuse(u32 xid, u32 version, u32 credits, RdmaError error) {
  ++node_.errors_sent;
  node_.log(LogLevel::kWarning, "call {:#010x} from {} gets {}", xid,
            wire::to_string(channel_.peer().ip), name_of(error));
  channel_.send({.xid = xid,
                 .version = version,
                 .credits = grant_for(credits),
                 .procedure = RdmaProc::kRdmaError,
                 .error = error,
                 .supported = {kRdmaVersion, kRdmaVersion}},
                {}, {}, [this] { --unfinished_; });
}

/// The grant is never 0, because the client could then send no further call (RFC 8166, 3.3.1).
u32 Responder::grant_for(u32 asked) const { return std::clamp(asked, 1U, settings_.credits); }

/// A SEND can invalidate one key, which may be any key of the call (RFC 8797, 4.1).
std::optional<u32> Responder::key_to_invalidate(const RdmaHeader& call) const {
  std::optional<u32> key;
  if (!channel_.terms().remote_invalidation) return key;
  for_each_segment(call, [&](const Segment& segment, bool) { key = segment.handle; });
  return key;
}

}  // namespace qedsim::rpc
