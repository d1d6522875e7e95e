#pragma once

#include "sim/workloads/flows/arrivals.h"

namespace qedsim::sim {

/// The lines `trigger id ID KIND [count N]` of a connection matrix.
class MatrixTriggers {
 public:
  /// Reads the file's current line.
  void read(const LineReader& file);
  [[nodiscard]] std::size_t size() const { return by_id_.size(); }

  /// Gives each flow that has a trigger its `activations`. Throws an InputError, at the flow's
  /// origin or at the trigger's, unless every flow would start and no trigger would fire twice.
  void resolve(std::span<Arrival> flows, std::span<const std::string> origins);

 private:
  enum class Kind : u8 { kOneshot, kMultishot, kBarrier };

  struct Trigger {
    std::string origin;
    Kind kind;
    u32 count;
    u32 targets = 0;
    u32 activators = 0;
  };

  Trigger& named(u32 id, const std::string& origin);
  void refuse_unreached(std::span<const Arrival> flows, std::span<const std::string> origins) const;

  std::map<u32, Trigger> by_id_;
};

/// Reads an id or a count of a connection matrix, which is never 0.
u32 parse_matrix_number(std::string_view word);

/// The index of the value that follows the key at `index`.
std::size_t value_after(const LineReader& file, std::size_t index);

}  // namespace qedsim::sim
