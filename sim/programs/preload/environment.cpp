#include "sim/programs/preload/environment.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>

namespace qedsim::programs {
namespace {

constexpr std::string_view kPreloads = "LD_PRELOAD=";
constexpr std::array<std::string_view, 3> kNeeded{kPreloads, "SYSFS_PATH=", "ASAN_OPTIONS="};

std::array<char*, kNeeded.size()> first_assignments;
const char* own_library = "";

std::span<char* const> up_to_null(char* const* list) {
  std::size_t size = 0;
  while (list != nullptr && list[size] != nullptr) ++size;
  return {list, size};
}

auto assigns(std::string_view name) {
  return [name](std::string_view assignment) { return assignment.starts_with(name); };
}

}  // namespace

void remember_environment() {
  const std::span all = up_to_null(environ);
  for (std::size_t i = 0; i < kNeeded.size(); ++i) {
    const auto found = std::ranges::find_if(all, assigns(kNeeded[i]));
    if (found != all.end()) first_assignments[i] = *found;
  }
  if (Dl_info library{}; dladdr(kPreloads.data(), &library) != 0) own_library = library.dli_fname;
}

Environment::Environment(char* const* given) {
  const std::span all = up_to_null(given);
  // This library does not link libstdc++, so it cannot use std::vector.
  variables_ = static_cast<char**>(std::calloc(all.size() + kNeeded.size() + 1, sizeof(char*)));
  if (variables_ == nullptr) std::abort();
  char** end = std::ranges::copy(all, variables_).out;
  for (std::size_t i = 0; i < kNeeded.size(); ++i) {
    if (first_assignments[i] != nullptr && std::ranges::none_of(all, assigns(kNeeded[i]))) {
      *end++ = first_assignments[i];
    }
  }
  char** list = std::find_if(variables_, end, assigns(kPreloads));
  if (list == end || std::strstr(*list, own_library) != nullptr) return;
  if (asprintf(&preloads_, "LD_PRELOAD=%s:%s", own_library, *list + kPreloads.size()) < 0) {
    std::abort();
  }
  *list = preloads_;
}

Environment::~Environment() {
  std::free(preloads_);
  std::free(static_cast<void*>(variables_));
}

}  // namespace qedsim::programs
