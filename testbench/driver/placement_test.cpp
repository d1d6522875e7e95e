#include "sim/app/run/placement.h"

#include <gmock/gmock.h>

namespace qedsim::sim {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::unique_ptr<Scenario> scenario_with(const std::string& hosts, const std::string& fabric) {
  return parse_scenario(
      fmt::format("hosts: {}\nfabric: {}\n"
                  "workloads: [{{kind: verbs, from: h, to: h, pairing: permutation, size: 1}}]",
                  hosts, fabric),
      "placed.yaml");
}

/// How many nodes whose names start with `prefix` each rank has.
std::vector<u32> nodes_by_rank(const Scenario& scenario, u32 ranks, std::string_view prefix) {
  const Placement placement(scenario, ranks);
  std::vector<u32> counts(ranks);
  for (u32 node = 0; node < scenario.layout.nodes(); ++node) {
    if (scenario.layout.name(node).starts_with(prefix)) ++counts[placement.rank_of_node[node]];
  }
  return counts;
}

constexpr const char* kFourPods = "{topology: fat-tree, pods: 4, tors_per_pod: 2, cores: 4}";

TEST(Placement, SharesEachTierEquallyAndCutsAFatTreeOnlyAtItsCores) {
  const auto scenario = scenario_with("[{name: h, count: 16}]", kFourPods);
  EXPECT_THAT(nodes_by_rank(*scenario, 4, "h"), Each(4));
  EXPECT_THAT(nodes_by_rank(*scenario, 4, "tor"), Each(2));
  EXPECT_THAT(nodes_by_rank(*scenario, 4, "agg"), Each(2));
  EXPECT_THAT(nodes_by_rank(*scenario, 4, "core"), Each(1));

  const Placement placement(*scenario, 4);
  EXPECT_THAT(placement.notices, IsEmpty());
  const FabricLayout& layout = scenario->layout;
  const auto is_cut = [&](const FabricLayout::Link& link) {
    return placement.rank_of_node[link.one] != placement.rank_of_node[link.other];
  };
  // Each core has a cable to each pod, and shares a rank with one of them.
  EXPECT_EQ(std::ranges::count_if(layout.links(), is_cut), 4 * 3);
}

TEST(Placement, SharesHostsThatDoNotDivideEvenly) {
  const auto scenario = scenario_with("[{name: h, count: 16}]", kFourPods);
  EXPECT_THAT(nodes_by_rank(*scenario, 5, "h"), ElementsAre(3, 3, 4, 3, 3));
}

TEST(Placement, BalancesTheBusyHostsAndNotTheIdleOnes) {
  const auto scenario = scenario_with("[{name: h, count: 8}, {name: idle, count: 8}]", "{}");
  EXPECT_THAT(nodes_by_rank(*scenario, 2, "h"), ElementsAre(4, 4));
}

TEST(Placement, KeepsTheNicsOfAHostTogether) {
  const auto scenario = scenario_with("[{name: h, count: 3, nics: 2}]", "{}");
  EXPECT_THAT(Placement(*scenario, 3).rank_of_node, ElementsAre(0, 1, 2, 0, 1, 2, 0));
}

TEST(Placement, GivesASwitchARankOfItsOwnBeforeItLeavesOneIdle) {
  const Placement placement(*scenario_with("[{name: h, count: 2}]", "{}"), 5);
  EXPECT_THAT(placement.rank_of_node, ElementsAre(0, 1, 2));
  EXPECT_THAT(placement.notices, ElementsAre(HasSubstr("only 3 of the 5 ranks")));
}

}  // namespace
}  // namespace qedsim::sim
