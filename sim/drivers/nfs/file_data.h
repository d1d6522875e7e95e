#pragma once

#include <functional>
#include <map>
#include <vector>

#include "hal/base/units.h"

namespace qedsim::nfs {

/// The contents of a file. It stores no length, and bytes that were never written read as zeros.
/// Only blocks that differ from an expected pattern are stored, so a long transfer of known bytes
/// needs no memory.
class FileData {
 public:
  /// Fills `bytes` with the file's expected contents from `offset` on.
  using Pattern = std::function<void(u64 offset, ByteSpan bytes)>;

  FileData() = default;
  /// The initial contents are the first `size` bytes of `pattern`.
  explicit FileData(Pattern pattern, u64 size = 0);

  void read(u64 offset, ByteSpan bytes) const;
  void write(u64 offset, ByteView bytes);
  /// Zeroes everything from `size` on.
  void truncate(u64 size);

  [[nodiscard]] u64 stored_bytes() const { return stored_.size() * kBlockBytes; }

 private:
  static constexpr u64 kBlockBytes = 4_KiB;
  using Block = Bytes<kBlockBytes>;

  [[nodiscard]] bool follows_pattern(u64 block) const {
    return block < follows_pattern_.size() && follows_pattern_[block];
  }
  void put(u64 block, ByteView bytes);

  Pattern pattern_;
  // A block either follows the pattern, is stored, or is all zeros.
  std::vector<bool> follows_pattern_;
  std::map<u64, Block> stored_;
};

}  // namespace qedsim::nfs
