// Buffers that are kept as patterns must behave exactly as plain memory does.
#include "sim/workloads/halves/slot_memory.h"

#include <gmock/gmock.h>

#include "hal/base/random.h"
#include "sim/host/cpu.h"
#include "sim/host/zeroed_bytes.h"

namespace qedsim::sim {
namespace {

constexpr BytePattern kMessage{0x0123'4567'89ab'cdef};
constexpr BytePattern kOtherMessage{0xfedc'ba98'7654'3210};

/// The pattern by its definition, a byte at a time.
std::vector<u8> piece_of(BytePattern pattern, u64 offset, u64 length) {
  std::vector<u8> bytes;
  for (u64 at = offset; at < offset + length; ++at) {
    const u64 word = pattern.first_word + at / 8 * Random::kGoldenGamma;
    bytes.push_back(static_cast<u8>(word >> 8 * (at % 8)));
  }
  return bytes;
}

TEST(BytePattern, IsMadeComparedAndRecognisedAtEveryAlignment) {
  for (u64 offset = 4000; offset < 4017; ++offset) {
    for (const u64 length : {1U, 2U, 7U, 8U, 9U, 16U, 31U, 128U, 300U}) {
      SCOPED_TRACE(testing::Message() << length << " bytes at " << offset);
      std::vector<u8> bytes(length);
      kMessage.fill(offset, bytes);
      ASSERT_EQ(bytes, piece_of(kMessage, offset, length));
      const BytePattern found = BytePattern::starting_with(offset, bytes);
      ASSERT_TRUE(found.matches(offset, bytes));
      ASSERT_TRUE(length < 8 || found == kMessage);
      for (u8& byte : bytes) {
        byte ^= 0x10;
        ASSERT_FALSE(kMessage.matches(offset, bytes));
        byte ^= 0x10;
      }
    }
  }
}

TEST(PatternRuns, PiecesOfOneMessageInAnyOrderMakeOneRun) {
  PatternRuns runs;
  for (const u64 piece : {3U, 1U, 4U, 1U, 0U, 2U}) {
    EXPECT_FALSE(runs.holds(500, kMessage));
    ASSERT_TRUE(runs.write(100 * piece, piece_of(kMessage, 100 * piece, 100)));
  }
  EXPECT_TRUE(runs.holds(500, kMessage));
  EXPECT_EQ(runs.size(), 1);
}

/// One slot, for a message of four pages.
class OneSlot : public testing::Test {
 protected:
  static constexpr u64 kPage = 4096;
  static constexpr u64 kLength = 4 * kPage;
  static constexpr u8 kUntouched = 0xee;

  void land(u64 page, u64 at_page, BytePattern pattern = kMessage) {
    memory_.write_for_device(at_page * kPage, piece_of(pattern, page * kPage, kPage));
  }
  void land_in_place(std::initializer_list<u64> pages) {
    for (const u64 page : pages) land(page, page);
  }
  [[nodiscard]] bool is_right() const { return memory_.holds(0, kLength, kMessage); }

  const Cpu cpu_{"cpu"};
  std::vector<u8> storage_ = std::vector<u8>(kLength, kUntouched);
  SlotMemory memory_{cpu_, storage_, 0, 1, kLength};
};

TEST_F(OneSlot, AMessageIsSentAndReceivedWithoutStorage) {
  memory_.fill(0, kLength, kOtherMessage);
  std::vector<u8> sent(1000);
  ASSERT_TRUE(memory_.read_for_device(5001, sent));
  EXPECT_EQ(sent, piece_of(kOtherMessage, 5001, 1000));
  land_in_place({0, 1, 2, 3});
  EXPECT_TRUE(is_right());
  EXPECT_THAT(storage_, testing::Each(kUntouched));
}

TEST_F(OneSlot, SwappedPagesShow) {
  land_in_place({0, 3});
  land(1, 2);
  land(2, 1);
  EXPECT_FALSE(is_right());
}

TEST_F(OneSlot, AMissingPageShows) {
  land_in_place({0, 1, 3, 3});
  EXPECT_FALSE(is_right());
}

TEST_F(OneSlot, AStalePageShows) {
  memory_.fill(0, kLength, kOtherMessage);
  land_in_place({0, 1, 2});
  EXPECT_FALSE(is_right());
}

TEST_F(OneSlot, APageThatIsOverwrittenShowsUntilItIsRepaired) {
  land_in_place({0, 1, 2, 3});
  land(2, 2, kOtherMessage);
  EXPECT_FALSE(is_right());
  land(2, 2);
  EXPECT_TRUE(is_right());
}

TEST_F(OneSlot, AReleasedMessageIsGone) {
  land_in_place({0, 1, 2, 3});
  EXPECT_THAT(memory_.bytes_of(0), testing::ElementsAreArray(piece_of(kMessage, 0, kLength)));
  memory_.release(0);
  EXPECT_FALSE(is_right());
  EXPECT_THAT(memory_.bytes_of(0), testing::Each(0));
}

TEST(SlotMemory, AgreesWithPlainMemoryUnderRandomAccesses) {
  constexpr u64 kSize = 96;
  const Cpu cpu("cpu");
  std::vector<u8> storage(kSize);
  SlotMemory memory(cpu, storage, 0, 1, kSize);
  std::vector<u8> plain(kSize);
  Random random(1, "accesses");
  u64 whole_messages = 0;
  for (u32 step = 0; step < 50'000; ++step) {
    const u64 begin = random.below(4) == 0 ? 0 : random.below(kSize);
    const u64 length = 1 + random.below(std::min<u64>(kSize - begin, step % 2 == 0 ? 10 : kSize));
    const u64 kind = random.below(40);
    std::vector<u8> bytes =
        piece_of(kind < 4 ? kOtherMessage : kMessage, kind == 4 ? begin + 1 : begin, length);
    if (kind == 5) bytes[random.below(length)] ^= 1;
    if (kind == 6) {
      memory.release(0);
      std::ranges::fill(plain, 0);
    }
    memory.write_for_device(begin, bytes);
    std::ranges::copy(bytes, &plain[begin]);

    const u64 from = random.below(kSize);
    std::vector<u8> read(1 + random.below(kSize - from), 0xee);
    ASSERT_TRUE(memory.read_for_device(from, read));
    ASSERT_TRUE(std::ranges::equal(read, ByteView(plain).subspan(from, read.size()))) << step;
    const bool is_whole = plain == piece_of(kMessage, 0, kSize);
    ASSERT_EQ(memory.holds(0, kSize, kMessage), is_whole) << step;
    whole_messages += is_whole ? 1 : 0;
  }
  EXPECT_GT(whole_messages, 1000);
}

TEST(SlotMemory, SplitsAWriteAtSlotsAndReusesTheStorageOfAReleasedOne) {
  const Cpu cpu("cpu");
  std::vector<u8> storage(3 + 100 * 4);
  SlotMemory memory(cpu, storage, 3, 100, 4);
  memory.write_for_device(3 + 70 * 4 + 2, Bytes<4>{1, 2, 3, 4});
  EXPECT_THAT(memory.bytes_of(70), testing::ElementsAre(0, 0, 1, 2));
  EXPECT_THAT(memory.bytes_of(71), testing::ElementsAre(3, 4, 0, 0));

  memory.release(70);
  EXPECT_EQ(memory.bytes_of(99).data(), &storage[3]);
  EXPECT_THAT(ByteView(storage).subspan(3 + 2 * 4), testing::Each(0));
}

TEST(ZeroedBytes, AreZeroWhenTheyAreUsedAgain) {
  for (const u64 size : {u64{100}, 64_KiB + 5, 2_MiB}) {
    for (int use = 0; use < 3; ++use) {
      const ZeroedBytes block = allocate_zeroed(size);
      const ByteSpan bytes(block.get(), size);
      EXPECT_EQ(std::count(bytes.begin(), bytes.end(), 0), size);
      std::ranges::fill(bytes, 0xee);
    }
  }
}

TEST(HostMemory, ABufferThatWasJustUsedKeepsItsBoundsAndGoesWhenItIsFreed) {
  Cpu cpu("cpu");
  HostMemory memory(cpu);
  const auto ring = memory.allocate(4096, 12, "ring");
  auto buffer = memory.allocate(5000, 12, HostMemory::kApplicationBuffer);
  const u64 second_page = buffer->bus_address(4096);
  for (int use = 0; use < 2; ++use) EXPECT_EQ(memory.place_of(second_page + 4, 900).offset, 4100);
  EXPECT_EQ(memory.place_of(second_page + 4, 901).memory, nullptr);
  EXPECT_EQ(memory.place_of(buffer->bus_address(4090), 7).memory, nullptr);
  EXPECT_EQ(memory.place_of(ring->bus_address(4088), 8).memory, ring.get());
  buffer.reset();
  EXPECT_EQ(memory.place_of(second_page + 4, 900).memory, nullptr);
}

}  // namespace
}  // namespace qedsim::sim
