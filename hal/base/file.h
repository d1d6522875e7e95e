// Access to real files, outside the simulation. Every failure throws an InputError that names the
// file and the cause.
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

/// Writes the file atomically. In an output folder, the `Ledger` prevents this function and
/// `create_for_child` from overwriting a file that the user made or edited.
void replace_file(const std::filesystem::path& path, std::string_view text);
/// Makes an empty file for a child process to write to.
void create_for_child(const std::filesystem::path& path);
/// Makes an empty folder for a child process to fill. If the folder holds files that qedsim does
/// not know, it is first set aside.
void create_folder_for_child(const std::filesystem::path& path);
/// Call this when that child has ended. It records the files, or removes the folder if it is empty.
void finish_folder_for_child(const std::filesystem::path& path);

/// Where built twins and kernels are kept: `$QEDSIM_CACHE`, or else `qedsim` in `$XDG_CACHE_HOME`
/// or in `~/.cache`. It may not exist yet.
std::filesystem::path cache_folder();

/// A new folder in `$TMPDIR` or in /tmp, which is removed when the object ends.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Returns the number of bytes written. If that is less than `text.size()`, `errno` has the cause.
std::size_t write_all(int descriptor, std::string_view text);

u64 physical_memory_bytes();
/// The peak resident memory of this process, or 0 if the system does not report it.
u64 peak_memory_bytes();

/// The length and the CRC of a whole file.
struct Fingerprint {
  static Fingerprint of(std::string_view bytes);

  void add(std::string_view bytes);
  /// Formats the fingerprint as `SIZE:CRC`.
  [[nodiscard]] std::string text() const;
  bool operator==(const Fingerprint&) const = default;

  u64 size = 0;
  u64 crc64 = 0;
};

/// A file that grows during a run. It is open only while a block is appended, since a run may write
/// more files than it can have open descriptors.
class OutputFile {
 public:
  /// Creates an empty file by means of `replace_file`.
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view text);
  /// Writes the buffered bytes. The owner must call this, since the destructor normally does not
  /// write them.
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
