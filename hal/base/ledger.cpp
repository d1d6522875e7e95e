#include "hal/base/ledger.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <iomanip>
#include <sstream>
#include <utility>

#include "hal/base/error.h"
#include "hal/base/text.h"
#include "hal/base/units.h"

namespace qedsim {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSealPrefix = "seal:";

Ledger* current_ledger = nullptr;

/// Returns the status of the path itself, without following a symbolic link.
fs::file_status own_status(const fs::path& path) {
  std::error_code absent;
  return fs::symlink_status(path, absent);
}

/// Returns nothing unless the path is a regular file that can be read.
std::optional<Fingerprint> read_fingerprint(const fs::path& path) {
  if (!fs::is_regular_file(own_status(path))) return std::nullopt;
  std::ifstream file(path, std::ios::binary);
  Fingerprint found;
  std::string block(16_KiB, '\0');
  while (file) {
    file.read(block.data(), std::ssize(block));
    found.add({block.data(), static_cast<std::size_t>(file.gcount())});
  }
  return file.eof() && !file.bad() ? std::optional(found) : std::nullopt;
}

/// Everything below the folder that is not itself a folder. No link is followed.
std::vector<fs::path> files_below(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::skip_permission_denied, error),
       end;
       entry != end; entry.increment(error)) {
    if (!fs::is_directory(own_status(*entry))) files.push_back(*entry);
  }
  return files;
}

bool is_fingerprint_text(const std::string& word) {
  return word.find(':') != std::string::npos &&
         word.find_first_not_of("0123456789abcdef:") == std::string::npos;
}

}  // namespace

void set_aside(const fs::path& path, const Notice& notice) {
  const std::string from = path.string();
  std::string to;
  for (u64 number = 1; to.empty() || fs::exists(own_status(to)); ++number) {
    to = fmt::format("{}.~{}~", from, number);
  }
  if (std::rename(from.c_str(), to.c_str()) != 0) throw_file_error("rename", from);
  if (notice) notice(fmt::format("'{}' is not as qedsim wrote it, so it is now '{}'", from, to));
}

std::string seal(std::string text) {
  const std::string filled = fmt::format("{}{:016x}", kSealPrefix, Fingerprint::of(text).crc64);
  text.replace(text.rfind(kBlankSeal), kBlankSeal.size(), filled);
  return text;
}

bool is_sealed(std::string text) {
  const std::size_t at = text.rfind(kSealPrefix);
  if (at == std::string::npos) return false;
  const std::string found = text;
  text.replace(at, kBlankSeal.size(), kBlankSeal);
  return seal(std::move(text)) == found;
}

Ledger::Ledger(fs::path folder, std::string_view journal, Notice notice)
    : folder_(std::move(folder)), journal_path_(folder_ / journal), notice_(std::move(notice)) {
  if (fs::exists(own_status(journal_path_)) && !read_journal()) set_aside(journal_path_, notice_);
  current_ledger = this;
}

Ledger::~Ledger() {
  current_ledger = nullptr;
  if (journal_ >= 0) close(journal_);
}

Ledger* Ledger::covering(const fs::path& path) {
  const bool covers = current_ledger != nullptr && !current_ledger->name_of(path).empty();
  return covers ? current_ledger : nullptr;
}

void Ledger::recall(const fs::path& path, std::string fingerprint) {
  if (const std::string name = name_of(path); !name.empty()) {
    recalled_[name].insert(std::move(fingerprint));
  }
}

std::vector<fs::path> Ledger::recalled() const {
  std::vector<fs::path> paths;
  for (const auto& [name, fingerprints] : recalled_) paths.push_back(folder_ / name);
  return paths;
}

/// A journal entry is one line: the file's name in quotes, then its fingerprints.
void Ledger::announce(const fs::path& path, std::span<const Fingerprint> states) {
  const std::string name = name_of(path);
  std::string entry = (std::ostringstream() << std::quoted(name)).str();
  for (const Fingerprint& state : states) entry += " " + state.text();
  entry += '\n';
  if (journal_ < 0) {
    journal_ = open(journal_path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  }
  if (journal_ < 0 || write_all(journal_, entry) != entry.size()) throw_file_error("write", path);
  written_[name] = states.back();
}

void Ledger::delegate(const fs::path& path) { delegated_.insert(name_of(path)); }

void Ledger::delegate_folder(const fs::path& path) {
  for (const fs::path& file : files_below(path)) delegate(file);
}

std::optional<Fingerprint> Ledger::written(const fs::path& path) const {
  const std::string name = name_of(path);
  if (delegated_.contains(name)) return read_fingerprint(path);
  const auto found = written_.find(name);
  return found != written_.end() ? std::optional(found->second) : std::nullopt;
}

bool Ledger::owns(const fs::path& path) const {
  const std::string name = name_of(path);
  const auto earlier = recalled_.find(name);
  const auto own = written_.find(name);
  if (earlier == recalled_.end() && own == written_.end()) return false;
  const std::optional<Fingerprint> found = read_fingerprint(path);
  return found && ((own != written_.end() && own->second == *found) ||
                   (earlier != recalled_.end() && earlier->second.contains(found->text())));
}

void Ledger::remove_if_owned(const fs::path& path) const {
  if (owns(path) && unlink(path.c_str()) != 0) throw_file_error("remove", path);
}

void Ledger::protect(const fs::path& path) const {
  const fs::file_status status = own_status(path);
  if (fs::is_directory(status)) {
    throw InputError(fmt::format("cannot write '{}': it is a folder", path.string()));
  }
  if (fs::exists(status) && !owns(path)) set_aside(path, notice_);
}

void Ledger::clear_folder(const fs::path& path) const {
  const fs::file_status status = own_status(path);
  if (!fs::exists(status)) return;
  std::error_code error;
  if (fs::is_directory(status) && files_below(path).empty()) fs::remove_all(path, error);
  if (fs::exists(own_status(path))) set_aside(path, notice_);
}

void Ledger::remove_journal() {
  if (journal_ >= 0) close(std::exchange(journal_, -1));
  if (unlink(journal_path_.c_str()) != 0 && errno != ENOENT) {
    throw_file_error("remove", journal_path_);
  }
}

std::string Ledger::name_of(const fs::path& path) const {
  const std::string prefix = folder_ / "";
  return path.native().starts_with(prefix) ? path.native().substr(prefix.size()) : "";
}

bool Ledger::read_journal() {
  if (!fs::is_regular_file(own_status(journal_path_))) return false;
  std::ifstream journal(journal_path_);
  std::string name;
  std::string rest;
  while (journal.peek() == '"' && journal >> std::quoted(name) && std::getline(journal, rest)) {
    for (const std::string& word : split(trim(rest), ' ')) {
      if (!is_fingerprint_text(word)) return false;
      recall(folder_ / name, word);
    }
    if (journal.eof()) return false;
  }
  return journal.eof() && !journal.fail();
}

}  // namespace qedsim
