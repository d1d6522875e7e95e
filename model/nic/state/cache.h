#pragma once

namespace qedsim::nic {

/// A block that keeps on chip a part of what lives in host memory. Reports sample it.
class Cache {
 public:
  virtual ~Cache() = default;

  /// Whether a client's oldest request waits for a miss to be filled.
  [[nodiscard]] virtual bool is_held_up() const = 0;
};

}  // namespace qedsim::nic
