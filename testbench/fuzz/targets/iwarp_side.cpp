// What a peer may send in an iWARP connection's TCP stream.
#include "sim/output/decode/decode_iwarp.h"
#include "testbench/fuzz/targets/bench.h"

namespace qedsim::fuzz {
namespace {

using wire::RdmapOpcode;

wire::MpaFrame draw_mpa_request(Dice& dice) {
  wire::MpaFrame request{.markers = dice.one_in(2),
                         .crc = dice.one_in(2),
                         .revision = static_cast<u8>(1 + dice.below(2)),
                         .private_data = std::vector<u8>(dice.below(64))};
  if (request.revision == 2) {
    request.depths = {dice.one_in(4), dice.one_in(2), static_cast<u16>(dice.below(40)),
                      dice.one_in(2), dice.one_in(2), static_cast<u16>(dice.below(40))};
  }
  return request;
}

/// Draws segments, of which most would be in order if all before them were.
class SegmentSource {
 public:
  std::vector<u8> draw(Dice& dice, const hsi::Sge& target, u32 key_to_invalidate) {
    const auto opcode = static_cast<RdmapOpcode>(dice.one_in(16) ? dice.below(16) : dice.below(7));
    wire::DdpHeader header =
        wire::is_tagged(opcode)
            ? sim::tagged(opcode, target)
            : sim::untagged(opcode, messages_[wire::queue_of(opcode)] + 1, key_to_invalidate);
    std::vector<u8> ulpdu;
    if (opcode == RdmapOpcode::kReadRequest) {
      ulpdu = sim::read_request(header.untagged.msn, target);
    } else {
      header.control.last = !dice.one_in(4);
      header.untagged.offset = send_offset_;
      ulpdu = sim::ulpdu_of(header, std::vector<u8>(dice.one_in(4) ? 0 : target.length));
    }
    if (wire::is_send(opcode)) {
      send_offset_ += static_cast<u32>(ulpdu.size()) - header.size();
      if (header.control.last) send_offset_ = 0;
    }
    if (!header.control.tagged && header.control.last) ++messages_[wire::queue_of(opcode)];
    if (dice.one_in(8)) dice.damage(ByteSpan(ulpdu).first(header.size()));
    if (dice.one_in(32)) ulpdu.resize(dice.below(ulpdu.size()));
    return ulpdu;
  }

 private:
  std::array<u32, wire::kDdpQueues> messages_{};
  u32 send_offset_ = 0;
};

/// Each ULPDU up to the first bad FPDU, and that one's error.
using Deframed = std::pair<std::vector<std::vector<u8>>, wire::StreamError>;

Deframed deframe_in_pieces(ByteView stream, transport::MpaFraming framing, std::size_t piece) {
  transport::MpaDeframer deframer(framing);
  Deframed result;
  while (!stream.empty()) {
    ByteView front = stream.first(std::min(piece, stream.size()));
    const std::size_t offered = front.size();
    const auto fpdu = deframer.take(front);
    stream = stream.subspan(offered - front.size());
    if (!fpdu) continue;
    result.second = fpdu->error;
    if (fpdu->error != wire::StreamError::kNone) break;
    result.first.emplace_back(fpdu->ulpdu.bytes().begin(), fpdu->ulpdu.bytes().end());
  }
  return result;
}

/// Shows `decode` one direction of a connection, with some segments repeated or left out.
void show_to_decoder(Dice& dice, sim::IwarpStreams& streams, const wire::TcpPath& path,
                     ByteView stream) {
  for (u32 at = 0; at < stream.size();) {
    const auto length =
        static_cast<u32>(std::min<u64>(1400 - dice.below(1400), stream.size() - at));
    const wire::Frame frame = wire::build_tcp(
        path, {{.sequence = at - 100, .ack = true}, {}, stream.subspan(at, length)});
    if (!dice.one_in(16)) sim::decode_frame(frame.bytes(), {.streams = &streams});
    if (!dice.one_in(8)) at += length;
  }
}

void check_terms(const wire::MpaFrame& request, u8 ord) {
  const auto [reply, terms] = wire::answer_mpa_request({.ird = 8, .ord = ord}, request);
  if (request.depths && terms.ord > request.depths->ird)
    throw std::logic_error("the ORD exceeds the peer's IRD");
  if (!wire::parse_mpa_frame(wire::build_mpa_frame(reply)))
    throw std::logic_error("the reply is malformed");
}

void post_any_wqe(Dice& dice, Side& side, const Side& peer) {
  const hsi::WqeImage image = side.draw_wqe(dice, peer);
  std::vector<u8> wqe(image.bytes().begin(), image.bytes().end());
  if (dice.one_in(4)) dice.damage(wqe);
  side.user.ring(hsi::kSqDoorbell, encode(side.append(wqe)));
}

/// One more connection to `victim`'s host, from the other's own TCP.
void abuse_stream(Dice& dice, Bench& bench, Side& victim, sim::Host& other) {
  constexpr u32 kMostSegments = 24;
  cm::EventChannel channel(victim.host.cm());
  cm::Id listener(channel);
  listener.listen(0);
  sim::RawPeer peer(sockets::Socket(other.sockets()), other.device().cpu());
  peer.socket.connect({listener.local().ip, listener.local().port});
  const wire::MpaFrame request = draw_mpa_request(dice);
  std::vector<u8> greeting = wire::build_mpa_frame(request);
  if (dice.one_in(8)) dice.damage(greeting);
  peer.write(greeting);
  std::optional<cm::Event> event = channel.wait(other.device().cpu().now() + 100us);
  if (!event) return peer.socket.abort();
  event->request->accept(victim.qp, {.qp = {.inbound_reads = static_cast<u8>(dice.below(4))}});

  SegmentSource source;
  for (u32 step = 0; step < kMostSegments && !dice.spent(); ++step) {
    if (dice.one_in(4)) post_any_wqe(dice, victim, victim);
    if (dice.one_in(2)) bench.pass_time(dice);
    const hsi::Sge target = victim.draw_slice(dice);
    const Buffer fpdu = peer.framer.frame(source.draw(dice, target, victim.window.key()));
    if (dice.one_in(32)) dice.damage(fpdu.bytes());
    peer.write(fpdu.bytes());
    if (dice.one_in(32)) peer.socket.shutdown();
  }
  bench.pass_time(dice);
  peer.socket.abort();
}

}  // namespace

void fuzz_mpa(Dice& dice) {
  const wire::MpaFrame request = draw_mpa_request(dice);
  const transport::MpaFraming framing{request.crc, dice.one_in(2)};
  transport::MpaFramer framer(framing);
  SegmentSource source;
  Deframed sent;
  std::vector<u8> stream;
  for (u32 left = dice.below(8); left > 0; --left) {
    const Buffer fpdu =
        framer.frame(sent.first.emplace_back(source.draw(dice, {0, dice.below(1500), 1}, 1)));
    stream.insert(stream.end(), fpdu.bytes().begin(), fpdu.bytes().end());
  }
  const std::size_t piece = 1 + dice.below(600);
  if (deframe_in_pieces(stream, framing, piece) != sent)
    throw std::logic_error("the ULPDUs have changed on the way");
  dice.damage(stream);
  if (deframe_in_pieces(stream, framing, piece) !=
      deframe_in_pieces(stream, framing, stream.size()))
    throw std::logic_error("where the stream is cut makes a difference");

  std::vector<u8> greeting = wire::build_mpa_frame(request);
  dice.damage(greeting);
  if (const auto heard = wire::parse_mpa_frame(greeting))
    check_terms(*heard, static_cast<u8>(dice.below(33)));

  sim::IwarpStreams streams;
  const wire::TcpPath path{.source_port = 1, .destination_port = 2};
  show_to_decoder(dice, streams, path.reversed(),
                  wire::build_mpa_frame({.is_reply = true, .markers = framing.markers}));
  greeting.insert(greeting.end(), stream.begin(), stream.end());
  show_to_decoder(dice, streams, path, greeting);
}

void fuzz_rdmap(Dice& dice) {
  const auto abuse = [&](Bench& bench, Connection& neighbour) {
    auto& [a, b] = neighbour;
    // Its WQEs are of every type, also those that iWARP lacks.
    b.post_receives(dice.below(4));
    for (u32 left = dice.below(4); left > 0; --left) post_any_wqe(dice, a, b);

    Side victim(a.host, false, dice.one_in(4));
    victim.post_receives(dice.below(8));
    abuse_stream(dice, bench, victim, b.host);
  };
  Bench::survive(dice, abuse, sim::Protocol::kIwarp);
}

}  // namespace qedsim::fuzz
