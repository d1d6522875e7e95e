// A YAML tree in which every node records its source location.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hal/base/types.h"

namespace qedsim::sim {

struct Node {
  enum class Kind : u8 { kEmpty, kValue, kList, kMapping };

  Kind kind = Kind::kEmpty;
  std::string origin;  ///< `FILE:LINE:COLUMN`, or the option that gave it.
  std::string text;
  std::vector<Node> children;

  /// The key and its location are set only on a child of a mapping.
  std::string key;
  std::string key_origin;
  /// True if `--set KEY=` named a key that was absent. The node is kept only to validate the key.
  bool is_unset = false;

  [[nodiscard]] const Node* find(std::string_view name) const;
  Node* find(std::string_view name);

  /// Throws an InputError unless the node is of the `wanted` kind. An empty node is accepted as a
  /// list or a mapping.
  void require(Kind wanted, std::string_view what) const;
};

}  // namespace qedsim::sim
