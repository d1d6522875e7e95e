#include "hal/wire/ulp/rpc_summary.h"

#include <fmt/core.h>

#include "hal/base/enum_names.h"
#include "hal/wire/ulp/nfs3.h"

namespace qedsim::wire::rpc {
namespace {

constexpr std::string_view type_name_for(Direction direction) {
  return direction == Direction::kCall ? "rpc_call" : "rpc_reply";
}

std::optional<std::string_view> type_name_for(const ProcedureId& id) {
  if (id < nfs::kNull.id || id > nfs::kCommit.id) return std::nullopt;
  return name_of(static_cast<nfs::Operation>(id.number));
}

void add_type(Summary& summary, std::string_view type) {
  summary.text += fmt::format(" {}", summary.types.emplace_back(type));
}

void add_direction(Summary& summary, Direction direction) {
  add_type(summary, type_name_for(direction));
  summary.is_reply = direction == Direction::kReply;
}

std::string lengths_in(const Chunk& chunk) {
  std::string text;
  for (const Segment& segment : chunk) {
    text += fmt::format("{}{}", text.empty() ? "" : "+", segment.length);
  }
  return text.empty() ? "none" : text;
}

void add_chunks(Summary& summary, const RdmaHeader& header) {
  std::optional<u32> position;
  for (const ReadSegment& segment : header.reads) {
    summary.text += position == segment.position
                        ? fmt::format("+{}", segment.target.length)
                        : fmt::format(" read_chunk@{}={}", segment.position, segment.target.length);
    position = segment.position;
  }
  for (const Chunk& chunk : header.writes) summary.text += " write_chunk=" + lengths_in(chunk);
  if (header.reply) summary.text += " reply_chunk=" + lengths_in(*header.reply);
}

bool add_body(Summary& summary, const RdmaMessage& message) {
  const auto preamble = xdr::Reader(message.payload).read<Preamble>();
  if (!preamble || preamble->xid != message.header.xid || !is_named(preamble->direction)) {
    return false;
  }
  add_direction(summary, preamble->direction);
  // The packet may end before the RPC header does.
  if (const auto call = xdr::Reader(message.payload).read<CallHeader>()) {
    if (const auto word = type_name_for(call->procedure)) {
      add_type(summary, *word);
    } else {
      summary.text += fmt::format(" program={} version={} procedure={}", call->procedure.program,
                                  call->procedure.version, call->procedure.number);
    }
  } else if (const auto reply = xdr::Reader(message.payload).read<ReplyHeader>()) {
    summary.text += fmt::format(
        " status={}", reply->denied ? name_of(reply->rejected) : name_of(reply->accepted));
  }
  return true;
}

}  // namespace

std::optional<Summary> summarize(ByteView bytes) {
  const auto message = parse_rdma_message(bytes);
  if (!message) return std::nullopt;
  const RdmaHeader& header = message->header;
  Summary summary;
  add_type(summary, name_of(header.procedure));
  summary.text += fmt::format(" xid={:#010x} credits={}", header.xid, header.credits);
  add_chunks(summary, header);

  if (header.procedure == RdmaProc::kRdmaMsg || header.procedure == RdmaProc::kRdmaMsgp) {
    return add_body(summary, *message) ? std::optional(summary) : std::nullopt;
  }
  if (!message->payload.empty()) return std::nullopt;
  if (header.procedure == RdmaProc::kRdmaError) {
    summary.text += fmt::format(" error={}", name_of(header.error));
    summary.is_reply = true;
  } else if (header.procedure == RdmaProc::kRdmaDone) {
    summary.is_reply = false;
  } else if (header.reads.empty()) {
    // An RDMA_NOMSG without a Read chunk is a long reply. With a Read chunk its direction is
    // unknown: it is a long call, or under RFC 5666 a long reply.
    if (!header.reply) return std::nullopt;
    add_direction(summary, Direction::kReply);
  }
  return summary;
}

std::vector<std::string_view> types_of(RdmaProc proc, Direction direction,
                                       const ProcedureId& procedure) {
  std::vector<std::string_view> types{name_of(proc), type_name_for(direction)};
  if (const auto word = type_name_for(procedure)) types.push_back(*word);
  return types;
}

std::vector<std::string> message_types() {
  std::vector<std::string> types{std::string(type_name_for(Direction::kCall)),
                                 std::string(type_name_for(Direction::kReply))};
  for (const auto* names : {&enum_names<RdmaProc>(), &enum_names<nfs::Operation>()}) {
    std::ranges::remove_copy(*names, std::back_inserter(types), "");
  }
  return types;
}

}  // namespace qedsim::wire::rpc
