#pragma once

#include <unordered_map>

#include "hal/base/random.h"
#include "sim/workloads/collective/schedule.h"

namespace qedsim::sim::collective {

/// Buffers are cut, and summed, in little-endian words of this size. The last word may be short.
inline constexpr u32 kWordBytes = sizeof(u64);

/// What all ranks of a collective know before it runs.
struct Shape {
  Op op;
  Algorithm algorithm;
  u32 ranks;
  u64 bytes;  ///< Of each rank's buffer.
  /// The longest message, in whole words. Each block is cut into chunks of this size.
  u32 chunk_bytes;

  /// Blocks are whole words, and differ by at most one.
  [[nodiscard]] u64 start_of(u32 block) const {
    return std::min(bytes, divide_up(bytes, kWordBytes) * block / ranks * kWordBytes);
  }
  [[nodiscard]] u64 largest_block() const {
    return divide_up(divide_up(bytes, kWordBytes), ranks) * kWordBytes;
  }
  [[nodiscard]] u64 chunks_per_block() const { return divide_up(largest_block(), chunk_bytes); }
};

/// A part of a buffer. It is empty if it lies beyond the end of one of the smaller blocks.
struct Chunk {
  Chunk(const Shape& shape, u32 block, u64 position);

  u64 index;  ///< Among all of the buffer's chunks.
  u64 offset;
  u32 length;
};

/// One rank's buffer. A chunk holds the rank's input until something is added or copied to it, and
/// takes memory only from then until it is released.
///
/// Every word of every input looks random. Rank `r`'s is the difference of two hashes, of `r + 1`
/// and of `r`, so the sum over a range of ranks is known without adding them all.
class RankBuffer {
 public:
  RankBuffer(u32 rank, Random random) : own_{rank, rank + 1}, random_(random) {}

  /// Draws the inputs of the next collective.
  void refill() { key_ = random_.next(); }

  void read(const Chunk& chunk, ByteSpan bytes) const;
  void add(const Chunk& chunk, ByteView bytes);
  void write(const Chunk& chunk, ByteView bytes);
  void release(const Chunk& chunk) { changed_.erase(chunk.index); }

  /// Counts the bytes in which the chunk differs from the sum of the inputs of `ranks`.
  [[nodiscard]] u64 mismatches(const Chunk& chunk, RankRange ranks) const;

 private:
  using Words = std::vector<u64>;

  [[nodiscard]] Words sum_of_inputs(const Chunk& chunk, RankRange ranks) const;

  RankRange own_;
  Random random_;
  u64 key_ = 0;
  std::unordered_map<u64, Words> changed_;  ///< By the chunk's index.
};

}  // namespace qedsim::sim::collective
