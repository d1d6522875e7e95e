#include "sim/output/report/figures.h"

#include <nlohmann/json.hpp>

namespace qedsim::sim {
namespace {

std::string below(const std::string& path, const std::string& key) {
  return path.empty() ? key : path + "." + key;
}

void gather_figures(const Json& tree, const std::string& path, Figures& figures) {
  if (!tree.is_structured()) return figures.push_back({path, text_of(tree)});
  for (const auto& item : tree.items())
    gather_figures(item.value(), below(path, item.key()), figures);
}

void gather_figures(const Node& tree, const std::string& path, Figures& figures) {
  if (tree.kind == Node::Kind::kValue) figures.push_back({path, tree.text});
  if (tree.kind == Node::Kind::kEmpty) figures.push_back({path, "null"});
  for (std::size_t index = 0; index < tree.children.size(); ++index) {
    // A list item with a `name` is keyed by that name, as in `--set`.
    const Node& child = tree.children[index];
    const Node* name = child.find("name");
    const std::string key = tree.kind == Node::Kind::kMapping ? child.key
                            : name != nullptr                 ? name->text
                                                              : std::to_string(index);
    gather_figures(child, below(path, key), figures);
  }
}

}  // namespace

Figures figures_of(const Json& tree) {
  Figures figures;
  gather_figures(tree, {}, figures);
  return figures;
}

Figures figures_of(const Node& tree) {
  Figures figures;
  gather_figures(tree, {}, figures);
  return figures;
}

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

}  // namespace qedsim::sim
