// How qedsim tells the files that it has written from those that a user has made or edited.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "hal/base/file.h"

namespace qedsim {

/// Is given a sentence for each file of the user's that is renamed.
using Notice = std::function<void(const std::string&)>;

/// Renames the file, or the link, to the first free `NAME.~N~`.
void set_aside(const std::filesystem::path& path, const Notice& notice);

/// Stands for the CRC of the whole text, in a file that has to show by itself that nobody has
/// edited it.
inline constexpr std::string_view kBlankSeal = "seal:0000000000000000";
/// Fills in the last `kBlankSeal` of the text.
std::string seal(std::string text);
bool is_sealed(std::string text);

/// The fingerprints of what a command has written in its output folder. Each goes into a journal
/// there before the bytes are written, so the files of a command that was killed are known too.
///
/// While a ledger exists, `OutputFile` and `replace_file` consult it for every path below its
/// folder. They replace a file only if its fingerprint is in the ledger, and set any other aside.
/// A process has one ledger at a time. Its owner must hold the folder's lock.
class Ledger {
 public:
  /// Reads the journal of that name, if the folder has one.
  Ledger(std::filesystem::path folder, std::string_view journal, Notice notice);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  /// Null unless the path was formed by appending to the folder of a ledger.
  static Ledger* covering(const std::filesystem::path& path);

  /// Takes a fingerprint that an earlier command has kept elsewhere, as `Fingerprint::text`.
  void recall(const std::filesystem::path& path, std::string fingerprint);
  /// The paths under which earlier commands have written.
  [[nodiscard]] std::vector<std::filesystem::path> recalled() const;

  /// Call it before writing. `states` are all in which that may leave the file, the final one last.
  void announce(const std::filesystem::path& path, std::span<const Fingerprint> states);
  /// Another process fills this file, so `written` has to read it.
  void delegate(const std::filesystem::path& path);
  /// What this command has left under the path, if anything.
  [[nodiscard]] std::optional<Fingerprint> written(const std::filesystem::path& path) const;

  /// Whether it is an ordinary file that holds exactly what qedsim wrote.
  [[nodiscard]] bool owns(const std::filesystem::path& path) const;
  void remove_if_owned(const std::filesystem::path& path) const;
  /// Sets aside what has the path, unless nothing would be lost by replacing it.
  void protect(const std::filesystem::path& path) const;

  /// For when the files in the journal are gone, or their fingerprints are kept elsewhere.
  void remove_journal();

 private:
  /// Empty if the path is not below the folder.
  [[nodiscard]] std::string name_of(const std::filesystem::path& path) const;
  /// False if it holds anything but our entries.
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
