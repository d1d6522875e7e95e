#include "sim/workloads/byte_pattern.h"

#include <algorithm>
#include <cstring>

#include "hal/base/random.h"

namespace qedsim::sim {
namespace {

constexpr u64 kWordStep = Random::kGoldenGamma;

/// The pattern is made two words at a time, since every 64-bit machine has 128-bit vectors.
using WordPair [[gnu::vector_size(2 * sizeof(u64))]] = u64;

/// Cuts `bytes`, which lie at `offset` in the pattern, into pieces. Calls `visit_pair(place, pair)`
/// for the pairs of words in its middle, and `visit_rest(piece, word)` for the pieces at its ends,
/// which are the low bytes of `word`.
template <class Byte>
void for_each_piece(BytePattern pattern, u64 offset, std::span<Byte> bytes, const auto& visit_pair,
                    const auto& visit_rest) {
  constexpr u64 kWord = BytePattern::kWordBytes;
  constexpr u64 kPairsAtOnce = 8;
  u64 word = pattern.first_word + offset / kWord * kWordStep;
  const auto pass_word_from = [&](u64 byte) {
    const u64 size = std::min<u64>(bytes.size(), kWord - byte);
    visit_rest(bytes.first(size), word >> 8 * byte);
    bytes = bytes.subspan(size);
    word += kWordStep;
  };
  if (offset % kWord != 0 && !bytes.empty()) pass_word_from(offset % kWord);

  WordPair pair{word, word + kWordStep};
  const auto pass_pair = [&] {
    visit_pair(bytes.data(), pair);
    bytes = bytes.subspan(sizeof pair);
    pair += 2 * kWordStep;
  };
  while (bytes.size() >= kPairsAtOnce * sizeof pair) {
#pragma GCC unroll 8
    for (u64 i = 0; i < kPairsAtOnce; ++i) pass_pair();
  }
  while (bytes.size() >= sizeof pair) pass_pair();

  word = pair[0];
  while (!bytes.empty()) pass_word_from(0);
}

}  // namespace

BytePattern BytePattern::starting_with(u64 offset, ByteView bytes) {
  // The bytes are the upper part of one word and the lower part of the next. A carry only moves
  // upwards, so the latter gives the lower part of the former.
  const u64 skipped = offset % kWordBytes;
  std::array<u64, 2> words{};
  std::copy_n(bytes.begin(), std::min<u64>(bytes.size(), kWordBytes),
              reinterpret_cast<u8*>(words.data()) + skipped);
  const u64 word = words[0] | ((words[1] - kWordStep) & low_bits(8 * static_cast<u32>(skipped)));
  return {word - offset / kWordBytes * kWordStep};
}

void BytePattern::fill(u64 offset, ByteSpan bytes) const {
  for_each_piece(
      *this, offset, bytes,
      [](u8* place, WordPair pair) { std::memcpy(place, &pair, sizeof pair); },
      [](ByteSpan piece, u64 word) { std::memcpy(piece.data(), &word, piece.size()); });
}

bool BytePattern::matches(u64 offset, ByteView bytes) const {
  WordPair differences{};
  bool ends_match = true;
  for_each_piece(
      *this, offset, bytes,
      [&](const u8* place, WordPair expected) {
        WordPair actual;
        std::memcpy(&actual, place, sizeof actual);
        differences |= actual ^ expected;
      },
      [&](ByteView piece, u64 word) {
        ends_match &= std::memcmp(piece.data(), &word, piece.size()) == 0;
      });
  return ends_match && (differences[0] | differences[1]) == 0;
}

}  // namespace qedsim::sim
