// Finds the keys that the user has written, and that would have no effect on the run.
#pragma once

#include "sim/scenario/scenario.h"

namespace qedsim::sim {

struct IgnoredKey {
  std::string path;      ///< The key's path, in the form that `--set` takes.
  std::string origin;    ///< Where its value was written.
  std::string cause;     ///< Completes the sentence "it has no effect".
  u32 last_version = 1;  ///< The last version of the scenario format that accepted it.
  bool yields = false;   ///< It gives way to a choice on the command line.
};

class IgnoredKeyError : public InputError {
 public:
  explicit IgnoredKeyError(const IgnoredKey& key)
      : InputError(key.origin, key.path + " has no effect " + key.cause), key_(key) {}

  [[nodiscard]] const IgnoredKey& key() const { return key_; }

 private:
  IgnoredKey key_;
};

/// `root` is the YAML tree that the scenario was read from. A key that is written once for several
/// hosts is reported only if it has no effect on any of them.
std::vector<IgnoredKey> find_ignored_keys(const Node& root, const Scenario& scenario,
                                          const Usage& usage);

}  // namespace qedsim::sim
