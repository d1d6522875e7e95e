#include "sim/scenario/override.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "hal/base/error.h"
#include "hal/base/text.h"
#include "sim/scenario/yaml.h"

namespace qedsim::sim {
namespace {

Node& entry_of(Node& mapping, const std::string& key, const std::string& origin) {
  if (mapping.kind == Node::Kind::kValue) {
    throw InputError(origin, fmt::format("'{}' is a value, and has no key '{}'", mapping.key, key));
  }
  mapping.kind = Node::Kind::kMapping;
  if (Node* entry = mapping.find(key)) return *entry;
  return mapping.children.emplace_back(Node{.origin = origin, .key = key, .key_origin = origin});
}

bool is_member_name(std::string_view name, std::string_view group) {
  return name.size() > group.size() && name.starts_with(group) &&
         name.find_first_not_of("0123456789", group.size()) == std::string_view::npos;
}

Node& item_of(Node& list, const std::string& name, const std::string& origin) {
  std::vector<std::string> names;
  Node* group = nullptr;
  for (Node& item : list.children) {
    const Node* label = item.find("name");
    if (label == nullptr) continue;
    if (label->text == name) return item;
    names.push_back(label->text);
    const bool holds_it =
        list.key == "hosts" && item.find("count") != nullptr && is_member_name(name, label->text);
    // If there are groups `a` and `a1`, the host `a12` belongs to the one with the longer name.
    if (holds_it && (group == nullptr || group->find("name")->text < label->text)) group = &item;
  }
  if (group != nullptr) return entry_of(entry_of(*group, "members", origin), name, origin);
  throw InputError(
      origin, fmt::format("nothing in '{}' is named '{}'{}", list.key, name,
                          names.empty() ? "" : "; the nearest is '" + nearest(name, names) + "'"));
}

void merge(Node& target, Node value) {
  if (target.kind == Node::Kind::kMapping && value.kind == Node::Kind::kMapping) {
    for (Node& child : value.children) {
      Node& entry = entry_of(target, child.key, child.key_origin);
      merge(entry, std::move(child));
    }
    return;
  }
  value.key = std::move(target.key);
  value.key_origin = std::move(target.key_origin);
  target = std::move(value);
}

}  // namespace

void apply_override(Node& root, const std::string& assignment) {
  constexpr std::size_t kMaxKeys = 32;
  const std::string origin = "--set " + assignment;
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos) throw InputError(origin, "expected KEY=VALUE");
  const std::vector<std::string> keys =
      split(trim(std::string_view(assignment).substr(0, equals)), '.');
  if (keys.size() > kMaxKeys) throw InputError(origin, "the key has too many parts");

  Node* parent = nullptr;
  Node* target = &root;
  for (const std::string& key : keys) {
    parent =
        std::exchange(target, target->kind == Node::Kind::kList ? &item_of(*target, key, origin)
                                                                : &entry_of(*target, key, origin));
  }
  Node value =
      parse_yaml(assignment.substr(equals + 1), [&](int, int) { return std::string(origin); });
  if (value.kind == Node::Kind::kEmpty) {
    // `KEY=` or `KEY=null` removes the key, so that its default applies.
    target->is_unset = true;
    if (target->origin != origin) {
      parent->children.erase(parent->children.begin() + (target - parent->children.data()));
    }
    return;
  }
  merge(*target, std::move(value));
}

}  // namespace qedsim::sim
