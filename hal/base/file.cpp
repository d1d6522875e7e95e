#include "hal/base/file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>

#include "hal/base/error.h"
#include "hal/base/quantity.h"

namespace qedsim {

void throw_file_error(std::string_view action, const std::filesystem::path& path) {
  const char* cause = std::strerror(errno);
  throw InputError(fmt::format("cannot {} '{}': {}", action, path.string(), cause));
}

std::vector<u8> read_file(const std::filesystem::path& path, u64 size_limit) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             &std::fclose);
  if (!file) throw_file_error("read", path);
  const auto check_size = [&](u64 size) {
    if (size <= size_limit) return;
    throw InputError(
        fmt::format("'{}' is larger than the limit of {}", path.string(), format_size(size_limit)));
  };

  // A pipe has no size, so the limit is checked while reading too.
  std::vector<u8> bytes;
  std::error_code no_size;
  if (const u64 size = std::filesystem::file_size(path, no_size); !no_size) {
    check_size(size);
    bytes.reserve(size);
  }
  Bytes<64_KiB> block;
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) throw_file_error("read", path);
    check_size(bytes.size() + count);
    bytes.insert(bytes.end(), block.begin(), block.begin() + count);
  }
  return bytes;
}

void make_folder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) {
    throw InputError(
        fmt::format("cannot make the folder '{}': {}", path.string(), error.message()));
  }
}

u64 physical_memory_bytes() {
  return static_cast<u64>(sysconf(_SC_PHYS_PAGES)) * static_cast<u64>(sysconf(_SC_PAGESIZE));
}

/// `getrusage` would count what the parent process held before it started this one.
u64 peak_memory_bytes() {
  std::ifstream status("/proc/self/status");
  u64 kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kibibytes) break;
  }
  return kibibytes * 1024;
}

}  // namespace qedsim
