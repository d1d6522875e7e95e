#include "rtl/verilate/coverage.h"

#include <fmt/core.h>

#include <charconv>

#include "hal/base/error.h"
#include "hal/base/text.h"
#include "rtl/verilate/tools.h"

namespace qedsim::rtl {

void Coverage::add(const Module& instance) {
  const ScratchFolder scratch;
  instance.write_coverage(scratch / kFileName);
  add_file(scratch / kFileName, instance.library().paths());
}

void Coverage::add(const Coverage& other) {
  for (const auto& [key, count] : other.counts_) counts_[key] += count;
}

/// Each line is a comment, or `C 'KEY' COUNT`.
void Coverage::add_file(const std::filesystem::path& file, const PlainPaths& paths) {
  constexpr std::string_view kLead = "C '";
  for (const std::string& line : split(read_text(file), '\n')) {
    if (line.empty() || line.starts_with('#')) continue;
    const std::size_t end = line.rfind("' ");
    const char* const last = line.data() + line.size();
    u64 count = 0;
    if (!line.starts_with(kLead) || end == std::string::npos ||
        std::from_chars(line.data() + end + 2, last, count).ptr != last) {
      throw InputError(file.string(), "has a line that is no coverage point");
    }
    std::string key = paths.restore(line.substr(kLead.size(), end - kLead.size()));
    // A path may have a line break, which Verilator would write in this way.
    replace_all(key, "\n", "%0A");
    counts_[key] += count;
  }
}

std::string Coverage::text() const {
  std::string text = "# SystemC::Coverage-3\n";
  for (const auto& [key, count] : counts_) text += fmt::format("C '{}' {}\n", key, count);
  return text;
}

}  // namespace qedsim::rtl
