// The firmware alone, given the ramrods that Linux 6.12's qed posted on two hosts while NVMe-oF
// connected from 10.0.0.1 to port 4420 of 10.0.0.2. The test stands in for the data path. The
// expected events and codes are the numbers in the vendor's enumerations.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "firmware/storm/storm.h"

namespace qedsim::storm {
namespace {

using platform::StreamCause;
using platform::StreamEvent;

/// A ring element and its data, in hexadecimal. Zeros at the end of the data are left out.
struct Recorded {
  std::string_view element;
  std::string_view data;
};

constexpr Recorded kRecordedFunctionInit{
    "00000000010507004c58400200000000",
    "0002000000008e03000001000000000000000000000000000000000000000000000000000000000003000320000000"
    "000090f900000000000000000000000000040003200000000000c0fb"};
constexpr Recorded kRecordedCreateCq{"900100000505140004fc400200000000",
                                     "000227640000000000302704000000007f1000002100000000000001"};
constexpr Recorded kRecordedCreateQp{
    "90020000100515009c08410200000000",
    "0100000007000100000000000000000000e0d26300000000000000009001000090010000000007020602"};
constexpr Recorded kActiveTcp{
    "910200000d05360034a8420200000000",
    "01000000000202000000000200000100000000000200000a0000000000000000000000000100000a000000000000"
    "0000000000000000000040004411bea3b405020000000000000000000000d016000005000000804f1200e8030000"
    "00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000"
    "0000000000000000000000000000000000000000000000402e0400000000000200000000000000442e0400000000"
    "80e4ef600000000000000000070206020002"};
constexpr Recorded kActiveMpa{
    "900200000e053700ccb4420200000000",
    "0100000000000000200000000100000000422e04000000002400000000000000910200000200070000402e040000"
    "0000000200000000000000442e040000000080e4ef600000000000803d0400000000000000000096"};
constexpr Recorded kPassiveTcp{
    "900100000d05140004fc400200000000",
    "02000000000201000000000200000100000000000100000a0000000000000000000000000200000a000000000000"
    "000000000000000000004000bea34411b4050201280022e0560200000000d016000005000000804f1200e8030000"
    "00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000"
    "0000000000000000000000000000000000000000000000b0340200000000000200000000000000b4340200000000"
    "0053f9600000000000000000070206020002"};
constexpr Recorded kPassiveMpa{
    "900200000e053700ccb4420200000000",
    "0100000000000000010000002000000000b23402000000002400000000000000900100000201070000b034020000"
    "0000000200000000000000b43402000000000053f9600000000000803e0400000000000000000096"};
constexpr Recorded kSendRtr{"900200000f05380064c1420200000000", ""};
constexpr Recorded kRecordedClosing{"9002000012053f018c19430200000000", "010008"};
constexpr Recorded kRecordedDestroyQp{"900200001305600124b9440200000000", ""};

// Addresses in those ramrods. The outgoing buffer and the output follow the incoming buffer.
constexpr u64 kActiveBuffer = 0x042e'4000;
constexpr u64 kPassiveBuffer = 0x0234'b000;
constexpr u64 kOutgoing = 0x200;
constexpr u64 kOutput = 0x400;
constexpr u64 kSynHeader = 0x0256'e022;

std::vector<u8> from_hex(std::string_view digits) {
  std::vector<u8> bytes;
  for (; !digits.empty(); digits.remove_prefix(2))
    bytes.push_back(static_cast<u8>(std::stoi(std::string(digits.substr(0, 2)), nullptr, 16)));
  return bytes;
}

class LinuxIwarp : public testing::Test {
 protected:
  LinuxIwarp() {
    memory[0x100] = from_hex("0010");
    post(hsi::Ramrod{0, 1, hsi::Protocol::kCommon, 0, 0x200},
         encode(hsi::PfStartData{.event_ring_pbl = 0x100, .event_ring_pages = 1}));
    for (const Recorded& ramrod : {kRecordedFunctionInit, kRecordedCreateCq, kRecordedCreateQp})
      EXPECT_EQ(post(ramrod), "ok");
    // Peer to peer with any RTR, as qed fills the buffers in; then the user's private data.
    memory[kActiveBuffer + kOutgoing] = from_hex("c020c00155");
    memory[kPassiveBuffer + kOutgoing] = from_hex("c001c02066");
    memory[kSynHeader] = from_hex("a3be11440000004600000000a002ffff00000000020405b4");
  }

  // Each of these returns the events that follow, an asynchronous one as OPCODE/CODE@DATA.
  std::string post(const hsi::Ramrod& ramrod, ByteView data) {
    memory[ramrod.data_address].assign(data.begin(), data.end());
    return run(ramrod);
  }
  /// `changes` replaces bytes of the data, by their offsets.
  std::string post(const Recorded& recorded, const std::map<u32, u8>& changes = {},
                   std::optional<u32> cid = std::nullopt) {
    auto ramrod = decode_whole<hsi::Ramrod>(from_hex(recorded.element));
    ramrod.cid = cid.value_or(ramrod.cid);
    std::vector<u8> data = from_hex(recorded.data);
    data.resize(256);
    for (const auto [offset, value] : changes) data.at(offset) = value;
    return post(ramrod, data);
  }
  std::string report(StreamEvent event, StreamCause cause = {}) {
    return run(platform::Incident::of_stream(order.stream, event, cause));
  }
  std::string receive(const wire::MpaFrame& frame) {
    auto arrival = platform::Incident::of_stream(order.stream, StreamEvent::kMpaFrameArrived);
    arrival.frame = Buffer::copy_of(wire::build_mpa_frame(frame));
    return run(arrival);
  }

  void send_request() {
    ASSERT_EQ(post(kActiveTcp), "ok");
    ASSERT_EQ(report(StreamEvent::kConnected), "0/0@60efe480");
    ASSERT_EQ(post(kActiveMpa), "3/0@291 ok");
  }
  void receive_request() {
    ASSERT_EQ(post(kPassiveTcp), "ok");
    ASSERT_EQ(receive({.crc = true,
                       .revision = 2,
                       .depths = wire::MpaDepths{true, true, 32, true, true, 1},
                       .private_data = {0x55}}),
              "0/0@60f95300");
  }
  void establish() {
    receive_request();
    ASSERT_EQ(post(kPassiveMpa), "3/0@190 ok");
    ASSERT_EQ(report(StreamEvent::kHandshakeComplete), "2/0@60f95300");
  }
  std::string reject() { return post(kPassiveMpa, {{1, 1}}, 0x190); }
  std::string move_to_error() { return post(kRecordedClosing, {{0, 2}}); }

  std::string at(u64 address, std::size_t length) {
    return fmt::format("{:02x}", fmt::join(ByteView(memory.at(address)).first(length), ""));
  }
  /// The MPA frame of the last order, from its flags to the first byte of the user's data.
  std::string sent() const {
    return fmt::format("{:02x}", fmt::join(order.frame.bytes().subspan(16, 9), ""));
  }

  std::map<u64, std::vector<u8>> memory;  ///< By the address at which each access starts.
  control::Stream order{};
  control::Half half_order{};

 private:
  std::string run(const platform::StormJob& job) {
    std::vector<std::string> events;
    const auto note = [&](const hsi::Event& event) {
      events.push_back(event.is_async ? fmt::format("{}/{}@{:x}", event.opcode,
                                                    static_cast<int>(event.result), event.data)
                                      : std::string(name_of(event.result)));
    };
    platform::StormStep step = storm_.start(job);
    while (!std::holds_alternative<platform::Finish>(step.action)) {
      platform::StormOutcome outcome;
      if (const auto* read = std::get_if<platform::ReadHost>(&step.action)) {
        outcome.bytes = memory[read->address];
        outcome.bytes.resize(read->length);
      } else if (const auto* write = std::get_if<platform::WriteHost>(&step.action)) {
        memory[write->address] = write->bytes;
      } else if (const auto* given = std::get_if<platform::Control>(&step.action)) {
        if (const auto* stream = std::get_if<control::Stream>(given)) order = *stream;
        if (const auto* half = std::get_if<control::Half>(given)) half_order = *half;
      } else {
        note(std::get<platform::Announce>(step.action).event);
      }
      step = storm_.resume(std::move(outcome));
    }
    if (const auto& last = std::get<platform::Finish>(step.action).event) note(*last);
    return fmt::format("{}", fmt::join(events, " "));
  }

  Storm storm_;
};

TEST_F(LinuxIwarp, QpServesReadsAndWritesThoughItsFlagsAreClear) {
  const hsi::CreateQpData& requester = half_order.data;
  EXPECT_EQ(half_order.icid, 2 * 0x290 + 1);
  EXPECT_EQ(std::tuple(requester.pages, requester.cq, requester.handle),
            std::tuple(7, 0x190, 0x63d2'e000));
  EXPECT_TRUE(requester.privileged);
  EXPECT_TRUE(requester.attributes.allow_read && requester.attributes.allow_write);
}

TEST_F(LinuxIwarp, ActiveSideConnects) {
  EXPECT_EQ(post(kActiveTcp), "ok");
  const wire::TcpPath& path = order.tcp.path;
  EXPECT_EQ(path.source_mac, (wire::MacAddress{2, 0, 0, 0, 0, 1}));
  EXPECT_EQ(path.destination_mac, (wire::MacAddress{2, 0, 0, 0, 0, 2}));
  EXPECT_EQ(path.source, wire::gid_of({10, 0, 0, 1}));
  EXPECT_EQ(path.destination, wire::gid_of({10, 0, 0, 2}));
  EXPECT_EQ(std::tuple(path.destination_port, path.hop_limit, order.tcp.mss, order.tcp.timestamps),
            std::tuple(4420, 64, 1460, true));
  EXPECT_EQ(order.tcp.receive_window, 128_KiB);

  EXPECT_EQ(report(StreamEvent::kConnected), "0/0@60efe480");
  EXPECT_EQ(post(kActiveMpa), "3/0@291 ok");
  // CRC and enhanced, revision 2, and 36 bytes of private data (RFC 6581, 9).
  EXPECT_EQ(sent(), "50020024c020c00155");
  EXPECT_EQ(order.mpa.receive_window, 150_KiB);

  EXPECT_EQ(receive({.is_reply = true,
                     .revision = 2,
                     .depths = wire::MpaDepths{true, true, 1, true, true, 32},
                     .private_data = {0x66}}),
            "1/0@60efe480");
  EXPECT_EQ(at(kActiveBuffer, 5), "c001c02066");
  EXPECT_EQ(at(kActiveBuffer + kOutput, 3), "050002");
  EXPECT_EQ(post(kSendRtr), "ok");
  EXPECT_EQ(std::tuple(order.mpa.icid, order.mpa.shared_queue_address, order.mpa.terms.ird,
                       order.mpa.terms.ord),
            std::tuple(2 * 0x290, 0x043d'8000, 32, 1));
  EXPECT_EQ(report(StreamEvent::kHandshakeComplete), "2/0@60efe480");
}

TEST_F(LinuxIwarp, PassiveSideAcceptsEachRtrThatItsReplyNames) {
  receive_request();
  EXPECT_EQ(at(kPassiveBuffer, 5), "c020c00155");
  EXPECT_EQ(at(kPassiveBuffer + kOutput, 3), "050002");
  EXPECT_EQ(post(kPassiveMpa), "3/0@190 ok");
  EXPECT_EQ(sent(), "50020024c001c02066");
  EXPECT_EQ(order.mpa.terms.accepted_rtr_types, 7);
}

TEST_F(LinuxIwarp, GracefulCloseAndThenTheCidsAreUsedAgain) {
  for (int round = 0; round < 2; ++round) {
    establish();
    EXPECT_EQ(report(StreamEvent::kException, StreamCause::kPeerClosed), "4/21@60f95300");
    EXPECT_EQ(post(kRecordedClosing), "ok");
    EXPECT_EQ(half_order.data.attributes.phase, hsi::QpPhase::kDraining);
    EXPECT_TRUE(half_order.data.attributes.allow_write);
    EXPECT_EQ(report(StreamEvent::kQpFailed), "5/19@60f95300");
    EXPECT_EQ(move_to_error(), "ok");
    EXPECT_EQ(post(kRecordedDestroyQp), "3/0@290 ok");
    EXPECT_EQ(post(kRecordedCreateQp), "ok");
  }
}

TEST_F(LinuxIwarp, ResetIsAnExceptionAndABadClose) {
  establish();
  EXPECT_EQ(report(StreamEvent::kException, StreamCause::kReset), "4/22@60f95300");
  EXPECT_EQ(report(StreamEvent::kQpFailed, StreamCause::kReset), "5/20@60f95300");
}

TEST_F(LinuxIwarp, FailedTcpHandshakeGivesItsCidBack) {
  post(kActiveTcp);
  EXPECT_EQ(report(StreamEvent::kEnded, StreamCause::kReset), "0/7@60efe480 3/0@291");
  post(kPassiveTcp);
  EXPECT_EQ(report(StreamEvent::kEnded, StreamCause::kTimedOut), "0/8@60f95300 3/0@190");
  post(kPassiveTcp);
  EXPECT_EQ(receive({.revision = 3}), "");
  EXPECT_EQ(report(StreamEvent::kEnded, StreamCause::kAborted), "0/10@60f95300 3/0@190");
}

/// qedr takes any other code for the failure of an accept, and follows a null pointer to its QP.
TEST_F(LinuxIwarp, RejectionHasItsOwnCodeHoweverTheConnectionEnds) {
  receive_request();
  EXPECT_EQ(reject(), "ok");
  EXPECT_EQ(sent().substr(0, 2), "70");
  EXPECT_EQ(report(StreamEvent::kEnded, StreamCause::kTimedOut), "2/9@60f95300 3/0@190");

  receive_request();
  EXPECT_EQ(report(StreamEvent::kEnded, StreamCause::kReset), "");
  EXPECT_EQ(reject(), "2/9@60f95300 3/0@190 ok");
}

TEST_F(LinuxIwarp, EndBeforeTheAcceptIsHeldUntilTheAccept) {
  receive_request();
  EXPECT_EQ(report(StreamEvent::kEnded, StreamCause::kReset), "");
  EXPECT_EQ(post(kPassiveTcp), "bad_state");
  EXPECT_EQ(post(kPassiveMpa), "2/11@60f95300 3/0@190 ok");
}

/// qed takes four bytes off the private data's length, whatever has arrived.
TEST_F(LinuxIwarp, ActiveSideAlwaysFindsIrdAndOrdInItsBuffer) {
  send_request();
  EXPECT_EQ(report(StreamEvent::kEnded, StreamCause::kTimedOut), "2/17@60efe480");
  EXPECT_EQ(at(kActiveBuffer + kOutput, 2), "0400");

  send_request();
  EXPECT_EQ(receive({.is_reply = true, .private_data = {0x66}}), "");
  EXPECT_EQ(order.mpa.then, platform::MpaStep::Then::kStart);
  EXPECT_EQ(report(StreamEvent::kHandshakeComplete), "2/0@60efe480");
  EXPECT_EQ(at(kActiveBuffer, 5), "0001002066");
}

TEST_F(LinuxIwarp, MoveToErrorEndsAHandshakeWithOneEvent) {
  send_request();
  EXPECT_EQ(move_to_error(), "ok");
  EXPECT_EQ(order.verb, control::Stream::Verb::kAbort);
  EXPECT_EQ(receive({.is_reply = true, .revision = 2}), "");
  EXPECT_EQ(report(StreamEvent::kEnded, StreamCause::kAborted), "2/16@60efe480");
  EXPECT_EQ(post(kSendRtr), "ok");

  // A connection that is joined to the failed QP sends no request.
  send_request();
  EXPECT_EQ(order.verb, control::Stream::Verb::kAbort);
  EXPECT_EQ(report(StreamEvent::kEnded, StreamCause::kAborted), "2/16@60efe480");
}

TEST_F(LinuxIwarp, DestroyResetsAConnectionWithoutTouchingItsHandle) {
  establish();
  EXPECT_EQ(post(kRecordedDestroyQp), "3/0@290 ok");
  EXPECT_EQ(order.verb, control::Stream::Verb::kAbort);
  EXPECT_EQ(report(StreamEvent::kQpFailed, StreamCause::kAborted), "");
}

TEST_F(LinuxIwarp, QueryWritesEightBytesWhereItIsTold) {
  EXPECT_EQ(post({0x290, 17, hsi::Protocol::kIwarp, 0, 0x300}, from_hex("0004")), "ok");
  EXPECT_EQ(half_order.verb, control::Half::Verb::kQuery);
  EXPECT_EQ(memory.at(0x400).size(), 8);
}

TEST_F(LinuxIwarp, BadRamrodsAreRefusedAndLeaveTheConnectionUsable) {
  EXPECT_EQ(post(kRecordedCreateQp), "bad_state");
  EXPECT_EQ(post(kRecordedCreateQp, {}, 0x8000), "bad_data");
  EXPECT_EQ(post(kRecordedClosing, {{0, 3}}), "bad_data");
  EXPECT_EQ(post(kActiveTcp, {}, 0x290), "bad_state");
  // An MSS of 0, a window scale of 200, and a SYN without the SYN flag.
  EXPECT_EQ(post(kActiveTcp, {{62, 0}, {63, 0}}), "0/6@60efe480 3/0@291 bad_data");
  EXPECT_EQ(post(kActiveTcp, {{64, 200}}), "0/6@60efe480 3/0@291 bad_data");
  EXPECT_EQ(post(kPassiveTcp, {{68, 0}}), "0/6@60f95300 3/0@190 bad_data");

  receive_request();
  // An IRD of 33, 2 and 548 bytes of private data, the wrong side, and no such QP.
  for (const auto& [offset, value] : {std::pair<u32, u8>{8, 33}, {24, 2}, {25, 2}, {37, 0}})
    EXPECT_EQ(post(kPassiveMpa, {{offset, value}}), "bad_data") << offset;
  EXPECT_EQ(post(kPassiveMpa, {}, 0x292), "bad_state");
  EXPECT_EQ(post(kPassiveMpa), "3/0@190 ok");
  EXPECT_EQ(post(kSendRtr), "bad_state");
}

}  // namespace
}  // namespace qedsim::storm
