#pragma once

#include <span>
#include <string>
#include <vector>

namespace qedsim::batch {

/// One `--vary` option: keys that change together. Each step holds one value for each key.
struct Axis {
  /// Parses `KEY=A,B,C` or `K1,K2=A:B,C:D`. Throws an InputError for bad syntax.
  explicit Axis(const std::string& option);

  std::vector<std::string> keys;
  std::vector<std::vector<std::string>> steps;
};

/// Every combination of the axes' steps; one combination is a point. The last axis varies fastest.
class Grid {
 public:
  /// Throws an InputError if a key is varied twice, or if the grid has more than `most` points.
  Grid(std::span<const std::string> options, std::size_t most);

  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// The point's step index on each axis.
  [[nodiscard]] std::vector<std::size_t> steps_at(std::size_t point) const;
  /// The point's value for each key.
  [[nodiscard]] std::vector<std::string> values_at(std::size_t point) const;
  /// The point's settings, each as `KEY=VALUE`.
  [[nodiscard]] std::vector<std::string> overrides_at(std::size_t point) const;

 private:
  std::vector<Axis> axes_;
  std::vector<std::string> keys_;
  std::size_t size_ = 1;
};

}  // namespace qedsim::batch
