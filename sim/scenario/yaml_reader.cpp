#include <fmt/core.h>

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "hal/base/error.h"
#include "sim/scenario/yaml_events.h"

namespace qedsim::sim {
namespace {

using Event = YamlEvents::Event;
using EventType = YamlEvents::Type;

constexpr std::size_t kMaxNesting = 32;
constexpr std::size_t kMaxNodes = 1'000'000;
/// A long value counts as several nodes, since otherwise its aliases could exhaust memory.
constexpr std::size_t kBytesPerNode = 256;

/// Checks the size and depth of the input with its aliases expanded, before the tree is built.
class LimitChecker {
 public:
  LimitChecker(const std::string& text, const Locator& locate) : events_(text, locate) {}

  /// Returns the anchors that at least one alias refers to.
  std::set<std::string> check() && {
    for (Event root = events_.next(); root.type != EventType::kEnd; root = events_.next()) {
      measure(root, 0);
    }
    return std::move(aliased_);
  }

 private:
  struct Extent {
    std::size_t nodes;
    std::size_t depth;
  };

  Extent measure(const Event& event, std::size_t level) {
    if (event.type == EventType::kAlias) return admit(event, level, extent_of_alias(event));
    const bool has_parts = event.type == EventType::kList || event.type == EventType::kMapping;
    Extent extent = admit(event, level, {1 + event.text.size() / kBytesPerNode, has_parts});
    if (!event.anchor.empty()) anchors_[event.anchor].reset();
    while (has_parts) {
      const Event next = events_.next();
      if (next.type == EventType::kClose) break;
      const Extent part = measure(next, level + 1);
      extent = {extent.nodes + part.nodes, std::max(extent.depth, part.depth + 1)};
    }
    if (!event.anchor.empty()) anchors_[event.anchor] = extent;
    return extent;
  }

  Extent extent_of_alias(const Event& alias) {
    aliased_.insert(alias.anchor);
    const auto found = anchors_.find(alias.anchor);
    if (found != anchors_.end() && found->second) return *found->second;
    throw InputError(events_.origin(alias),
                     found != anchors_.end()
                         ? "an alias refers to itself"
                         : fmt::format("no anchor '&{}' comes before this alias; text that begins "
                                       "with '*' needs quotes",
                                       alias.anchor));
  }

  Extent admit(const Event& event, std::size_t level, Extent extent) {
    if (level + extent.depth > kMaxNesting) {
      throw InputError(events_.origin(event),
                       fmt::format("nested deeper than the limit of {}", kMaxNesting));
    }
    nodes_ += extent.nodes;
    if (nodes_ > kMaxNodes) {
      throw InputError(
          events_.origin(event),
          fmt::format("more than the limit of {} nodes, with aliases expanded", kMaxNodes));
    }
    return extent;
  }

  YamlEvents events_;
  /// The extent of each anchor's node. It is empty while that node is still being parsed.
  std::unordered_map<std::string, std::optional<Extent>> anchors_;
  std::set<std::string> aliased_;
  std::size_t nodes_ = 0;
};

class TreeBuilder {
 public:
  TreeBuilder(const std::string& text, const Locator& locate)
      : aliased_(LimitChecker(text, locate).check()), events_(text, locate) {}

  Node build_root() {
    Node root;
    for (Event event = events_.next(); event.type != EventType::kEnd; event = events_.next()) {
      if (event.type == EventType::kEmpty) continue;
      if (root.kind != Node::Kind::kEmpty) {
        throw InputError(events_.origin(event), "a second document; a file holds one scenario");
      }
      root = build(event);
    }
    return root;
  }

 private:
  Node build(const Event& event) {
    if (event.type == EventType::kAlias) return anchors_.at(event.anchor);
    Node node{.origin = events_.origin(event), .text = event.text};
    if (event.type == EventType::kValue) node.kind = Node::Kind::kValue;
    if (event.type == EventType::kList) fill_list(node);
    if (event.type == EventType::kMapping) fill_mapping(node);
    // A C string ends at NUL, so the file that is opened would not be the one that was checked.
    if (node.text.find('\0') != std::string::npos) {
      throw InputError(node.origin, "a value holds the character NUL");
    }
    if (aliased_.contains(event.anchor)) anchors_[event.anchor] = node;
    return node;
  }

  /// Returns nothing at the end of the list or mapping.
  std::optional<Node> next_part() {
    const Event event = events_.next();
    return event.type != EventType::kClose ? std::optional(build(event)) : std::nullopt;
  }

  void fill_list(Node& list) {
    list.kind = Node::Kind::kList;
    while (auto item = next_part()) list.children.push_back(std::move(*item));
  }

  void fill_mapping(Node& mapping) {
    mapping.kind = Node::Kind::kMapping;
    std::set<std::string> keys;
    std::vector<Node> merged;
    while (const auto key = next_part()) {
      key->require(Node::Kind::kValue, "a key");
      Node value = build(events_.next());
      if (key->text == "<<") {
        collect_merged(value, merged);
        continue;
      }
      if (!keys.insert(key->text).second) {
        throw InputError(key->origin, fmt::format("the key '{}' is repeated", key->text));
      }
      value.key = key->text;
      value.key_origin = key->origin;
      if (value.kind == Node::Kind::kEmpty) value.origin = key->origin;
      mapping.children.push_back(std::move(value));
    }
    for (Node& entry : merged) {
      if (keys.insert(entry.key).second) mapping.children.push_back(std::move(entry));
    }
  }

  static void collect_merged(Node& value, std::vector<Node>& merged) {
    const bool several = value.kind == Node::Kind::kList;
    for (Node& source : several ? std::span(value.children) : std::span(&value, 1)) {
      source.require(Node::Kind::kMapping, "what a merge key names");
      std::ranges::move(source.children, std::back_inserter(merged));
    }
  }

  std::set<std::string> aliased_;
  YamlEvents events_;
  std::map<std::string, Node> anchors_;
};

}  // namespace

Node parse_yaml(const std::string& text, const Locator& locate) {
  const std::string tidy = tidy_yaml(text, locate);
  Node root = TreeBuilder(tidy, locate).build_root();
  if (root.origin.empty()) root.origin = locate(1, 1);
  return root;
}

}  // namespace qedsim::sim
