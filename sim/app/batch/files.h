#pragma once

#include <filesystem>

#include "sim/scenario/expectation.h"
#include "sim/scenario/node.h"

namespace qedsim::batch {

/// Creates a folder and locks it, so that no other batch can write to it.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

std::filesystem::path own_program();
/// Returns null if the file is absent or is not JSON.
sim::Json read_json(const std::filesystem::path& path);
std::string read_text(const std::filesystem::path& path);
sim::Node read_yaml(const std::filesystem::path& path);

}  // namespace qedsim::batch
