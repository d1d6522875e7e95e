#pragma once

#include <array>
#include <memory>
#include <vector>

#include "hal/base/types.h"

namespace qedsim::nic {

/// An on-chip table whose entries take the simulator's memory only from their first use. Most NICs
/// of a large fabric use a few entries of each table. An entry starts as `T{}`, and never moves.
template <class T>
class SparseTable {
 public:
  explicit SparseTable(std::size_t size) : size_(size), chunks_(divide_up(size, kChunkEntries)) {}

  [[nodiscard]] std::size_t size() const { return size_; }

  T& operator[](std::size_t index) {
    std::unique_ptr<Chunk>& chunk = chunks_[index / kChunkEntries];
    if (!chunk) [[unlikely]]
      make(chunk);
    return (*chunk)[index % kChunkEntries];
  }
  /// Reads an entry without making it.
  const T& operator[](std::size_t index) const {
    static const T kUnused{};
    const std::unique_ptr<Chunk>& chunk = chunks_[index / kChunkEntries];
    return chunk ? (*chunk)[index % kChunkEntries] : kUnused;
  }

  /// Visits every entry that has been used, and some that have not.
  void for_each(const auto& visit) {
    for (const std::unique_ptr<Chunk>& chunk : chunks_) {
      if (!chunk) continue;
      for (T& entry : *chunk) visit(entry);
    }
  }

 private:
  static constexpr std::size_t kChunkEntries = 16;
  using Chunk = std::array<T, kChunkEntries>;

  [[gnu::noinline, gnu::cold]] static void make(std::unique_ptr<Chunk>& chunk) {
    chunk = std::make_unique<Chunk>();
  }

  std::size_t size_;
  std::vector<std::unique_ptr<Chunk>> chunks_;
};

}  // namespace qedsim::nic
