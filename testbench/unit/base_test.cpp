#include "hal/base/param.h"
#include "hal/base/ring.h"
#include "testbench/unit/support.h"

namespace qedsim {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

template <class Parse>
void expect_refusal(Parse parse, const char* text, const char* cause) {
  EXPECT_THAT([&] { parse(text); }, ThrowsMessage<InputError>(HasSubstr(cause))) << text;
}

TEST(Quantity, SizesAreDecimalOrBinaryByTheirUnit) {
  EXPECT_EQ(parse_size("4096"), 4096);
  EXPECT_EQ(parse_size("1MB"), 1'000'000);
  EXPECT_EQ(parse_size("1 mib"), 1'048'576);
  EXPECT_EQ(parse_size("1.5 KiB"), 1536);
  EXPECT_EQ(parse_size("1e6"), 1'000'000);
  EXPECT_EQ(parse_size("0x100"), 256);
}

TEST(Quantity, TimesAndRatesTakeTheUsualSpellings) {
  for (const char* text : {"1us", "1 µs", "1 μs", "1000 NS", "0.001ms", "1\u00a0us"}) {
    EXPECT_EQ(parse_time(text).count(), 1'000'000) << text;
  }
  for (const char* text : {"100Gbps", "100 Gb/s", "100G", "100 gbit/s", "100000 Mbps"}) {
    EXPECT_EQ(parse_rate(text).bits_per_second, 100'000'000'000) << text;
  }
}

TEST(Quantity, RefusalsNameTheCause) {
  expect_refusal(parse_size, "64k", "64KB for units of 1000 bytes or 64KiB for 1024");
  expect_refusal(parse_size, "1,5MB", "comma");
  expect_refusal(parse_size, "0.5", "not a whole number of bytes");
  expect_refusal(parse_size, "-1", "negative");
  expect_refusal(parse_size, "4 parsecs", "unknown unit 'parsecs'");
  expect_refusal(parse_size, "99999999999TB", "too large");
  expect_refusal(parse_time, "5", "needs a unit");
  expect_refusal(parse_rate, "10GB/s", "bytes or bits");
  expect_refusal(parse_count, "3MB", "no unit");
}

TEST(Quantity, WhatIsFormattedParsesBack) {
  EXPECT_TRUE(holds([](u32 digits, u8 zeros) {
    const u64 value = u64{digits} << zeros % 30;
    RC_ASSERT(parse_size(format_size(value)) == value);
    RC_ASSERT(parse_rate(format_rate({value})).bits_per_second == value);
    RC_ASSERT(parse_time(format_time(Time{value})).count() == static_cast<i64>(value));
  }));
}

TEST(CoreClock, MultipliesAsExactlyAsItWouldDivide) {
  for (const u64 hertz : {50'000'000U, 322'265'625U, 333'000'000U, 375'000'000U, 1'000'000'000U,
                          1'234'567'891U, 3'000'000'000U}) {
    const Frequency frequency{hertz};
    const CoreClock clock(frequency, 64);
    for (Cycle from = 0; frequency.time_of(from) < 1000h; from += from / 16 + 1) {
      for (Cycle cycle = from; cycle < from + 40; ++cycle) {
        const Time edge = frequency.time_of(cycle);
        ASSERT_EQ(clock.time_of(cycle), edge) << hertz << " Hz, cycle " << cycle;
        ASSERT_EQ(std::tuple(clock.cycle_at(edge), clock.cycle_at(edge + Time{1})),
                  std::tuple(cycle, cycle + 1))
            << hertz << " Hz";
      }
    }
  }
}

TEST(CoreClock, APartlyFilledBeatTakesAWholeCycle) {
  const CoreClock clock(750_mhz, 128);
  EXPECT_EQ(std::tuple(clock.beats(0), clock.beats(128), clock.beats(129)), std::tuple(0, 1, 2));
}

TEST(CoreClock, ThreeCyclesAreEightNanosecondsForEver) {
  EXPECT_EQ(CoreClock().time_of(1).count(), 2666);
  EXPECT_EQ(CoreClock().time_of(375'000'000ULL * 3600), 1h);
  EXPECT_EQ(CoreClock().cycle_at(Time{2666}), 1);
  EXPECT_EQ(CoreClock().cycle_at(Time{2667}), 2);
  EXPECT_EQ(CoreClock().cycle_containing(Time{2665}), 0);
  EXPECT_EQ(CoreClock().cycle_containing(Time{2666}), 1);
}

enum class Colour : u8 { kDeepRed = 1, kBlue = 3 };

TEST(EnumNames, ComeFromTheEnumerators) {
  EXPECT_EQ(name_of(Colour::kDeepRed), "deep_red");
  EXPECT_EQ(name_of(Colour::kBlue), "blue");
  EXPECT_FALSE(is_named(Colour{2}));
  EXPECT_FALSE(is_named(Colour{200}));
}

TEST(Param, ChecksItsRangeAndSaysWhere) {
  ParamGroup group;
  Param<Size> mtu(&group, "mtu", 1024, {256, 4096, Steps::kPowersOfTwo}, "");
  mtu.read("2KiB", "a.yaml:1:2");
  EXPECT_EQ(*mtu, 2048);
  const auto read = [&](const char* text) { mtu.read(text, "a.yaml:3:4"); };
  expect_refusal(read, "1500", "a.yaml:3:4: mtu: '1500' is not allowed; the range is 256 to 4KiB");
  expect_refusal(read, "4294968320", "not allowed");  // 2^32 + 1024 must not wrap into range.
}

TEST(Ring, KeepsOrderWhileItGrowsAcrossItsWrap) {
  Ring<int> ring;
  int pushed = 0;
  for (int popped = 0; popped < 100; ++popped) {
    ring.push(pushed++);
    ring.push(pushed++);
    ASSERT_EQ(ring.pop(), popped);
  }
  EXPECT_EQ(ring.size(), 100);
}

}  // namespace
}  // namespace qedsim
