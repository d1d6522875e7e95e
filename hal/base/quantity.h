// Numbers with units, as people write them. Each parser throws an InputError that names the cause.
#pragma once

#include <string>
#include <string_view>

#include "hal/base/units.h"

namespace qedsim {

/// Accepts a decimal number, optionally with `_` between digits or an exponent, or a hexadecimal
/// number after `0x`.
u64 parse_count(std::string_view text);
/// KB and MB are decimal, KiB and MiB binary, and a bare number is bytes.
u64 parse_size(std::string_view text);
/// A time needs a unit, from `ps` to `min`, unless it is 0.
Time parse_time(std::string_view text);
/// Accepts forms such as `100Gbps`, `100 Gb/s` and `100G`.
BitRate parse_rate(std::string_view text);
bool parse_flag(std::string_view text);

// Each formatter returns the shortest exact spelling, which the matching parser accepts.
std::string format_size(u64 bytes);
std::string format_time(Time time);
std::string format_rate(BitRate rate);

}  // namespace qedsim
