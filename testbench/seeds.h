#pragma once

#include <cstdlib>

#include "hal/base/error.h"
#include "hal/base/quantity.h"
#include "hal/base/text.h"

namespace qedsim {

/// The first and the last seed of a random test: QEDSIM_SEEDS=FIRST..LAST, or else from 1.
inline std::pair<u64, u64> chosen_seeds(u64 default_last) {
  const char* seeds = std::getenv("QEDSIM_SEEDS");
  if (seeds == nullptr) return {1, default_last};
  const std::vector<std::string> parts = split(seeds, '.');
  if (parts.size() != 3) throw InputError("QEDSIM_SEEDS is FIRST..LAST");
  return {parse_count(parts.front()), parse_count(parts.back())};
}

}  // namespace qedsim
