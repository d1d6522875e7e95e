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
  std::vector<std::string> hosts;     ///< Hosts and groups; none means all.
  std::string origin;                 ///< Where it was asked for.
  std::vector<std::string> plusargs;  ///< Each with its `+`.
  Initial initial = Initial::kRandom;
  bool optional = false;  ///< The run may pass though the block makes no transfer.
};

}  // namespace qedsim::rtl
