// MPA's frames, terms and FPDUs, and DDP's placement of what they carry.
#include "model/transport/mpa_stream.h"
#include "model/transport/rdmap_stream.h"
#include "testbench/unit/support.h"

#include "hal/base/crc.h"
#include "hal/base/units.h"

namespace qedsim::transport {
namespace {

using wire::RdmapOpcode;
using wire::Rtr;
using wire::StreamError;

std::vector<u8> send_of_zeros(u32 msn, u32 length) {
  std::vector<u8> ulpdu(18 + length);
  wire::encode_ddp(ulpdu, {{.last = true, .opcode = RdmapOpcode::kSend}, {}, {.msn = msn}});
  return ulpdu;
}

// The next two are the examples of RFC 5044, 4.4.
TEST(Mpa, FirstFpduBeginsWithAMarker) {
  MpaFramer framer({.crc = true, .markers = true});
  EXPECT_EQ(as_vector(framer.frame(send_of_zeros(1, 24)).bytes()),
            hex("00000000 002a 4143 00000000 00000000 00000001 00000000" + std::string(48, '0') +
                "52239983"));
}

TEST(Mpa, MarkerInAnFpduPointsBackToItsLength) {
  MpaFramer framer({.crc = true, .markers = true});
  ASSERT_EQ(framer.frame(send_of_zeros(1, 464)).size(), 0x1ec);
  EXPECT_EQ(as_vector(framer.frame(send_of_zeros(2, 24)).bytes()),
            hex("002a 4143 00000000 00000000 00000002 00000000 00000014" + std::string(48, '0') +
                "84925898"));
}

/// The CRC field must hold the CRC of all before it.
void expect_crc_covers_all_of(ByteView fpdu) {
  EXPECT_EQ(decode_whole<wire::FpduCrc>(fpdu.last(4)).value,
            crc32c_of(fpdu.first(fpdu.size() - 4)));
}

TEST(Mpa, W2MarkerBetweenTwoFpdusIsZeroAndBelongsToTheSecond) {
  MpaFramer framer({.crc = true, .markers = true});
  EXPECT_EQ(framer.frame(std::vector<u8>(512 - 4 - 2 - 4, 0xff)).size(), 512);
  const Buffer second = framer.frame(hex("ffff"));
  EXPECT_EQ(as_vector(second.bytes().first(second.size() - 4)), hex("00000000 0002 ffff"));
  expect_crc_covers_all_of(second.bytes());
}

TEST(Mpa, W2MarkerAfterThePadBelongsToThisFpdu) {
  MpaFramer framer({.crc = true, .markers = true});
  const Buffer fpdu = framer.frame(std::vector<u8>(512 - 4 - 2 - 1, 0xff));
  ASSERT_EQ(fpdu.size(), 520);
  EXPECT_EQ(as_vector(fpdu.bytes().subspan(510, 6)), hex("ff 00 000001fc"));
  expect_crc_covers_all_of(fpdu.bytes());
}

TEST(Mpa, LongestUlpduFitsItsSegmentWhereverTheMarkersFall) {
  for (const u32 segment : {536, 1448, 1459, 4108}) {
    const MpaFraming framing{.markers = true};
    for (u32 lead = 2; lead < 520; lead += 4) {
      MpaFramer framer(framing);
      framer.frame(std::vector<u8>(lead));
      ASSERT_LE(framer.frame(std::vector<u8>(framing.max_ulpdu(segment))).size(), segment);
    }
  }
  EXPECT_EQ(MpaFraming{}.max_ulpdu(1448), 1442);
}

TEST(Mpa, EnhancedRequestHasItsBitsWhereRfc6581PutsThem) {
  wire::MpaFrame request = wire::mpa_request_for({.rtr_types = 1 | 4, .ird = 16, .ord = 3});
  request.private_data = {0xab};
  // "MPA ID Req Frame"; C and S; revision 2; 5 bytes; A, B and the IRD; D and the ORD.
  EXPECT_EQ(wire::build_mpa_frame(request),
            hex("4d504120494420526571204672616d65 50 02 0005 c010 4003 ab"));
}

TEST(Mpa, TerminateQuotesTheLengthAndHeadersOfAReadRequest) {
  const std::string request = "4141 00000000 00000001 00000001 00000000" + std::string(56, 'a');
  EXPECT_EQ(wire::build_terminate(StreamError::kBaseOrBounds, hex(request)),
            hex("01 01 e000 002e" + request));
  EXPECT_EQ(wire::build_terminate(StreamError::kBadCrc, hex(request)), hex("20 02 0000"));
  EXPECT_EQ(wire::build_terminate(StreamError::kLocalCatastrophic, hex(request)),
            hex("00 00 0000"));
}

TEST(Mpa, TerminateOfLinuxIsReadDespiteItsMirroredFields) {
  for (const char* word : {"12 02 c0 00", "21 02 03 00"})
    EXPECT_EQ(wire::parse_terminate(hex(word))->error(), StreamError::kNoBuffer) << word;
}

std::pair<wire::MpaTerms, wire::MpaTerms> negotiate(const wire::MpaOffer& initiator,
                                                    const wire::MpaOffer& responder) {
  const auto across_the_wire = [](const wire::MpaFrame& frame) {
    return wire::parse_mpa_frame(wire::build_mpa_frame(frame)).value();
  };
  const auto [reply, terms] =
      wire::answer_mpa_request(responder, across_the_wire(wire::mpa_request_for(initiator)));
  return {wire::conclude_mpa(initiator, across_the_wire(reply), 32), terms};
}

TEST(Mpa, W3BothEndsAgreeWhateverTheyOffer) {
  EXPECT_TRUE(holds([] {
    const auto draw = [] {
      const auto flag = [] { return *rc::gen::arbitrary<bool>(); };
      const auto below = [](u8 bound) {
        return *rc::gen::resize(100, rc::gen::inRange<u8>(0, bound));
      };
      return wire::MpaOffer{static_cast<u8>(1 + below(2)), flag(),    flag(),   flag(),
                            static_cast<u8>(1 + below(7)), below(33), below(33)};
    };
    const wire::MpaOffer first = draw();
    const wire::MpaOffer second = draw();
    const auto [one, other] = negotiate(first, second);
    RC_ASSERT(one.crc == (first.crc || second.crc) && other.crc == one.crc);
    RC_ASSERT(one.sends_markers == second.markers && other.sends_markers == first.markers);
    const bool is_enhanced = first.revision == 2 && second.revision == 2;
    RC_ASSERT(other.peer_to_peer == (is_enhanced && first.peer_to_peer));
    RC_ASSERT(!is_enhanced || (one.ord <= other.ird && other.ord <= one.ird));

    const int common = first.rtr_types & second.rtr_types;
    const bool fails = other.peer_to_peer && common == 0;
    RC_ASSERT(one.failure == (fails ? StreamError::kNoMatchingRtr : StreamError::kNone));
    RC_ASSERT(fails || one.rtr == other.rtr);
    RC_ASSERT(((static_cast<int>(one.rtr) & common) != 0) == (other.peer_to_peer && !fails));
    RC_ASSERT(other.rtr != Rtr::kRead || other.ird >= 1);
  }));
}

/// A tagged buffer, and what has come to the untagged queue.
struct Placement {
  static constexpr u32 kBytes = 8_KiB;

  std::vector<u8> tagged = std::vector<u8>(kBytes);
  std::vector<std::vector<u8>> sends{{}};  ///< The last is still open.

  bool operator==(const Placement&) const = default;
};

/// Frames random Sends and Writes, and notes where their bytes belong.
std::vector<u8> draw_stream(MpaFraming framing, Placement& due) {
  const auto below = [](u32 bound) { return *rc::gen::resize(100, rc::gen::inRange(0U, bound)); };
  const u32 max_ulpdu = framing.max_ulpdu(88 + below(1400));
  MpaFramer framer(framing);
  RdmapSender sender;
  std::vector<u8> stream;
  for (u32 left = 1 + below(8); left > 0; --left) {
    std::vector<u8> data(below(2) == 0 ? below(8) : below(2500));
    for (u32 i = 0; i < data.size(); ++i) data[i] = static_cast<u8>(i * 7 + i / 256 + left);
    const RdmapMessage message{below(2) == 0 ? RdmapOpcode::kSend : RdmapOpcode::kWrite,
                               static_cast<u32>(data.size()),
                               {1, below(Placement::kBytes - 2500)}};
    if (message.opcode == RdmapOpcode::kSend) {
      due.sends.insert(due.sends.end() - 1, data);
    } else {
      std::ranges::copy(data, &due.tagged[message.place.address]);
    }
    do {
      const auto [header, offset, length] = sender.cut(message, max_ulpdu, 4096);
      std::vector<u8> ulpdu(header.size() + length);
      std::copy_n(data.data() + offset, length, wire::encode_ddp(ulpdu, header).data());
      const Buffer fpdu = framer.frame(ulpdu);
      stream.insert(stream.end(), fpdu.bytes().begin(), fpdu.bytes().end());
    } while (!sender.is_between_messages());
  }
  return stream;
}

void place(const MpaDeframer::Fpdu& fpdu, RdmapReceiver& receiver, Placement& placement) {
  RC_ASSERT(fpdu.error == StreamError::kNone);
  const wire::DdpSegment segment = wire::parse_ddp(fpdu.ulpdu.bytes()).value();
  RC_ASSERT(receiver.check(segment, {.has_receive = true}) == StreamError::kNone);
  const u32 offset = receiver.accept(segment);
  if (segment.header.control.tagged) {
    std::ranges::copy(segment.payload, &placement.tagged.at(segment.header.tagged.address));
    return;
  }
  std::vector<u8>& open = placement.sends.back();
  RC_ASSERT(offset == open.size());
  open.insert(open.end(), segment.payload.begin(), segment.payload.end());
  if (segment.header.control.last) placement.sends.emplace_back();
}

TEST(Mpa, W1StreamCutAnywhereGivesTheSamePlacement) {
  for (const bool markers : {false, true}) {
    EXPECT_TRUE(holds([&] {
      const MpaFraming framing{*rc::gen::arbitrary<bool>(), markers};
      Placement due;
      const std::vector<u8> stream = draw_stream(framing, due);
      const auto pieces = *rc::gen::container<std::vector<std::size_t>>(
          16, rc::gen::resize(100, rc::gen::oneOf(rc::gen::inRange<std::size_t>(1, 6),
                                                  rc::gen::inRange<std::size_t>(1, 900))));
      MpaDeframer deframer(framing);
      RdmapReceiver receiver;
      Placement found;
      for (std::size_t at = 0, turn = 0; at < stream.size(); ++turn) {
        ByteView piece = ByteView(stream).subspan(at);
        piece = piece.first(std::min(piece.size(), pieces[turn % pieces.size()]));
        at += piece.size();
        while (const auto fpdu = deframer.take(piece)) place(*fpdu, receiver, found);
      }
      RC_ASSERT(found == due);
    })) << "markers: "
        << markers;
  }
}

TEST(Mpa, W1EveryFlippedBitIsFoundBeforeTheUlpduComesOut) {
  const MpaFraming framing{.crc = true, .markers = true};
  std::vector<u8> stream = as_vector(MpaFramer(framing).frame(send_of_zeros(1, 501)).bytes());
  const std::size_t bits = 8 * stream.size();
  stream.resize(70'000);  // For a length that has grown.
  for (std::size_t bit = 0; bit < bits; ++bit) {
    stream[bit / 8] ^= static_cast<u8>(1 << bit % 8);
    ByteView bytes = stream;
    ASSERT_EQ(MpaDeframer(framing).take(bytes).value().error, StreamError::kBadCrc) << bit;
    stream[bit / 8] ^= static_cast<u8>(1 << bit % 8);
  }
}

}  // namespace
}  // namespace qedsim::transport
