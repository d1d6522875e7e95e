#include "sim/scenario/bind.h"

#include <fmt/core.h>

#include <algorithm>

#include "hal/base/map_param.h"

namespace qedsim::sim {
namespace {

[[noreturn]] void refuse_key(const Node& entry, const ParamGroup& group,
                             std::vector<std::string> keys) {
  for (const ParamBase* param : group.params()) keys.emplace_back(param->name());
  for (const ParamGroup* part : group.groups()) keys.emplace_back(part->name());
  const std::string place = group.name().empty() ? "" : fmt::format(" in '{}'", group.name());
  throw InputError(entry.key_origin, fmt::format("unknown key '{}'{}; the nearest is '{}'",
                                                 entry.key, place, nearest(entry.key, keys)));
}

/// YAML parses `{size: 1,5MB}` as a size of 1 and a key `5MB` without a value.
void refuse_decimal_comma(const Node& mapping) {
  for (const Node& entry : mapping.children) {
    if (entry.kind != Node::Kind::kEmpty || entry.key.find_first_of("0123456789") != 0) continue;
    throw InputError(
        entry.key_origin,
        fmt::format("unknown key '{}'; a comma ends a value here, so write 1.5 or 1500",
                    entry.key));
  }
}

void read_param(const Node& entry, ParamBase& param) {
  if (entry.kind == Node::Kind::kMapping && dynamic_cast<MapParam*>(&param) != nullptr) {
    for (const Node& item : entry.children) {
      if (item.is_unset) continue;
      item.require(Node::Kind::kValue, "'" + item.key + "'");
      param.read(item.key + "=" + item.text, item.key_origin);
    }
    return;
  }
  const auto* list = dynamic_cast<ListParamBase*>(&param);
  if (entry.kind != Node::Kind::kList || list == nullptr) {
    entry.require(Node::Kind::kValue, "'" + entry.key + "'");
    return param.read(entry.text, entry.origin);
  }
  if (entry.children.empty() && !list->may_be_empty()) {
    throw InputError(entry.origin, fmt::format("'{}' is empty", entry.key));
  }
  for (const Node& item : entry.children) {
    item.require(Node::Kind::kValue, "an item of '" + entry.key + "'");
    param.read(item.text, item.origin);
  }
}

/// Returns an empty node if the parameter has no value.
Node node_of(const ParamBase& param) {
  Node node{.key = std::string(param.name())};
  if (const auto* list = dynamic_cast<const ListParamBase*>(&param)) {
    for (std::string& text : list->item_texts()) {
      node.kind = Node::Kind::kList;
      node.children.push_back({.kind = Node::Kind::kValue, .text = std::move(text)});
    }
  } else if (const auto text = param.text()) {
    node.kind = Node::Kind::kValue;
    node.text = *text;
  }
  return node;
}

}  // namespace

void bind(const Node& mapping, ParamGroup& group, const std::vector<std::string>& others) {
  mapping.require(Node::Kind::kMapping, mapping.key.empty() ? "this" : "'" + mapping.key + "'");
  refuse_decimal_comma(mapping);
  group.set_origin(mapping.origin);
  for (const Node& entry : mapping.children) {
    if (std::ranges::find(others, entry.key) != others.end()) continue;
    const auto param = std::ranges::find(group.params(), entry.key, &ParamBase::name);
    const auto part = std::ranges::find(group.groups(), entry.key, &ParamGroup::name);
    if (param != group.params().end()) {
      if (!entry.is_unset) read_param(entry, **param);
    } else if (part != group.groups().end()) {
      bind(entry, **part);
    } else {
      refuse_key(entry, group, others);
    }
  }
}

void validate_all(const ParamGroup& group) {
  for (const ParamGroup* part : group.groups()) validate_all(*part);
  group.validate();
}

Node unbind(const ParamGroup& group, std::span<const ParamBase* const> left_out) {
  Node mapping{.kind = Node::Kind::kMapping, .key = std::string(group.name())};
  for (const ParamBase* param : group.params()) {
    if (std::ranges::find(left_out, param) != left_out.end()) continue;
    Node node = node_of(*param);
    if (node.kind != Node::Kind::kEmpty) mapping.children.push_back(std::move(node));
  }
  for (const ParamGroup* part : group.groups()) {
    Node node = unbind(*part, left_out);
    if (!node.children.empty()) mapping.children.push_back(std::move(node));
  }
  return mapping;
}

void require_name(const Param<Text>& name) {
  constexpr std::size_t kLongest = 64;
  if (!name.has_value()) name.refuse("is required");
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto is_allowed = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_' || c == '-';
  };
  if (name->empty() || !is_letter(name->front()) || !std::ranges::all_of(*name, is_allowed)) {
    name.refuse(
        fmt::format("'{}' must be a letter followed by letters, digits, '_' or '-'", *name));
  }
  if (name->size() > kLongest) name.refuse(fmt::format("is longer than {} characters", kLongest));
}

}  // namespace qedsim::sim
