// libyaml's emitter is not used, because it refuses invalid UTF-8 and a path may hold any bytes.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "hal/base/text.h"
#include "sim/scenario/yaml.h"

namespace qedsim::sim {
namespace {

bool needs_no_quotes(std::string_view text) {
  const auto is_safe = [](char c) {
    return std::isalnum(static_cast<u8>(c)) != 0 || c == '/' || c == '_';
  };
  const auto may_follow = [&](char c) {
    return is_safe(c) || std::string_view(" .,+-=<>!()'").find(c) != std::string_view::npos;
  };
  return !text.empty() && is_safe(text.front()) && text.back() != ' ' &&
         std::ranges::all_of(text, may_follow) && lower_case(text) != "null";
}

std::string scalar_of(const std::string& text) {
  if (needs_no_quotes(text)) return text;
  std::string quoted;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<u8>(text[i]);
    // Escape the control characters U+0080 to U+009F, and the no-break space U+00A0.
    const bool is_invisible = byte == 0xc2 && static_cast<u8>(text[i + 1] - 0x80) <= 0x20;
    if (is_invisible || byte < ' ' || byte == 0x7f) {
      quoted += fmt::format("\\x{:02x}", static_cast<u8>(text[is_invisible ? ++i : i]));
      continue;
    }
    if (byte == '"' || byte == '\\') quoted += '\\';
    quoted += text[i];
  }
  // YAML treats some of these as line breaks, and the reader drops or refuses the others.
  for (const auto& [letter, escape] : {std::pair{"\u2028", "\\u2028"},
                                       {"\u2029", "\\u2029"},
                                       {"\u200b", "\\u200b"},
                                       {"\ufeff", "\\ufeff"},
                                       {"\xef\xbf\xbe", "\\ufffe"},
                                       {"\xef\xbf\xbf", "\\uffff"}}) {
    replace_all(quoted, letter, escape);
  }
  return '"' + quoted + '"';
}

bool has_block(const Node& node) { return !std::ranges::all_of(node.children, &Node::is_unset); }

std::string inline_form(const Node& node) {
  switch (node.kind) {
    case Node::Kind::kValue: return scalar_of(node.text);
    case Node::Kind::kList: return "[]";
    case Node::Kind::kMapping: return "{}";
    default: return "~";
  }
}

/// The caller has already written the first line's indentation.
void write_node(const Node& node, std::size_t indent, std::string& out) {
  if (!has_block(node)) {
    out += inline_form(node) + "\n";
    return;
  }
  bool is_first = true;
  for (const Node& child : node.children) {
    if (child.is_unset) continue;
    if (!std::exchange(is_first, false)) out.append(indent, ' ');
    if (node.kind == Node::Kind::kList) {
      out += "- ";
    } else {
      out +=
          scalar_of(child.key) + (has_block(child) ? ":\n" + std::string(indent + 2, ' ') : ": ");
    }
    write_node(child, indent + 2, out);
  }
}

}  // namespace

std::string to_yaml(const Node& root) {
  std::string out;
  write_node(root, 0, out);
  return out;
}

}  // namespace qedsim::sim
