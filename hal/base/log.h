// Log levels, the objects that messages refer to, and the sink that receives messages.
#pragma once

#include <optional>
#include <string>

#include "hal/base/units.h"

namespace qedsim {

enum class LogLevel : u8 { kTrace, kDebug, kInfo, kWarning, kError, kOff };

/// User context, protection domain, address handle, shared receive queue, queue pair, completion
/// queue, memory region and memory window.
enum class ObjectKind : u8 { kUc, kPd, kAh, kSrq, kQp, kCq, kMr, kMw };

/// A verbs object of one NIC, written `qp#3`.
struct ObjectId {
  ObjectKind kind;
  u32 index;
};

class LogSink {
 public:
  virtual ~LogSink() = default;

  /// The least severe level that is shown for a dotted scope.
  [[nodiscard]] virtual LogLevel level_of(const std::string& scope) const = 0;
  /// The least severe level that is shown for any single object.
  [[nodiscard]] virtual LogLevel lowest_object_level() const = 0;
  virtual void write(Time time, LogLevel level, std::string scope, std::string message) = 0;
};

}  // namespace qedsim
