// The bytes that a workload moves, and the files that they come from and go to.
#pragma once

#include "hal/base/file.h"
#include "sim/workloads/workload.h"

namespace qedsim::sim {

struct LargeSize : Size {
  using Value = u64;
};

/// A file in pieces, or a seeded pattern that depends on flow, message and offset.
class Payload {
 public:
  Payload() = default;
  /// With `total_bytes` it has an end, as a file has.
  Payload(u64 seed, std::string_view workload, u32 message_bytes,
          std::optional<u64> total_bytes = std::nullopt);
  /// Reads the file that `source` names, and leaves its absolute path there.
  Payload(Param<Text>& source, Plan& plan, u32 message_bytes);

  // These three are for a payload that has an end.
  [[nodiscard]] u64 total_bytes() const { return *total_bytes_; }
  /// How many messages it makes. An empty file makes one.
  [[nodiscard]] u64 file_messages() const;
  /// For an error: how long it should be, and which key says so.
  [[nodiscard]] std::string expected_length() const;

  [[nodiscard]] u32 length_of(u64 message) const;

  void fill(u64 flow, u64 message, ByteSpan bytes) const;
  /// From `offset` on in all the messages, end to end. Zeros follow the last.
  void fill_from(u64 flow, u64 offset, ByteSpan bytes) const;
  /// The bytes that are wrong, missing or surplus.
  [[nodiscard]] u64 mismatches(u64 flow, u64 message, ByteView bytes) const;
  /// Only those that are wrong, for a message that may have been cut short.
  [[nodiscard]] u64 wrong_bytes(u64 flow, u64 message, ByteView bytes) const;

 private:
  [[nodiscard]] u64 first_word(u64 flow, u64 message) const;
  void fill_part(u64 flow, u64 message, u64 offset, ByteSpan bytes) const;

  u64 key_ = 0;
  u32 message_bytes_ = 0;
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
