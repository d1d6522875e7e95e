// Files of the real machine. Every failure is an InputError that names the file and the cause.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "hal/base/types.h"

namespace qedsim {

std::vector<u8> read_file(const std::filesystem::path& path, u64 size_limit);

/// Makes the folder and its parents, unless they exist.
void make_folder(const std::filesystem::path& path);

/// The file appears whole or not at all. In an output folder, a `Ledger` keeps this and the next
/// from replacing anything of the user's.
void replace_file(const std::filesystem::path& path, std::string_view text);
/// Makes an empty file for a child process to write to.
void create_for_child(const std::filesystem::path& path);

/// Returns how many bytes were written. If that is not all, `errno` has the cause.
std::size_t write_all(int descriptor, std::string_view text);

u64 physical_memory_bytes();
/// The most that this program has had resident, or 0 if the system does not say.
u64 peak_memory_bytes();

/// The length and the CRC of all of a file.
struct Fingerprint {
  static Fingerprint of(std::string_view bytes);

  void add(std::string_view bytes);
  /// As `SIZE:CRC`.
  [[nodiscard]] std::string text() const;
  bool operator==(const Fingerprint&) const = default;

  u64 size = 0;
  u64 crc64 = 0;
};

/// A file that grows as a run goes on. It is open only while a block is appended, since a run may
/// have more files than descriptors.
class OutputFile {
 public:
  /// Makes it empty, as `replace_file` does.
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view text);
  /// Writes the last bytes, and must be called.
  void close();

 private:
  void flush();

  std::filesystem::path path_;
  std::string pending_;
  Fingerprint written_;
};

/// Throws for a failed call on `path`, with the cause that `errno` gives.
[[noreturn]] void throw_file_error(std::string_view action, const std::filesystem::path& path);

}  // namespace qedsim
