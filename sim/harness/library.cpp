#include "sim/harness/library.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hal/base/error.h"
#include "hal/base/file.h"
#include "sim/harness/guard.h"

namespace qedsim::harness {
namespace {

constexpr int kLoadFlags = RTLD_NOW | RTLD_LOCAL;

/// Copies the library to an in-memory file, and returns the copy's path. The dynamic loader maps
/// each file only once, so each further instance needs its own file. The copy stays open, which
/// keeps its path unique and lets a debugger read it.
std::string copy_in_memory(const std::filesystem::path& path) {
  const std::vector<u8> bytes = read_file(path, physical_memory_bytes());
  const int file = memfd_create(path.filename().c_str(), MFD_CLOEXEC);
  if (file < 0 || write(file, bytes.data(), bytes.size()) != std::ssize(bytes)) {
    throw_file_error("copy", path);
  }
  return fmt::format("/proc/{}/fd/{}", getpid(), file);
}

}  // namespace

DriverMain load_driver(const std::filesystem::path& path) {
  const bool is_loaded = dlopen(path.c_str(), kLoadFlags | RTLD_NOLOAD) != nullptr;
  const std::string file = is_loaded ? copy_in_memory(path) : path.string();
  // dlopen is guarded because a truncated file crashes the loader, and because the library's
  // constructors are the user's code.
  void* handle = nullptr;
  if (Guard::run([&] { handle = dlopen(file.c_str(), kLoadFlags); }, 1min).ending !=
      Guard::Ending::kReturned) {
    throw InputError(fmt::format("'{}' crashed while it was being loaded", path.string()));
  }
  if (handle == nullptr) throw InputError(fmt::format("cannot load it: {}", dlerror()));

  void* entry = dlsym(handle, "qedsim_driver_main");
  if (entry == nullptr) {
    throw InputError(fmt::format(
        "'{}' has no qedsim_driver_main; include sim/harness/qedsim_driver.h and define it",
        path.string()));
  }
  return reinterpret_cast<DriverMain>(entry);
}

}  // namespace qedsim::harness
