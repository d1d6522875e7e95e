// Each twin against its C++ block, under random input and random back-pressure.
#include "rtl/seat/lockstep.h"

#include <gtest/gtest.h>

#include <map>

#include "rtl/seat/rules.h"
#include "rtl/seat/sleep_check.h"
#include "rtl/verilate/build.h"
#include "rtl/verilate/tools.h"
#include "testbench/rtl/stimulus.h"

namespace qedsim::rtl {
namespace {

const bool kIsSlow = std::getenv("QEDSIM_SLOW") != nullptr;

struct Shape {
  const char* name;
  void (*set)(nic::NicParams&);
  /// With one of everything, much of a twin cannot be reached.
  double least_coverage = 0.95;
};

/// Few of everything, and no power of two where another size is allowed, so that all wraps often.
void set_small(nic::NicParams& params) {
  params.cnq.coalescing = 40ns;
  params.pbl_walker.lines = 4;
  params.pbl_walker.misses = 3;
  params.pbl_walker.queue = 5;
  params.qp_context.entries = 7;
  params.qp_context.ways = 3;
  params.rate_limiter.catch_up = 7;
}

void set_least(nic::NicParams& params) {
  params.cnq.coalescing = 0ns;
  params.pbl_walker.lines = 1;
  params.pbl_walker.misses = 1;
  params.pbl_walker.queue = 1;
  params.qp_context.entries = 1;
  params.clock = 50_mhz;
  params.rate_limiter.catch_up = 0;
  params.rate_limiter.max_rate = 12_gbps;
}

std::vector<Shape> shapes() {
  if (!kIsSlow) return {{"Small", set_small}};
  return {{"Small", set_small}, {"Usual", [](nic::NicParams&) {}}, {"Least", set_least, 0.8}};
}

/// The share of Verilator's line coverage points that any instance of their module has reached.
double coverage_of(const TwinCore& twin, const std::string& name, std::string& missed) {
  const std::filesystem::path file = testing::TempDir() + name + std::to_string(getpid()) + ".dat";
  twin.write_coverage(file);
  std::map<std::string, bool> points;
  for (const std::string& line : split(read_text(file), '\n')) {
    if (!line.starts_with("C '")) continue;
    const std::size_t start = line.rfind('/', line.find("\1l\2"));
    points[line.substr(start, line.find("\1page") - start)] |= !line.ends_with("' 0");
  }
  std::filesystem::remove(file);
  double reached = 0;
  for (const auto& [point, is_reached] : points) {
    reached += is_reached ? 1 : 0;
    if (!is_reached) missed += point + "\n";
  }
  std::ranges::replace_if(
      missed, [](char c) { return c == '\1' || c == '\2'; }, ' ');
  return reached / static_cast<double>(points.size());
}

using RandomLockstep = testing::TestWithParam<std::tuple<std::string, Shape>>;

TEST_P(RandomLockstep, TwinEqualsItsBlock) {
  const auto& [block, shape] = GetParam();
  const BlockKind& kind = block_kind(block);
  const Pinout& pinout = kind.pinout;
  nic::NicParams params;
  shape.set(params);
  // Whatever has no reset powers up as noise.
  TwinCore twin(load_twin(pinout, {.design = {.verilator_args = {"--no-coverage-toggle"}},
                                   .nic_parameters = kind.parameters(params),
                                   .coverage = true}),
                {.seed = 7});
  const auto lockstep = Lockstep::make(Comparison::kCycle, pinout, twin, kind.model(params));
  const Rules rules = rules_for(kind, params);
  SleepCheck sleep(pinout, nullptr);
  const auto stimulus = Stimulus::make(pinout, params);

  const u64 cycles = kIsSlow ? 1'000'000 : 40'000;
  std::vector<u64> transfers(pinout.streams.size());
  Levels levels(pinout.words);
  Cycle& now = levels[Pinout::kNow];
  try {
    for (u64 i = 0; i < cycles; ++i) {
      twin.clock(levels);
      const Cycle model_due = lockstep->follow(levels);
      if (rules) rules(levels);
      sleep.follow(levels);
      for (std::size_t s = 0; s < transfers.size(); ++s) {
        transfers[s] += pinout.streams[s].moves(levels) ? 1 : 0;
      }
      // Now and then the clock stops while it may, as it does in a NIC.
      const bool may_sleep = levels[Pinout::kIdle] != 0 && stimulus->random.below(8) == 0;
      const Cycle deadline = levels[Pinout::kDeadline] > now ? levels[Pinout::kDeadline] : kNever;
      now = may_sleep ? std::min({model_due, deadline, now + 1 + stimulus->random.below(1000)})
                      : now + 1;
      stimulus->drive(levels);
    }
  } catch (const BlockFailure& failure) {
    lockstep->write_history(testing::TempDir() + block + ".vcd", *params.clock);
    FAIL() << "cycle " << now << ": " << failure.what() << "; see " << testing::TempDir() << block
           << ".vcd";
  }

  for (std::size_t s = 0; s < transfers.size(); ++s) {
    EXPECT_GT(transfers[s], cycles / 5000) << pinout.streams[s].name;
  }
  std::string missed;
  const double coverage = coverage_of(twin, block, missed);
  fmt::print("{} cycles; line coverage {:.1f}%\n{}", cycles, 100 * coverage, missed);
  EXPECT_GE(coverage, shape.least_coverage);
}

INSTANTIATE_TEST_SUITE_P(
    Twins, RandomLockstep,
    testing::Combine(testing::Values("cnq", "pbl_walker", "qp_context", "rate_limiter", "icrc"),
                     testing::ValuesIn(shapes())),
    [](const auto& row) { return std::get<0>(row.param) + "_" + std::get<1>(row.param).name; });

}  // namespace
}  // namespace qedsim::rtl
