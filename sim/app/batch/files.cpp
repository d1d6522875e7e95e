#include "sim/app/batch/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <nlohmann/json.hpp>

#include "hal/base/file.h"
#include "sim/scenario/yaml.h"

namespace qedsim::batch {

FolderLock::FolderLock(const std::filesystem::path& folder) {
  make_folder(folder);
  if (access(folder.c_str(), W_OK) != 0) throw_file_error("write in", folder);
  descriptor_ = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  // Some shared file systems have no locks, which is no reason to refuse them.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  close(descriptor_);
  throw InputError(fmt::format("another qedsim is at work in '{}'; give this one another --out",
                               folder.string()));
}

FolderLock::~FolderLock() { close(descriptor_); }

std::filesystem::path own_program() {
  static const std::filesystem::path kPath = std::filesystem::read_symlink("/proc/self/exe");
  return kPath;
}

std::string read_text(const std::filesystem::path& path) {
  const std::vector<u8> bytes = read_file(path, 1_GiB);
  return {bytes.begin(), bytes.end()};
}

sim::Json read_json(const std::filesystem::path& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return {};
  sim::Json json = sim::Json::parse(read_text(path), nullptr, false);
  return json.is_discarded() ? sim::Json() : json;
}

sim::Node read_yaml(const std::filesystem::path& path) {
  return sim::parse_yaml(read_text(path), [&](int line, int column) {
    return fmt::format("{}:{}:{}", path.string(), line, column);
  });
}

}  // namespace qedsim::batch
