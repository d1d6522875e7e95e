#include "hal/wire/roce/cm.h"
#include "hal/wire/roce/roce.h"
#include "hal/wire/ulp/nfs3.h"
#include "hal/wire/ulp/rpc_summary.h"
#include "sim/drivers/rpc/chunks.h"
#include "testbench/unit/linux_captures.h"
#include "testbench/unit/support.h"

namespace qedsim::wire::rpc {
namespace {

/// The payloads of the Linux mount, by what carried them.
struct LinuxMount {
  LinuxMount() {
    for (const std::vector<u8>& frame : frames_of("nfs-rdma-v3.pcap")) {
      const LinkLayer link = parse_link_layer(frame).value();
      const NetworkLayer network = parse_network_layer(link).value();
      if (is_roce(link, network)) add(parse_roce(network).value());
    }
  }

  void add(const RocePacket& packet) {
    if (packet.headers.bth.destination_qp == kMadQp) {
      mads.push_back(parse_cm(packet.payload).value());
    } else if (packet.headers.traits().message == Message::kSend) {
      sends.emplace_back(as_vector(packet.payload), std::exchange(moved, {}));
    } else {
      moved.insert(moved.end(), packet.payload.begin(), packet.payload.end());
    }
  }

  std::vector<CmMad> mads;
  /// Each with what RDMA has moved since the one before. The mount has one call at a time.
  std::vector<std::pair<std::vector<u8>, std::vector<u8>>> sends;
  std::vector<u8> moved;
};

TEST(RpcWire, EveryMessageOfLinuxEncodesAgainToItsOwnBytes) {
  const LinuxMount mount;
  ASSERT_EQ(mount.sends.size(), 46U);  // As tshark counts them.
  for (const auto& [bytes, moved] : mount.sends) {
    const RdmaMessage message = parse_rdma_message(bytes).value();
    EXPECT_EQ(build_rdma_message(message.header, message.payload), bytes);
    EXPECT_TRUE(summarize(bytes));
  }
}

/// One exchange of the capture.
struct LinuxExchange {
  RdmaMessage call;
  RdmaMessage reply;
  ByteView moved;

  /// Decodes both bodies to their last field, and encodes and chunks them again as Linux did.
  template <class Arguments, class Result>
  bool repeats(const Procedure<Arguments, Result>& procedure) const {
    std::vector<u8> whole_call = as_vector(call.payload);
    if (!call.header.reads.empty()) whole_call.insert(whole_call.end(), moved.begin(), moved.end());
    whole_call.resize(xdr::padded(whole_call.size()));
    xdr::Reader calls(whole_call);
    const CallHeader call_header = calls.read<CallHeader>().value();
    if (call_header.procedure != procedure.id) return false;
    EXPECT_EQ(xdr::encode(call_header, calls.read<Arguments>().value()).bytes, whole_call);

    xdr::Reader replies(reply.header.reply ? moved : reply.payload,
                        std::span(&moved, reply.header.writes.size()));
    const ReplyHeader reply_header = replies.read<ReplyHeader>().value();
    const xdr::Stream whole_reply = xdr::encode(reply_header, replies.read<Result>().value());
    auto ours = qedsim::rpc::plan_reply(whole_reply, call.header, {.send_threshold = 4096}).value();
    ours.header.credits = reply.header.credits;
    EXPECT_EQ(build_rdma_message(ours.header, ours.payload),
              build_rdma_message(reply.header, reply.payload));
    EXPECT_EQ(ours.written, as_vector(call.header.reads.empty() ? moved : ByteView{}));
    return true;
  }
};

TEST(RpcWire, EveryNfsBodyOfLinuxEncodesAgainAndFillsTheSameChunks) {
  const LinuxMount mount;
  for (std::size_t i = 0; i < mount.sends.size(); i += 2) {
    const LinuxExchange exchange{parse_rdma_message(mount.sends[i].first).value(),
                                 parse_rdma_message(mount.sends[i + 1].first).value(),
                                 mount.sends[i + 1].second};
    const auto any_of = [&](const auto&... procedures) {
      return (exchange.repeats(procedures) || ...);
    };
    using namespace nfs;
    EXPECT_TRUE(any_of(kNull, kFsinfo, kPathconf, kGetattr, kAccess, kLookup, kCreate, kWrite,
                       kRead, kReaddirplus));
  }
}

TEST(RpcWire, ReadsTheChunksOfLinuxAsTsharkDoes) {
  std::string text;
  for (const auto& [bytes, moved] : LinuxMount().sends) text += summarize(bytes)->text + "\n";
  for (const char* line :
       {"rdma_msg xid=0x85e731c6 credits=128 read_chunk@112=9001 rpc_call nfs_write\n",
        "rdma_msg xid=0x8be731c6 credits=64 write_chunk=9001 rpc_reply status=success\n",
        "rdma_msg xid=0x8fe731c6 credits=128 reply_chunk=124+65536+4 rpc_call nfs_readdirplus\n",
        "rdma_nomsg xid=0x8fe731c6 credits=64 reply_chunk=124+10328+0 rpc_reply\n"}) {
    EXPECT_THAT(text, testing::HasSubstr(line));
  }
}

TEST(RpcWire, FindsThePrivateDataOfLinuxBehindTheIpHeader) {
  const LinuxMount mount;
  const PrivateData client =
      find_private_data(std::get<CmReq>(mount.mads[0].message).private_data).value();
  const PrivateData server =
      find_private_data(std::get<CmRep>(mount.mads[1].message).private_data).value();
  EXPECT_EQ(client, (PrivateData{true, 4096, 4096}));
  EXPECT_EQ(server, (PrivateData{false, 4096, 4096}));
  EXPECT_EQ(as_vector(build_private_data(client)), hex("f6ab0e18 01 01 03 03"));
  EXPECT_EQ(as_vector(build_private_data({false, 1024, 256 * 1024})), hex("f6ab0e18 01 00 00 ff"));
  EXPECT_FALSE(find_private_data(hex("f6ab0e18 02 01 03 03")));
  EXPECT_FALSE(find_private_data(hex("00 f6ab0e18 01 01 03")));
}

TEST(RpcWire, HeadersThatLinuxDoesNotSendLieAsTheRfcsDrawThem) {
  using enum RdmaProc;
  EXPECT_EQ(build_rdma_message({.xid = 7, .credits = 2, .procedure = kRdmaError}),
            hex("00000007 00000001 00000002 00000004 00000002"));
  EXPECT_EQ(build_rdma_message({.xid = 7,
                                .version = 9,
                                .credits = 2,
                                .procedure = kRdmaError,
                                .error = RdmaError::kErrVers,
                                .supported = {1, 1}}),
            hex("00000007 00000009 00000002 00000004 00000001 00000001 00000001"));
  EXPECT_EQ(build_rdma_message({.xid = 7, .credits = 2, .procedure = kRdmaDone}),
            hex("00000007 00000001 00000002 00000003"));
  EXPECT_EQ(
      build_rdma_message({.xid = 7, .procedure = kRdmaMsgp, .alignment = 64, .threshold = 256}),
      hex("00000007 00000001 00000000 00000002 00000040 00000100 00000000 00000000 00000000"));
}

TEST(RpcWire, NoPartOfAHeaderParses) {
  for (const auto& [bytes, moved] : LinuxMount().sends) {
    for (u64 length = size_of(parse_rdma_message(bytes)->header); length-- > 0;) {
      EXPECT_FALSE(parse_rdma_message(ByteView(bytes).first(length)));
    }
  }
}

TEST(Xdr, EncodesTheExampleOfRfc4506) {
  const std::vector<u8> data{'(', 'q', 'u', 'i', 't', ')'};
  EXPECT_EQ(xdr::encode(std::string("sillyprog"), 2U, std::string("lisp"), data).bytes,
            hex("00000009 73696c6c 7970726f 67000000 00000002 00000004 6c697370"
                "00000006 28717569 74290000"));
}

TEST(Xdr, RefusesWhatIsOutOfBounds) {
  EXPECT_FALSE(xdr::Reader(hex("00000002")).read<bool>());
  EXPECT_FALSE(xdr::Reader(hex("00000100")).read<Direction>());
  EXPECT_FALSE(xdr::Reader(hex("ffffffff 00000000")).read<std::string>());
  EXPECT_FALSE(xdr::Reader(hex("ffffffff 00000000")).read<std::vector<u32>>());
  EXPECT_FALSE(xdr::Reader(hex("00000003 01020300")).read<xdr::Opaque<2>>());
  EXPECT_TRUE(xdr::Reader(hex("00000003 01020300")).read<xdr::Opaque<3>>());
}

}  // namespace
}  // namespace qedsim::wire::rpc
