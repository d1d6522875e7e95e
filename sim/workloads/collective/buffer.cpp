#include "sim/workloads/collective/buffer.h"

#include <algorithm>
#include <numeric>

namespace qedsim::sim::collective {
namespace {

ByteView bytes_in(const std::vector<u64>& words, u32 length) {
  return {reinterpret_cast<const u8*>(words.data()), length};
}

std::vector<u64> words_in(ByteView bytes) {
  std::vector<u64> words(divide_up(bytes.size(), kWordBytes));
  std::ranges::copy(bytes, reinterpret_cast<u8*>(words.data()));
  return words;
}

}  // namespace

Chunk::Chunk(const Shape& shape, u32 block, u64 position)
    : index(block * shape.chunks_per_block() + position),
      offset(shape.start_of(block) + position * shape.chunk_bytes),
      length(static_cast<u32>(
          std::clamp(shape.start_of(block + 1), offset, offset + shape.chunk_bytes) - offset)) {}

RankBuffer::Words RankBuffer::sum_of_inputs(const Chunk& chunk, RankRange ranks) const {
  const u64 upper = Random::mix(key_ + ranks.end) + chunk.offset;
  const u64 lower = Random::mix(key_ + ranks.first) + chunk.offset;
  Words words(divide_up(chunk.length, kWordBytes));
  u64 offset = 0;
  for (u64& word : words) {
    word = Random::mix(upper + offset) - Random::mix(lower + offset);
    offset += kWordBytes;
  }
  return words;
}

void RankBuffer::read(const Chunk& chunk, ByteSpan bytes) const {
  const auto copy = [&](const Words& words) {
    std::ranges::copy(bytes_in(words, chunk.length), bytes.begin());
  };
  const auto changed = changed_.find(chunk.index);
  changed != changed_.end() ? copy(changed->second) : copy(sum_of_inputs(chunk, own_));
}

void RankBuffer::add(const Chunk& chunk, ByteView bytes) {
  const auto [changed, is_new] = changed_.try_emplace(chunk.index);
  Words& sum = changed->second;
  if (is_new) sum = sum_of_inputs(chunk, own_);
  std::ranges::transform(sum, words_in(bytes), sum.begin(), std::plus());
}

void RankBuffer::write(const Chunk& chunk, ByteView bytes) {
  changed_[chunk.index] = words_in(bytes);
}

u64 RankBuffer::mismatches(const Chunk& chunk, RankRange ranks) const {
  std::vector<u8> found(chunk.length);
  read(chunk, found);
  const Words sum = sum_of_inputs(chunk, ranks);
  const ByteView expected = bytes_in(sum, chunk.length);
  if (std::equal(found.data(), found.data() + found.size(), expected.data())) return 0;
  return std::transform_reduce(found.begin(), found.end(), expected.begin(), u64{0}, std::plus(),
                               std::not_equal_to());
}

}  // namespace qedsim::sim::collective
