// Distinguishes the files that qedsim has written from files that a user has made or edited.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "hal/base/file.h"

namespace qedsim {

/// A callback that receives one message for each user's file that is renamed.
using Notice = std::function<void(const std::string&)>;

/// Renames the file, or the link, to the first free `NAME.~N~`.
void set_aside(const std::filesystem::path& path, const Notice& notice);

/// A placeholder for a seal. A seal is the CRC of a file's whole text, stored in the file itself to
/// show that nobody has edited it.
inline constexpr std::string_view kBlankSeal = "seal:0000000000000000";
/// Replaces the last `kBlankSeal` in the text with the text's CRC.
std::string seal(std::string text);
bool is_sealed(std::string text);

/// The fingerprints of the files that a command has written in its output folder. Each fingerprint
/// is appended to a journal in that folder before the bytes are written, so the files of a command
/// that was killed are also recognized.
///
/// While a ledger exists, `OutputFile` and `replace_file` consult it for every path below its
/// folder. They replace a file only if its fingerprint is in the ledger, and otherwise rename it
/// with `set_aside`. A process has one ledger at a time. The ledger's owner must hold the folder's
/// lock.
class Ledger {
 public:
  /// Reads the journal of that name, if the folder has one.
  Ledger(std::filesystem::path folder, std::string_view journal, Notice notice);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  /// Returns the ledger whose folder is a textual prefix of `path`, or null if there is none.
  static Ledger* covering(const std::filesystem::path& path);

  /// Adds a fingerprint, in the form of `Fingerprint::text`, that an earlier command stored outside
  /// the journal.
  void recall(const std::filesystem::path& path, std::string fingerprint);
  /// The paths of the files that earlier commands have written.
  [[nodiscard]] std::vector<std::filesystem::path> recalled() const;

  /// Records a write in the journal, and must be called before the write. `states` lists every
  /// state in which the write may leave the file, with the final state last.
  void announce(const std::filesystem::path& path, std::span<const Fingerprint> states);
  /// Declares that another process writes this file, so `written` must read it for its fingerprint.
  void delegate(const std::filesystem::path& path);
  /// Does the same for each file that is now below the folder.
  void delegate_folder(const std::filesystem::path& path);
  /// The names of the delegated files, relative to the ledger's folder.
  [[nodiscard]] const std::set<std::string>& delegated() const { return delegated_; }
  /// The fingerprint of the file that this command has written at `path`, if there is one.
  [[nodiscard]] std::optional<Fingerprint> written(const std::filesystem::path& path) const;

  /// Whether the path is a regular file that holds exactly what qedsim wrote.
  [[nodiscard]] bool owns(const std::filesystem::path& path) const;
  void remove_if_owned(const std::filesystem::path& path) const;
  /// Renames the existing file at `path` with `set_aside`, unless qedsim owns it.
  void protect(const std::filesystem::path& path) const;
  /// Removes a tree that has only folders. Anything else at `path` is renamed with `set_aside`.
  void clear_folder(const std::filesystem::path& path) const;

  /// Call this once the journal's files are deleted, or their fingerprints are stored elsewhere.
  void remove_journal();

 private:
  /// Returns the path relative to the folder, or an empty string if it is not below the folder.
  [[nodiscard]] std::string name_of(const std::filesystem::path& path) const;
  /// Returns false if the journal holds anything but well-formed entries.
  bool read_journal();

  std::filesystem::path folder_;
  std::filesystem::path journal_path_;
  Notice notice_;
  int journal_ = -1;
  std::map<std::string, std::set<std::string>> recalled_;
  std::map<std::string, Fingerprint> written_;
  std::set<std::string> delegated_;
};

}  // namespace qedsim
