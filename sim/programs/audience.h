// How waiting threads hear of what may let them go on.
#pragma once

#include "hal/platform/host.h"
#include "sim/programs/protocol.h"

namespace qedsim::programs {

struct Inbox {
  Causes arrived = 0;
  Causes awaited = 0;
  platform::WaitQueue woken;
};

/// The threads of a process, of a program, or of all programs.
class Audience {
 public:
  explicit Audience(platform::Cpu& cpu) : cpu_(cpu) {}

  void join(Inbox& inbox) { inboxes_.push_back(&inbox); }
  void leave(Inbox& inbox) { std::erase(inboxes_, &inbox); }
  [[nodiscard]] std::size_t size() const { return inboxes_.size(); }

  void tell(Causes news, const Inbox* sender = nullptr) {
    for (Inbox* inbox : inboxes_) {
      if (inbox == sender) continue;
      inbox->arrived |= news;
      if ((inbox->awaited & news) != 0) cpu_.wake_all(inbox->woken);
    }
  }

 private:
  platform::Cpu& cpu_;
  std::vector<Inbox*> inboxes_;
};

}  // namespace qedsim::programs
