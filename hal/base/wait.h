// How a part of the simulation explains to the stall report what it is blocked on.
#pragma once

#include "hal/base/component.h"

namespace qedsim {

struct Wait {
  /// Completes a sentence about the part: "is paused by tor1, with 12 frames queued".
  std::string what;
  /// The parts that must make progress first. The report names any cycle of such dependencies.
  std::vector<const Component*> on;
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
