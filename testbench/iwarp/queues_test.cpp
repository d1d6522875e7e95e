// Runs the cases of testbench/queues on iWARP.
#include "testbench/iwarp/rig.h"

namespace qedsim::sim {
namespace {

class Queues : public Iwarp, public testing::WithParamInterface<std::string> {};

TEST_P(Queues, Case) {
  run([&] { run_case(cases().at(GetParam())); });
}

INSTANTIATE_TEST_SUITE_P(, Queues, testing::ValuesIn(Lab::case_names()),
                         [](const auto& row) { return row.param; });

}  // namespace
}  // namespace qedsim::sim
