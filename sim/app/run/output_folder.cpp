#include "sim/app/run/output_folder.h"

#include <dirent.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <fstream>
#include <sstream>

#include "sim/ranks/gather.h"

namespace qedsim::sim {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRecordName = "run.json";
constexpr const char* kResultsName = "results.json";
constexpr const char* kJournalName = ".qedsim-run";

/// The files that a run reads. They are identified by inode, so any path or link to one matches.
class InputSet {
 public:
  explicit InputSet(std::span<const InputFile> inputs) {
    for (const InputFile& input : inputs) {
      if (const auto identity = identity_of(input.path)) identities_.insert(*identity);
    }
  }

  [[nodiscard]] bool contains(const fs::path& path) const {
    const auto identity = identity_of(path);
    return identity && identities_.contains(*identity);
  }

 private:
  using Identity = std::pair<dev_t, ino_t>;

  static std::optional<Identity> identity_of(const fs::path& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return std::nullopt;
    return Identity{status.st_dev, status.st_ino};
  }

  std::set<Identity> identities_;
};

std::string text_of(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

/// `run.json` cannot hold its own fingerprint. Its entry, the last in the file, is instead a seal:
/// a CRC that is filled in after the text is complete.
std::string record_text(Json record) {
  record["files"][kRecordName] = kBlankSeal;
  return seal(text_of(record));
}

}  // namespace

OutputFolder::OutputFolder(Ranks& ranks, fs::path path, Names names,
                           std::span<const InputFile> inputs, const Notice& notice)
    : ranks_(ranks), path_(std::move(path)), names_(std::move(names)) {
  names_.insert({kRecordName, kResultsName});
  if (ranks.is_first()) take_over(inputs, notice);
  ranks.meet();
  if (!ranks.is_first()) join(notice);
  // All ranks append to one journal, but not before all have read it.
  ranks.meet();
}

void OutputFolder::join(const Notice& notice) {
  if (std::error_code absent; !fs::exists(path_ / kJournalName, absent)) {
    throw InputError(fmt::format("rank {} does not see '{}'; all ranks must share that folder",
                                 ranks_.own(), path_.string()));
  }
  ledger_.emplace(path_, kJournalName, notice);
}

void OutputFolder::take_over(std::span<const InputFile> inputs, const Notice& notice) {
  check_names(inputs);
  make_folder(path_);
  lock();
  ledger_.emplace(path_, kJournalName, notice);
  recall_last_run();
  // results.json is removed first, because its presence means that the other files are complete.
  // run.json goes last, when it is replaced below.
  ledger_->remove_if_owned(path_ / kResultsName);
  const InputSet kept(inputs);
  for (const fs::path& stale : ledger_->recalled()) {
    const fs::path name = stale.lexically_relative(path_);
    if (name == kRecordName || !stays_inside(name) || kept.contains(stale)) continue;
    ledger_->remove_if_owned(stale);
  }
  ledger_->remove_journal();
  for (const fs::path& name : names_) ledger_->protect(path_ / name);
  write(kRecordName, record_text({{"version", QEDSIM_VERSION}}));
}

void OutputFolder::write(const fs::path& name, std::string_view text) const {
  if (ranks_.is_first()) replace_file(path_ / name, text);
}

void OutputFolder::finish(const Json& results, Json record) {
  std::map<std::string, std::string> files;
  names_.insert(ledger_->delegated().begin(), ledger_->delegated().end());
  for (const fs::path& name : names_) {
    const std::optional<Fingerprint> written = ledger_->written(path_ / name);
    if (written && name != kRecordName) files[name] = written->text();
  }
  gather(ranks_, files);
  if (!ranks_.is_first()) return;
  const std::string text = text_of(results);
  files[kResultsName] = Fingerprint::of(text).text();
  record["files"] = Json::object_t(files.begin(), files.end());
  write(kRecordName, record_text(std::move(record)));
  write(kResultsName, text);
  ledger_->remove_journal();
}

void OutputFolder::check_names(std::span<const InputFile> inputs) const {
  const InputSet read(inputs);
  for (const fs::path& name : names_) {
    const std::string shown = (path_ / name).string();
    std::error_code absent;
    if (read.contains(path_ / name)) {
      throw InputError(fmt::format("'{}' is an input, and the run would overwrite it", shown));
    }
    if (!stays_inside(name)) {
      throw InputError(fmt::format("'{}' leads through a link out of the output folder", shown));
    }
    if (fs::is_directory(fs::symlink_status(path_ / name, absent))) {
      throw InputError(fmt::format("cannot write '{}': it is a folder", shown));
    }
    for (fs::path above = name.parent_path(); !above.empty(); above = above.parent_path()) {
      if (!names_.contains(above)) continue;
      throw InputError(fmt::format("'{}' would be both a file and a folder", above.string()));
    }
  }
}

void OutputFolder::lock() {
  DIR* folder = opendir(path_.c_str());
  if (folder == nullptr) throw_file_error("open", path_);
  lock_ = {folder, [](void* open) { return closedir(static_cast<DIR*>(open)); }};
  // The run goes ahead on a file system that does not support locks.
  if (flock(dirfd(folder), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(
        fmt::format("another run is writing to '{}'; give this one its own --out", path_.string()));
  }
}

void OutputFolder::recall_last_run() {
  const fs::path file = path_ / kRecordName;
  if (std::error_code absent; !fs::is_regular_file(file, absent)) return;
  const std::string text = (std::ostringstream() << std::ifstream(file).rdbuf()).str();
  // This uses the unordered JSON type, which is faster for a run with many thousands of files.
  const nlohmann::json record = nlohmann::json::parse(text, nullptr, false);
  if (!record.is_object() || !record.contains("version") || !record.contains("files")) return;
  const nlohmann::json& files = record["files"];
  for (const auto& [name, fingerprint] : files.items()) {
    if (fingerprint.is_string()) ledger_->recall(path_ / name, fingerprint);
  }
  // A run.json that was stored without a seal counts as qedsim's if it has qedsim's exact
  // formatting.
  const bool has_no_seal = files.contains(kRecordName) && files[kRecordName].is_null();
  if (has_no_seal ? text == text_of(Json::parse(text)) : is_sealed(text)) {
    ledger_->recall(file, Fingerprint::of(text).text());
  }
}

bool OutputFolder::stays_inside(const fs::path& name) const {
  fs::path reached = path_;
  std::error_code absent;
  for (const fs::path& part : name.parent_path()) {
    reached /= part;
    if (part == ".." || fs::is_symlink(reached, absent)) return false;
  }
  return name.is_relative();
}

}  // namespace qedsim::sim
