#include "firmware/management/init_values.h"

#include "hal/hsi/registers.h"

namespace qedsim::management {
namespace {

using Words = std::vector<u32>;

/// Copies a range of the driver's run-time values to internal registers.
struct Copy {
  u32 first_value;
  u32 words;
  u32 address;
};

/// The first lines of the ILT's clients come before the ILT, because the device reads them when
/// a line is written.
constexpr auto kCopies = std::to_array<Copy>({
    {5948, 1, hsi::grc::kFirstConnectionLine},
    {5950, 1, hsi::grc::kFirstTidLine},
    {5967, 2 * hsi::grc::kIlt.count, hsi::grc::kIlt.base},
    {762, 736, hsi::grc::kStatusBlockAddress.base},
    {26, 736, hsi::grc::kStatusBlockTimers.base},
    {1498, 4416, hsi::grc::kIndexTimers.base},
});

/// Each operation is two words. The first operation skips the others, except in the phase that
/// initializes the function.
Words script() {
  constexpr u32 kIfPhase = 3;
  constexpr u32 kFunctionPhase = 2;
  constexpr u32 kOfAnyFunction = 0xffff'0000;
  constexpr u32 kWriteRunTimeValues = 0x31;
  constexpr u32 kByDmae = 1U << 8;
  Words words{kIfPhase | u32{kCopies.size()} << 16, kFunctionPhase | kOfAnyFunction};
  for (const Copy& copy : kCopies) {
    words.push_back(kWriteRunTimeValues | (copy.words > 1 ? kByDmae : 0) | copy.address / 4 << 9);
    words.push_back(copy.words | copy.first_value << 16);
  }
  return words;
}

}  // namespace

std::vector<u8> init_values_file() {
  constexpr u32 kVersion = 0x0001'3b08;  // 8.59.1.0, from the lowest byte up.
  constexpr std::size_t kDebugTables = 19;
  // The version, the script, constants, modes, RAM offsets, and one overlay with no code.
  const std::array<Words, 6> sections{{{kVersion, 0, 0, 0}, script(), {}, {}, {}, {0x100, 0}}};

  // Word 0 is the offset of the debug part. A table then gives each section's offset, counted from
  // the table, and its length.
  Words file(1);
  u32 offset = 8 * sections.size();
  for (const Words& section : sections) {
    const auto bytes = static_cast<u32>(4 * section.size());
    file.insert(file.end(), {offset, bytes});
    offset += bytes;
  }
  for (const Words& section : sections) file.insert(file.end(), section.begin(), section.end());
  file[0] = static_cast<u32>(4 * file.size());
  file.resize(file.size() + 2 * kDebugTables);

  std::vector<u8> bytes;
  for (const u32 word : file) {
    for (const u32 shift : {0U, 8U, 16U, 24U}) bytes.push_back(static_cast<u8>(word >> shift));
  }
  return bytes;
}

}  // namespace qedsim::management
