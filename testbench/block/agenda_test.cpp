#include "model/kernel/agenda.h"

#include <gmock/gmock.h>

#include <functional>

#include "hal/base/random.h"
#include "model/kernel/tournament.h"

namespace qedsim {
namespace {

using testing::ElementsAre;

TEST(Tournament, FindsTheFirstOfTheEarliest) {
  Tournament tournament;
  std::vector<Time> times;
  Random random(1, "tournament");
  for (int round = 0; round < 5000; ++round) {
    if (round % 100 == 0) {
      ASSERT_EQ(tournament.add(), times.size());
      times.push_back(kForever);
    }
    const u64 place = random.below(times.size());
    times[place] = random.below(4) == 0 ? kForever : Time{random.below(8)};
    tournament.set(place, times[place]);
    const auto earliest = std::ranges::min_element(times);
    ASSERT_EQ(tournament.earliest().time, *earliest);
    if (*earliest == kForever) continue;
    ASSERT_EQ(tournament.earliest().place, earliest - times.begin());
    std::vector<Time> others = times;
    others[tournament.earliest().place] = kForever;
    ASSERT_EQ(tournament.runner_up().time, std::ranges::min(others));
  }
}

/// What happened, the time that it saw, and SystemC's, both in nanoseconds.
using Sighting = std::tuple<char, i64, i64>;

/// An alarm that rings every 10 ns from 10 to 40, and a process of SystemC's.
class Alarms : public testing::Test, public Alarm {
 protected:
  Alarms() {
    ring_at(10ns);
    sc_core::sc_spawn_options options;
    options.spawn_method();
    options.dont_initialize();
    options.set_sensitivity(&event);
    sc_core::sc_spawn([this] { note('p'); }, "process", &options);
    sc_core::sc_start(to_systemc(1ns));
  }

  std::vector<Sighting> seen;
  sc_core::sc_event event;
  std::function<void(Time)> on_ring = [](Time) {};

 private:
  void note(char what) { seen.emplace_back(what, agenda::now() / 1ns, systemc_now() / 1ns); }

  Time ring(Time now) override {
    note('a');
    on_ring(now);
    return now < 40ns ? now + 10ns : kForever;
  }
};

TEST_F(Alarms, KeepToSystemCsTimeUnderScStart) {
  sc_core::sc_start();
  EXPECT_THAT(seen, ElementsAre(Sighting('a', 10, 10), Sighting('a', 20, 20), Sighting('a', 30, 30),
                                Sighting('a', 40, 40)));
}

TEST_F(Alarms, LeadSystemCToJustShortOfTheEndOfTheRun) {
  agenda::run_for(39ns);
  EXPECT_THAT(seen,
              ElementsAre(Sighting('a', 10, 10), Sighting('a', 20, 10), Sighting('a', 30, 10)));
  EXPECT_EQ(agenda::now(), 40ns);
}

TEST_F(Alarms, NeverPassAProcessThatIsDue) {
  agenda::notify_at(event, 25ns);
  agenda::run_for(1us);
  EXPECT_THAT(seen, ElementsAre(Sighting('a', 10, 10), Sighting('a', 20, 10), Sighting('p', 25, 25),
                                Sighting('a', 30, 30), Sighting('a', 40, 30)));
}

TEST_F(Alarms, NeverPassAProcessThatTheyWake) {
  on_ring = [this](Time now) {
    if (now == 20ns) agenda::notify_at(event, now);
  };
  agenda::run_for(1us);
  EXPECT_THAT(seen, ElementsAre(Sighting('a', 10, 10), Sighting('a', 20, 10), Sighting('p', 20, 20),
                                Sighting('a', 30, 30), Sighting('a', 40, 30)));
}

}  // namespace
}  // namespace qedsim
