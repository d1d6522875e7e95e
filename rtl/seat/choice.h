#pragma once

#include "rtl/verilate/build.h"

namespace qedsim::rtl {

/// How lockstep compares a twin with its C++ block.
enum class Comparison : u8 { kCycle, kTransaction };

/// What registers and memories hold at power-up.
enum class Initial : u8 { kRandom, kZero };

/// A twin that the user has asked for.
struct TwinChoice {
  std::string block;
  Design design;
  std::vector<std::string> hosts;     ///< Host and group names. Empty means all hosts.
  std::string origin;                 ///< Where the user asked for it, for error messages.
  std::vector<std::string> plusargs;  ///< Each includes its leading `+`.
  Initial initial = Initial::kRandom;
  bool optional = false;  ///< If true, the run passes even if the block makes no transfer.
};

}  // namespace qedsim::rtl
