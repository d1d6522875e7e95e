#pragma once

#include <optional>

#include "hal/base/units.h"
#include "sim/linux/link.h"

namespace qedsim::uml {

/// Copies a kernel's log to a file, with the simulated time of each line, and watches it for
/// faults. The kernel's own stamps would only count ticks of 10 ms.
class Console {
 public:
  explicit Console(const std::filesystem::path& path);

  /// Takes text that the kernel has printed at `now`.
  void add(std::string_view text, Time now);

  /// The first line that reports a panic, an oops, a BUG, a WARNING, undefined behaviour or a
  /// blocked task.
  [[nodiscard]] const std::optional<std::string>& fault() const { return fault_; }
  /// Whether the kernel's first message has come.
  [[nodiscard]] bool has_booted() const { return has_booted_; }
  [[nodiscard]] const std::string& last_line() const { return last_line_; }

 private:
  void add_line(std::string line, Time now);

  std::filesystem::path path_;
  Descriptor file_;
  std::string unfinished_;
  std::string last_line_;
  std::optional<std::string> fault_;
  bool has_booted_ = false;
};

}  // namespace qedsim::uml
