// What a peer may send to a TCP connection, among its user's calls and its timers.
#include <stdexcept>

#include "model/transport/tcp/tcp_connection.h"
#include "testbench/fuzz/targets/targets.h"

namespace qedsim::fuzz {
namespace {

/// Both streams hold a function of the position, so a byte in the wrong place shows.
class TcpVictim {
 public:
  explicit TcpVictim(Dice& dice)
      : dice_(dice),
        settings_{.mss = static_cast<u16>(dice.below(600)),
                  .receive_window = 64U << dice.below(14),
                  .out_of_order_buffers = dice.below(8),
                  .keeps_records = dice.one_in(2),
                  .retries = 3,
                  .keep_alive = dice.below(2) * 1s},
        own_start_(~dice.below(2000)),
        peer_start_(~dice.below(2000)),
        tcp_(settings_, kPath, own_start_, counters_) {
    drain();
    const bool answers = !dice.one_in(4);
    send({.sequence = peer_start_,
          .acknowledgment = own_start_ + 1,
          .ack = answers,
          .syn = true,
          .window = 4000},
         0);
  }

  void step() {
    const u32 choice = dice_.below(32);
    if (choice < 20) {
      send(draw_header(), dice_.one_in(2) ? dice_.below(256) : 0);
    } else if (choice < 24) {
      Buffer bytes(dice_.below(2000));
      fill(bytes.bytes(), tcp_.written());
      tcp_.write(transport::Slice::of(bytes), now_, dice_.one_in(2));
    } else if (choice < 27) {
      read();
    } else if (choice < 30) {
      now_ = std::min(tcp_.next_deadline(), now_ + 1min);
    } else if (dice_.one_in(4)) {
      choice == 30 ? tcp_.shutdown(now_) : tcp_.release(now_);
    }
    tcp_.expire(now_);
    require(tcp_.next_deadline() > now_, "a deadline stays in the past");
    require(tcp_.readable() <= settings_.receive_window, "more is held than the window allows");
    if (!dice_.one_in(4)) drain();
  }

 private:
  static constexpr wire::TcpPath kPath{};

  static void require(bool holds, const char* complaint) {
    if (!holds) throw std::logic_error(complaint);
  }
  static u8 byte_at(u64 offset) { return static_cast<u8>(offset ^ offset >> 8); }
  static void fill(ByteSpan bytes, u64 offset) {
    for (u8& byte : bytes) byte = byte_at(offset++);
  }
  static void verify(ByteView bytes, u64 offset) {
    for (const u8 byte : bytes) require(byte == byte_at(offset++), "a byte is out of place");
  }

  u32 near(u32 value) {
    if (dice_.one_in(16)) return static_cast<u32>(dice_.number(4));
    return dice_.one_in(2) ? value + dice_.below(600) - 300 : value;
  }
  wire::TcpHeader draw_header() {
    const auto acknowledged = static_cast<u32>(own_start_ + 1 + tcp_.acknowledged());
    return {.sequence = near(static_cast<u32>(peer_start_ + 1 + read_ + tcp_.readable())),
            .acknowledgment = near(dice_.one_in(2) ? acknowledged : sent_end_),
            .ack = !dice_.one_in(16),
            .rst = dice_.one_in(64),
            .syn = dice_.one_in(32),
            .fin = dice_.one_in(32),
            .window = static_cast<u16>(dice_.one_in(4) ? dice_.below(3) * 100 : 4000)};
  }

  void send(const wire::TcpHeader& header, u32 length) {
    wire::TcpOptions options{.timestamps = wire::TcpTimestamps{dice_.below(4), 0}};
    if (header.syn) options.mss = static_cast<u16>(dice_.number(2));
    if (header.syn) options.window_scale = static_cast<u8>(dice_.below(17));
    wire::UnsealedTcp built = wire::build_tcp(kPath, header, options, length);
    fill(built.payload, header.sequence - peer_start_ - 1);
    // Damage to the options is found by the parser or survived; the stream's bytes stay true.
    const ByteSpan headers = built.segment.first(built.segment.size() - length);
    if (dice_.one_in(8)) dice_.damage(headers.subspan(kSizeOf<wire::TcpHeader>));
    const auto segment = wire::parse_tcp(built.segment);
    // Only a SYN at the agreed start may open the connection.
    const bool misleads =
        tcp_.state() == transport::TcpState::kSynSent && header.sequence != peer_start_;
    if (segment && !misleads) tcp_.receive(*segment, built.frame, now_);
  }

  void read() {
    if (tcp_.readable() == 0) return;
    const transport::Slice slice = tcp_.read(1 + dice_.below(256));
    verify(slice.bytes(), std::exchange(read_, read_ + slice.size));
  }

  void drain() {
    for (u32 frames = 0; tcp_.has_output(); ++frames) {
      require(frames < 10'000, "the output does not end");
      const wire::Frame frame = tcp_.take_output(now_);
      const auto network = wire::parse_network_layer(*wire::parse_link_layer(frame.bytes()));
      const auto segment = wire::parse_tcp(network->payload);
      require(segment && wire::transport_checksum_ok(*network), "a segment is malformed");
      require(segment->payload.size() <= tcp_.mss(), "a segment exceeds the MSS");
      verify(segment->payload, segment->header.sequence - own_start_ - 1);
      sent_end_ = segment->header.sequence + segment->length();
    }
  }

  Dice& dice_;
  Component owner_{nullptr, "victim"};
  transport::TcpCounters counters_{&owner_};
  transport::TcpSettings settings_;
  u32 own_start_;
  u32 peer_start_;
  transport::TcpConnection tcp_;
  Time now_{};
  u64 read_ = 0;
  u32 sent_end_ = 0;
};

}  // namespace

void fuzz_tcp(Dice& dice) {
  TcpVictim victim(dice);
  while (!dice.spent()) victim.step();
}

}  // namespace qedsim::fuzz
