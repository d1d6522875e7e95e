// What a client may SEND to an NFS server, from the transport header to the reply's chunks.
#include "hal/wire/ulp/rpc_summary.h"
#include "sim/drivers/nfs/program.h"
#include "sim/drivers/rpc/chunks.h"
#include "testbench/fuzz/targets/targets.h"

namespace qedsim::fuzz {
namespace rpc_side {
namespace {

using namespace rpc;

constexpr u32 kLongestCall = 16_KiB;
constexpr Terms kServerTerms{.send_threshold = 1_KiB, .segment_bytes = 4_KiB};

void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

/// What RDMA READs would bring is the SEND itself, over and over, so that the input steers it too.
std::vector<u8> assemble(const Assembly& assembly, ByteView send) {
  require(assembly.length <= kLongestCall, "a call is longer than the limit");
  std::vector<u8> body(assembly.length);
  u64 filled = 0;
  for (const Assembly::Copy& copy : assembly.copies) {
    for (std::size_t i = 0; i < copy.bytes.size(); ++i) body.at(copy.offset + i) = copy.bytes[i];
    filled += copy.bytes.size();
  }
  for (const Move& read : assembly.reads) {
    for (u32 i = 0; i < read.remote.length; ++i) {
      body.at(read.local_offset + i) = send[(read.remote.offset + i) % send.size()];
    }
    filled += read.remote.length;
  }
  require(filled == body.size(), "a call has gaps or overlaps");
  return body;
}

void serve(ByteView send, Dialect dialect) {
  const Screened screened = screen_call(send, dialect, kLongestCall);
  if (screened.verdict != Verdict::kExecute) return;
  const RdmaHeader& call = screened.message.header;

  nfs::FileSystem files([] { return Time{}; }, {.capacity = 64_KiB, .max_transfer = 4_KiB});
  files.add_file({nfs::FileSystem::root(), "file"}, 3001);
  Dispatcher dispatcher;
  nfs::export_files(files, dispatcher);
  const auto answer =
      dispatcher.dispatch({}, assemble(screened.assembly, send), alignment_of(call));
  if (!answer.reply) return;

  const auto delivery = plan_reply(*answer.reply, call, kServerTerms);
  if (!delivery) return;
  require(returns_offered_chunks(delivery->header, call), "a reply exceeds its chunks");
  require(size_of(delivery->header) + delivery->payload.size() <= kServerTerms.send_threshold,
          "a reply exceeds the inline threshold");
  for (const Move& write : delivery->writes) {
    require(write.local_offset + write.remote.length <= delivery->written.size(),
            "a WRITE runs past its data");
  }
}

void examine(ByteView send) {
  find_private_data(send);
  summarize(send);
  if (const auto message = parse_rdma_message(send)) {
    require(std::ranges::equal(build_rdma_message(message->header, message->payload), send),
            "a header encodes to other bytes");
  }
  serve(send, Dialect::kRfc8166);
  serve(send, Dialect::kRfc5666);
}

/// Any procedure, with the arguments of a READ or a WRITE, in chunks of any kind.
std::vector<u8> draw_call(Dice& dice) {
  const CallHeader header{.xid = 7, .procedure = {nfs::kProgram, nfs::kVersion, dice.below(23)}};
  const std::vector<u8> data(dice.below(2000));
  const nfs::Range range{{0, 0, 0, 0, 0, 0, 0, static_cast<u8>(dice.below(4))},
                         dice.below(4000),
                         static_cast<u32>(data.size())};
  const xdr::Stream call = xdr::encode(header, nfs::WriteArguments{range, {}, {data}});
  const Terms terms{dice.one_in(2) ? Dialect::kRfc5666 : Dialect::kRfc8166, 128U << dice.below(5),
                    1_KiB, false, 512U << dice.below(4)};
  const auto offer = plan_call(call, header.xid, {dice.below(2000), dice.below(4000)}, terms);
  return offer ? build_rdma_message(offer->header, offer->payload) : call.bytes;
}

}  // namespace
}  // namespace rpc_side

void fuzz_rpc(Dice& dice) {
  if (dice.one_in(4)) return rpc_side::examine(dice.take(~std::size_t{0}));
  std::vector<u8> send = rpc_side::draw_call(dice);
  dice.damage(ByteSpan(send).first(std::min<std::size_t>(send.size(), 200)));
  if (dice.one_in(8)) send = {send.begin(), send.begin() + dice.below(send.size())};
  rpc_side::examine(send);
}

}  // namespace qedsim::fuzz
