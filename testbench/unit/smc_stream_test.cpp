#include "hal/base/random.h"
#include "sim/drivers/smc/stream.h"
#include "testbench/unit/support.h"

namespace qedsim::smc {
namespace {

using wire::smc::Cdc;
using wire::smc::Cursor;

constexpr u32 kRing = 16'384;

class SmcStream : public testing::Test {
 protected:
  SmcStream() {
    writer.set_peer(2, kRing);
    reader.set_peer(1, kRing);
  }

  /// Delivers and completes all that `from` has to say, and gives the last of it.
  std::optional<Cdc> carry(Stream& from) {
    std::optional<Cdc> last;
    while (from.has_transmission()) {
      last = from.transmit().cdc;
      (&from == &writer ? reader : writer).receive(*last);
      from.complete();
    }
    return last;
  }
  Cdc send(u32 bytes) {
    writer.wrote(bytes);
    return carry(writer).value();
  }
  /// The cursor that the reader then reports, if it does.
  std::optional<Cursor> read(u32 bytes) {
    reader.consume(bytes);
    const std::optional<Cdc> update = carry(reader);
    return update ? std::optional(update->consumer) : std::nullopt;
  }

  Stream writer{kRing};
  Stream reader{kRing};
};

TEST_F(SmcStream, S1UpdateWaitsUntilTheWindowIsUnderHalf) {
  send(kRing / 2);
  EXPECT_FALSE(read(kRing / 2));
  send(1);
  EXPECT_EQ(read(0), (Cursor{0, kRing / 2}));
}

TEST_F(SmcStream, S1UpdateMustGrowTheWindowByATenth) {
  send(kRing - 1);
  EXPECT_FALSE(read(1637));
  EXPECT_EQ(read(1), (Cursor{0, 1638}));
  EXPECT_FALSE(read(1637));
}

TEST_F(SmcStream, S1BlockedWriterHearsOfEveryRead) {
  EXPECT_FALSE(send(kRing - 1).writer_blocked);
  EXPECT_TRUE(send(1).writer_blocked);
  EXPECT_EQ(read(1), (Cursor{0, 1}));
  EXPECT_EQ(read(1), (Cursor{0, 2}));
  EXPECT_EQ(send(100).producer, (Cursor{1, 2}));
}

TEST_F(SmcStream, S1WhatIsConfirmedIsWhatWasSent) {
  send(kRing - 1);
  reader.consume(2000);
  const Cdc update = reader.transmit().cdc;
  reader.consume(2000);  // While that is on its way.
  reader.complete();
  EXPECT_EQ(update.consumer, (Cursor{0, 2000}));
  EXPECT_EQ(read(0), (Cursor{0, 4000}));
}

TEST_F(SmcStream, S1WrapCountAndSequenceRollOver) {
  constexpr u32 kPiece = kRing - 3;
  constexpr u64 kPieces = 66'000;
  Cdc last{};
  for (u64 piece = 0; piece < kPieces && !HasFailure(); ++piece) {
    last = send(kPiece);
    EXPECT_EQ(reader.readable(), kPiece);
    read(kPiece);
  }
  // 66,000 * 16,381 = (65,536 + 451) * 16,384 + 14,992.
  EXPECT_EQ(last.producer, (Cursor{451, 14'992}));
  EXPECT_EQ(writer.writable(), kRing);
}

TEST_F(SmcStream, S1CursorThatCannotBeResetsTheConnection) {
  const auto resets = [](Cursor producer, Cursor consumer) {
    Stream stream(kRing);
    stream.set_peer(1, kRing);
    stream.receive({.sequence = 1, .producer = producer, .consumer = consumer});
    return stream.is_aborted();
  };
  EXPECT_FALSE(resets({1, 0}, {0, 0}));
  EXPECT_TRUE(resets({1, 1}, {0, 0}));
  EXPECT_TRUE(resets({0, kRing}, {0, 0}));
  EXPECT_TRUE(resets({0, 0}, {0, 1}));
}

TEST_F(SmcStream, RequestedUpdateIsSent) {
  Cdc request = send(10);
  EXPECT_FALSE(read(4));
  ++request.sequence;
  request.update_requested = true;
  reader.receive(request);
  EXPECT_EQ(read(0), (Cursor{0, 4}));
}

TEST_F(SmcStream, S6FailoverValidatesAndThenRewindsToWhatWasCompleted) {
  const Cdc completed = send(100);
  writer.wrote(200);
  const Cdc late = writer.transmit().cdc;
  writer.wrote(300);
  writer.fail_over();

  const Stream::Transmission validation = writer.transmit();
  EXPECT_TRUE(validation.cdc.failover_validation);
  EXPECT_EQ(validation.cdc.sequence, completed.sequence);
  EXPECT_EQ(validation.length, 0U);
  const Stream::Transmission again = writer.transmit();
  EXPECT_EQ(std::tuple(again.from, again.length, again.rewritten), std::tuple(100, 500, 200));

  for (const Cdc& cdc : {validation.cdc, again.cdc, late}) reader.receive(cdc);
  EXPECT_FALSE(reader.is_aborted());
  EXPECT_EQ(reader.readable(), 600U);
}

TEST_F(SmcStream, S6ReceiverThatIsBehindTheValidationResets) {
  writer.wrote(100);
  writer.transmit();
  writer.complete();
  writer.fail_over();
  carry(writer);
  EXPECT_TRUE(carry(reader).value().aborted);
  EXPECT_TRUE(writer.is_aborted());
}

TEST_F(SmcStream, S6UnreadDataSurvivesTwoFailoversAfterTheClose) {
  writer.wrote(100);
  writer.close();
  reader.receive(writer.transmit().cdc);  // Its ACK is lost.
  for (int failover = 0; failover < 2; ++failover) {
    writer.fail_over();
    carry(writer);
  }
  EXPECT_FALSE(reader.is_aborted());
  EXPECT_EQ(reader.readable(), 100U);
}

/// One end, with real rings and a link that may lose what it has not completed.
struct StreamEnd {
  explicit StreamEnd(u32 size) : stream(size), rmb(size) {}

  void deliver_to(StreamEnd& peer) {
    const Stream::Transmission& sent = link[delivered++];
    for (u64 place = sent.from; place < sent.from + sent.length; ++place) {
      peer.rmb[place % peer.rmb.size()] = place;
    }
    peer.stream.receive(sent.cdc);
  }

  void read(u32 bytes) {
    for (; bytes != 0; --bytes) {
      RC_ASSERT(rmb[stream.consumed() % rmb.size()] == stream.consumed());
      stream.consume(1);
    }
  }

  void act(StreamEnd& peer, u64 total, Random& random) {
    const auto some_of = [&](u64 most) { return static_cast<u32>(random.below(most + 1)); };
    const u64 choice = random.below(32);
    if (choice == 0) {
      link.clear();
      delivered = 0;
      stream.fail_over();
    } else if (choice < 6 && !stream.is_shut_down()) {
      const u32 bytes = some_of(std::min<u64>(stream.writable(), total - stream.written()));
      stream.wrote(bytes);
      if (bytes != 0 && random.below(8) == 0) stream.mark_urgent();
      if (stream.written() == total) stream.shutdown();
    } else if (choice < 12) {
      read(some_of(stream.readable()));
      if (stream.is_shut_down() && stream.consumed() == total) stream.close();
    } else if (choice < 18 && stream.has_transmission()) {
      link.push_back(stream.transmit());
    } else if (choice < 25 && delivered < link.size()) {
      deliver_to(peer);
    } else if (delivered != 0) {
      link.pop_front();
      --delivered;
      stream.complete();
    }
  }

  Stream stream;
  std::vector<u64> rmb;  ///< Each byte is its own place in the stream.
  std::deque<Stream::Transmission> link;
  std::size_t delivered = 0;
};

TEST(SmcStreams, EveryByteArrivesOnceWheneverLinksFail) {
  EXPECT_TRUE(holds([] {
    Random random(*rc::gen::resize(100, rc::gen::arbitrary<u64>()), "cdc");
    std::array ends{StreamEnd(16U << random.below(3)), StreamEnd(16U << random.below(3))};
    auto& [a, b] = ends;
    a.stream.set_peer(1, b.stream.size());
    b.stream.set_peer(2, a.stream.size());
    const u64 total = random.below(200);
    for (int step = 0; !a.stream.is_finished() || !b.stream.is_finished(); ++step) {
      const u64 side = random.below(2);
      ends[side].act(ends[1 - side], total, random);
      RC_ASSERT(step < 100'000 && !ends[side].stream.is_aborted());
    }
    RC_ASSERT(a.stream.consumed() == total && b.stream.consumed() == total);
  }));
}

}  // namespace
}  // namespace qedsim::smc
