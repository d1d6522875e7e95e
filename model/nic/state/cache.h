#pragma once

#include "hal/base/component.h"

namespace qedsim::nic {

/// A block that keeps on chip a part of what lives in host memory. Reports sample and observe it.
class Cache {
 public:
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void hold_changed(bool is_held_up, Time now) = 0;
  };

  virtual ~Cache() = default;

  /// Whether a client's oldest request waits for a miss to be filled.
  [[nodiscard]] virtual bool is_held_up() const = 0;
  void observe(Observer& observer) { observer_ = &observer; }

 protected:
  /// Call it at the end of each step.
  void report_hold(const Component& block) {
    if (observer_ == nullptr || is_held_up() == was_held_up_) return;
    was_held_up_ = !was_held_up_;
    observer_->hold_changed(was_held_up_, block.local_time());
  }

 private:
  Observer* observer_ = nullptr;
  bool was_held_up_ = false;
};

}  // namespace qedsim::nic
