// How a part of the simulation explains to the stall report what it is blocked on.
#pragma once

#include <set>

#include "hal/base/component.h"

namespace qedsim {

struct Wait {
  /// The names of the resource that the part needs, and of those that it holds meanwhile. The
  /// report shows any cycle of parts in which each needs what the next one holds.
  struct Resources {
    void serialize(auto& archive) { archive(needs, holds); }

    std::string needs;
    std::set<std::string> holds;
  };

  /// Completes a sentence about the part: "is paused by tor1, with 12 frames queued".
  std::string what;
  Resources resources;
  /// Set if the wait concerns one object of the part, such as a QP.
  std::optional<ObjectId> object;
};

/// A Component that also derives from this is queried once, after a run that did not finish.
class Waiter {
 public:
  virtual ~Waiter() = default;

  /// Adds nothing if the part is merely idle.
  virtual void list_waits(std::vector<Wait>& waits) const = 0;
};

}  // namespace qedsim
