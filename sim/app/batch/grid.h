#pragma once

#include <span>
#include <string>
#include <vector>

namespace qedsim::batch {

/// One `--vary`: keys that move together, and for each step a value of each.
struct Axis {
  /// Takes `KEY=A,B,C` or `K1,K2=A:B,C:D`. Throws an InputError.
  explicit Axis(const std::string& option);

  std::vector<std::string> keys;
  std::vector<std::vector<std::string>> steps;
};

/// Every combination of the steps of its axes. The last axis moves fastest.
class Grid {
 public:
  /// Throws an InputError if a key is there twice, or if it has more than `most` points.
  Grid(std::span<const std::string> options, std::size_t most);

  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// For each axis.
  [[nodiscard]] std::vector<std::size_t> steps_at(std::size_t point) const;
  /// For each key.
  [[nodiscard]] std::vector<std::string> values_at(std::size_t point) const;
  /// As `KEY=VALUE`.
  [[nodiscard]] std::vector<std::string> overrides_at(std::size_t point) const;

 private:
  std::vector<Axis> axes_;
  std::vector<std::string> keys_;
  std::size_t size_ = 1;
};

}  // namespace qedsim::batch
