// What the fuzzers attack. Each target mostly builds something valid and then damages it, since raw
// bytes seldom get past the first check; some of the time it uses the raw bytes all the same.
#pragma once

#include <algorithm>
#include <string_view>

#include "hal/base/types.h"

namespace qedsim::fuzz {

/// Turns a fuzzer's bytes into choices. When they run out, every choice is 0.
class Dice {
 public:
  explicit Dice(ByteView bytes) : bytes_(bytes) {}

  [[nodiscard]] bool spent() const { return bytes_.empty(); }

  /// Up to `count` bytes.
  ByteView take(std::size_t count) {
    const ByteView taken = bytes_.first(std::min(count, bytes_.size()));
    bytes_ = bytes_.subspan(taken.size());
    return taken;
  }
  u64 number(std::size_t bytes) {
    u64 value = 0;
    for (const u8 byte : take(bytes)) value = value << 8 | byte;
    return value;
  }
  /// `bound` is at most 2^16.
  u32 below(std::size_t bound) { return static_cast<u32>(number(bound > 256 ? 2 : 1) % bound); }
  bool one_in(u32 chances) { return below(chances) == chances - 1; }

  /// Half of the time it does nothing. Otherwise it changes a few bytes, or overwrites them all.
  void damage(ByteSpan bytes) {
    const u32 severity = below(8);
    if (severity == 7) std::ranges::copy(take(bytes.size()), bytes.begin());
    for (u32 i = 4; i <= severity && !bytes.empty(); ++i) {
      const u32 position = below(bytes.size());
      bytes[position] ^= static_cast<u8>(number(1));
    }
  }

 private:
  ByteView bytes_;
};

void fuzz_wqes(Dice& dice);
void fuzz_doorbells(Dice& dice);
void fuzz_ramrods(Dice& dice);
void fuzz_frames(Dice& dice);
void fuzz_selective(Dice& dice);
void fuzz_decode(Dice& dice);
void fuzz_wire_rules(Dice& dice);
void fuzz_rpc(Dice& dice);
void fuzz_mads(Dice& dice);
void fuzz_neighbours(Dice& dice);
void fuzz_tcp(Dice& dice);
void fuzz_scenario(Dice& dice);
void fuzz_columns(Dice& dice);
void fuzz_smc(Dice& dice);
void fuzz_mpa(Dice& dice);
void fuzz_rdmap(Dice& dice);
void fuzz_iwarp_ramrods(Dice& dice);

/// A process can run only one, since they share a simulation that is never reset.
struct Target {
  std::string_view name;
  void (*run)(Dice& dice);
  u32 quick_cases;
};

inline constexpr auto kTargets = std::to_array<Target>({{"scenario", &fuzz_scenario, 300},
                                                        {"columns", &fuzz_columns, 5000},
                                                        {"wqes", &fuzz_wqes, 500},
                                                        {"doorbells", &fuzz_doorbells, 500},
                                                        {"ramrods", &fuzz_ramrods, 1000},
                                                        {"frames", &fuzz_frames, 500},
                                                        {"selective", &fuzz_selective, 1000},
                                                        {"mads", &fuzz_mads, 3000},
                                                        {"neighbours", &fuzz_neighbours, 3000},
                                                        {"decode", &fuzz_decode, 20'000},
                                                        {"wire_rules", &fuzz_wire_rules, 3000},
                                                        {"rpc", &fuzz_rpc, 1000},
                                                        {"smc", &fuzz_smc, 10'000},
                                                        {"mpa", &fuzz_mpa, 5000},
                                                        {"rdmap", &fuzz_rdmap, 300},
                                                        {"iwarp_ramrods", &fuzz_iwarp_ramrods, 300},
                                                        {"tcp", &fuzz_tcp, 5000}});

}  // namespace qedsim::fuzz
