#pragma once

#include "sim/ranks/ranks.h"

namespace qedsim::sim {

/// Collective. The candidate of any rank that has the smallest edit distance to `word`.
std::string nearest_anywhere(Ranks& ranks, std::string_view word,
                             const std::vector<std::string>& own);

}  // namespace qedsim::sim
