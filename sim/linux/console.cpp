#include "sim/linux/console.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "hal/base/file.h"

namespace qedsim::uml {
namespace {

constexpr auto kFaultPrefixes = std::to_array<std::string_view>(
    {"Kernel panic", "Oops", "BUG:", "kernel BUG", "WARNING:", "UBSAN:", "INFO: task"});

/// The kernel can put a time and a caller before each message, each in brackets.
std::string_view without_stamps(std::string_view line) {
  while (line.starts_with('[') && line.find(']') != std::string_view::npos) {
    line.remove_prefix(line.find(']') + 1);
    if (line.starts_with(' ')) line.remove_prefix(1);
  }
  return line;
}

}  // namespace

/// The file is not buffered, so that it can be followed while the guest runs.
Console::Console(const std::filesystem::path& path) : path_(path) {
  create_for_child(path);
  file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file_) throw_file_error("write", path);
}

void Console::add(std::string_view text, Time now) {
  for (const char letter : text) {
    if (letter == '\n') {
      add_line(std::exchange(unfinished_, {}), now);
    } else {
      unfinished_ += letter;
    }
  }
}

void Console::add_line(std::string line, Time now) {
  if (line.empty()) return;
  last_line_ = std::move(line);
  const std::string_view message = without_stamps(last_line_);
  // Before it boots, UML reports its checks of the real machine, which differ from one to the next.
  has_booted_ = has_booted_ || message.starts_with("Linux version");
  if (!has_booted_) return;
  const auto begins_it = [&](std::string_view prefix) { return message.starts_with(prefix); };
  if (!fault_ && std::ranges::any_of(kFaultPrefixes, begins_it)) fault_ = last_line_;
  const std::string stamped =
      fmt::format("[{:5}.{:06}] {}\n", now / 1s, now % 1s / 1us, last_line_);
  if (write_all(*file_, stamped) != stamped.size()) throw_file_error("write", path_);
}

}  // namespace qedsim::uml
