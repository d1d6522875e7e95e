// The bytes that a workload moves, and the files that they come from and go to.
#pragma once

#include "hal/base/file.h"
#include "sim/workloads/byte_pattern.h"
#include "sim/workloads/workload.h"

namespace qedsim::sim {

struct LargeSize : Size {
  using Value = u64;
};

/// The contents of a workload's messages: a file that is cut into pieces, a seeded pattern that
/// depends on the flow, the message and the offset, or a counter.
class Payload {
 public:
  Payload() = default;
  /// The pattern. It is endless unless `total_bytes` is given.
  Payload(u64 seed, std::string_view workload, u32 message_bytes,
          std::optional<u64> total_bytes = std::nullopt);
  /// Reads the file that `source` names, and sets `source` to its absolute path.
  Payload(Param<Text>& source, Plan& plan, u32 message_bytes);
  /// An endless row of little-endian 32-bit words that count from 0, cut into messages.
  static Payload counter(u32 message_bytes);

  // These three are not for an endless payload.
  [[nodiscard]] u64 total_bytes() const { return *total_bytes_; }
  /// The number of messages. An empty file is one empty message.
  [[nodiscard]] u64 file_messages() const;
  /// Words for an error message, which give the expected length and the key that has set it.
  [[nodiscard]] std::string expected_length() const;

  [[nodiscard]] u32 length_of(u64 message) const;
  [[nodiscard]] bool is_seeded() const { return !file_ && !is_counter_; }
  /// Empty unless the payload is seeded.
  [[nodiscard]] std::optional<BytePattern> pattern_of(u64 flow, u64 message) const;

  void fill(u64 flow, u64 message, ByteSpan bytes) const;
  /// Treats the flow's messages as one file, and copies from `offset` in it. Zeros follow its end.
  void fill_from(u64 flow, u64 offset, ByteSpan bytes) const;
  /// Counts the bytes that are wrong, missing or surplus.
  [[nodiscard]] u64 mismatches(u64 flow, u64 message, ByteView bytes) const;
  /// Counts only the wrong bytes, for a message that may have been cut short.
  [[nodiscard]] u64 wrong_bytes(u64 flow, u64 message, ByteView bytes) const;
  /// Words for an error message, which say where a message with mismatches first goes wrong.
  [[nodiscard]] std::string first_mismatch(u64 flow, u64 message, ByteView bytes) const;

 private:
  [[nodiscard]] std::string origin_of_counts(ByteView bytes) const;
  void fill_part(u64 flow, u64 message, u64 offset, ByteSpan bytes) const;

  u64 key_ = 0;
  u32 message_bytes_ = 0;
  bool is_counter_ = false;
  std::optional<std::vector<u8>> file_;
  std::optional<u64> total_bytes_;
};

/// Checks a flow's `sink_file`, and returns its path within the output folder.
std::filesystem::path claim_sink(const Param<Text>& sink, const std::string& flow, Plan& plan);

/// A file that is written as data arrives. Failures are InputErrors.
class SinkFile {
 public:
  explicit SinkFile(const std::filesystem::path& path);

  void append(ByteView bytes);
  void flush() { file_->close(); }

 private:
  std::unique_ptr<OutputFile> file_;
};

}  // namespace qedsim::sim
