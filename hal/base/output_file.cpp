// The parts of file.h that write files.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "hal/base/crc.h"
#include "hal/base/error.h"
#include "hal/base/file.h"
#include "hal/base/ledger.h"
#include "hal/base/units.h"

namespace qedsim {
namespace {

constexpr int kCreateNew = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
constexpr std::size_t kBufferedBytes = 64_KiB;

/// Leaves the cause of a failure in `errno`. A network file system may report it only on closing.
bool write_and_close(int descriptor, std::string_view text) {
  const bool is_written = write_all(descriptor, text) == text.size();
  const int cause = errno;
  const bool is_closed = close(descriptor) == 0;
  if (!is_written) errno = cause;
  return is_written && is_closed;
}

/// Returns every fingerprint that the file may have while `text` is appended. If the process is
/// killed during a write, Linux ends the write at a page boundary.
std::vector<Fingerprint> states_while_appending(Fingerprint state, std::string_view text) {
  constexpr u64 kPage = 4_KiB;
  std::vector<Fingerprint> states;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, kPage - state.size % kPage);
    state.add(piece);
    states.push_back(state);
    text.remove_prefix(piece.size());
  }
  return states;
}

std::optional<std::filesystem::path> path_in_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == 0) return std::nullopt;
  return value;
}

}  // namespace

Fingerprint Fingerprint::of(std::string_view bytes) {
  Fingerprint whole;
  whole.add(bytes);
  return whole;
}

void Fingerprint::add(std::string_view bytes) {
  size += bytes.size();
  crc64 = crc64_of({reinterpret_cast<const u8*>(bytes.data()), bytes.size()}, crc64);
}

std::string Fingerprint::text() const { return fmt::format("{}:{:016x}", size, crc64); }

std::size_t write_all(int descriptor, std::string_view text) {
  std::size_t done = 0;
  while (done < text.size()) {
    const ssize_t count = write(descriptor, text.data() + done, text.size() - done);
    if (count < 0 && errno != EINTR) break;
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return done;
}

void replace_file(const std::filesystem::path& path, std::string_view text) {
  std::string draft;
  int descriptor = -1;
  for (int number = getpid(); descriptor < 0; ++number) {
    draft = fmt::format("{}.{}.part", path.string(), number);
    descriptor = open(draft.c_str(), kCreateNew, 0666);
    if (descriptor < 0 && errno != EEXIST) throw_file_error("write", path);
  }
  try {
    if (!write_and_close(descriptor, text)) throw_file_error("write", path);
    if (Ledger* ledger = Ledger::covering(path)) {
      ledger->protect(path);
      ledger->announce(path, std::array{Fingerprint::of(text)});
    }
    if (std::rename(draft.c_str(), path.c_str()) != 0) throw_file_error("write", path);
  } catch (const InputError&) {
    unlink(draft.c_str());
    throw;
  }
}

void create_for_child(const std::filesystem::path& path) {
  replace_file(path, {});
  if (Ledger* ledger = Ledger::covering(path)) ledger->delegate(path);
}

void create_folder_for_child(const std::filesystem::path& path) {
  if (Ledger* ledger = Ledger::covering(path)) ledger->clear_folder(path);
  make_folder(path);
}

void finish_folder_for_child(const std::filesystem::path& path) {
  Ledger* ledger = Ledger::covering(path);
  if (rmdir(path.c_str()) != 0 && ledger != nullptr) ledger->delegate_folder(path);
}

std::filesystem::path cache_folder() {
  using std::filesystem::absolute;
  if (const auto own = path_in_variable("QEDSIM_CACHE")) return absolute(*own);
  if (const auto shared = path_in_variable("XDG_CACHE_HOME")) return absolute(*shared / "qedsim");
  if (const auto home = path_in_variable("HOME")) return absolute(*home / ".cache/qedsim");
  throw InputError(
      "there is no home folder to keep built twins and kernels in; set QEDSIM_CACHE to a folder");
}

TemporaryFolder::TemporaryFolder() {
  std::string name =
      std::filesystem::absolute(path_in_variable("TMPDIR").value_or("/tmp") / "qedsim-XXXXXX");
  if (mkdtemp(name.data()) == nullptr) throw_file_error("make", name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

OutputFile::OutputFile(std::filesystem::path path) : path_(std::move(path)) {
  replace_file(path_, {});
}

OutputFile::~OutputFile() {
  if (std::uncaught_exceptions() == 0) return;
  // An exception is in flight. Save the output that led up to it, and ignore a failure to do so,
  // because the first error is the one to report.
  try {
    flush();
  } catch (const InputError&) {
    pending_.clear();
  }
}

void OutputFile::write(std::string_view text) {
  pending_ += text;
  if (pending_.size() >= kBufferedBytes) flush();
}

void OutputFile::close() {
  flush();
  pending_.shrink_to_fit();
}

void OutputFile::flush() {
  if (pending_.empty()) return;
  const std::vector<Fingerprint> states = states_while_appending(written_, pending_);
  if (Ledger* ledger = Ledger::covering(path_)) ledger->announce(path_, states);
  const int descriptor = open(path_.c_str(), O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
  const bool is_written = descriptor >= 0 && write_and_close(descriptor, pending_);
  pending_.clear();
  if (!is_written) throw_file_error("write", path_);
  written_ = states.back();
}

}  // namespace qedsim
