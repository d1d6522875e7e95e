#pragma once

#include <string>

#include "sim/scenario/expectation.h"

namespace qedsim::cli {

/// A table of each workload's goodput and latency, and the totals.
std::string summarise(const sim::Json& results);

/// These round to a readable unit, as in `1.05 MB` and `6.21 us`.
std::string rough_size(double bytes);
std::string rough_time(double nanoseconds);

}  // namespace qedsim::cli
