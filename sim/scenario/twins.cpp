#include "sim/scenario/twins.h"

#include <fmt/core.h>

#include <charconv>

#include "hal/base/file.h"
#include "rtl/pins/block_kind.h"
#include "sim/scenario/bind.h"
#include "sim/scenario/scenario.h"

namespace qedsim::sim {
namespace {

namespace fs = std::filesystem;

/// The keys under `rtl.BLOCK` that are read as ordinary parameters.
struct TwinParams : ParamGroup {
  Param<Choice<rtl::Initial>> initial{this, "initial", rtl::Initial::kRandom, ""};
  Param<Flag> optional{this, "optional", false, ""};
};

/// A single value is accepted as a list of one.
std::span<const Node> values_of(const Node& entry) {
  if (entry.kind == Node::Kind::kValue) return {&entry, 1};
  entry.require(Node::Kind::kList, "'" + entry.key + "'");
  for (const Node& item : entry.children) {
    item.require(Node::Kind::kValue, "an item of '" + entry.key + "'");
  }
  return entry.children;
}

fs::path existing(const fs::path& path, fs::file_type type, const std::string& origin) {
  std::error_code ignored;
  if (fs::status(path, ignored).type() != type) {
    throw InputError(
        origin, fmt::format("there is no {} '{}'",
                            type == fs::file_type::regular ? "file" : "folder", path.string()));
  }
  // A path with `..` cannot be normalised as text, since `..` may follow a symbolic link.
  const fs::path whole = fs::absolute(path);
  if (std::find(whole.begin(), whole.end(), "..") == whole.end()) return whole.lexically_normal();
  return type == fs::file_type::directory ? fs::canonical(whole)
                                          : fs::canonical(whole.parent_path()) / whole.filename();
}

std::string identifier(std::string_view text, const std::string& origin) {
  const auto is_allowed = [](char c) { return std::isalnum(static_cast<u8>(c)) != 0 || c == '_'; };
  const std::string_view name = trim(text);
  if (name.empty() || !std::ranges::all_of(name, is_allowed)) {
    throw InputError(origin, fmt::format("'{}' is no Verilog identifier", text));
  }
  return std::string(name);
}

/// Adds a width to a large integer, since Verilator silently truncates an unsized one to 32 signed
/// bits.
std::string with_width(const std::string& number, const std::string& origin) {
  std::string digits = lower_case(number);
  std::erase(digits, '_');
  const bool is_negative = digits.starts_with('-');
  if (is_negative || digits.starts_with('+')) digits.erase(0, 1);
  const bool is_hex = digits.starts_with("0x");
  const char* const end = digits.data() + digits.size();
  u64 value = 0;
  const auto [stop, error] =
      std::from_chars(digits.data() + (is_hex ? 2 : 0), end, value, is_hex ? 16 : 10);
  if (stop != end || error == std::errc::invalid_argument) return number;
  if (error != std::errc() || (is_negative && value > u64{1} << 63)) {
    throw InputError(origin, fmt::format("'{}' needs a width, as in 128'h1f", number));
  }
  if (value <= low_bits(31)) return number;
  if (is_negative) return fmt::format("64'sh{:x}", 0 - value);
  return fmt::format("{}'d{}", value <= low_bits(32) ? 32 : 64, value);
}

std::string verilog_value(const Node& item) {
  const std::string& text = item.text;
  const std::string flag = lower_case(text);
  if (flag == "true" || flag == "false") return flag == "true" ? "1" : "0";
  // Verilator drops a line break, and whatever follows a string's second quote.
  if (text.find('\n') != std::string::npos ||
      (text.starts_with('"') && text.find('"', 1) != text.size() - 1)) {
    throw InputError(item.origin, fmt::format("{}: Verilator takes a string between two double "
                                              "quotes, with no other and no line break in it",
                                              item.key));
  }
  return with_width(text, item.origin);
}

std::vector<rtl::Parameter> read_parameters(const Node& entry) {
  entry.require(Node::Kind::kMapping, "'parameters'");
  std::vector<rtl::Parameter> parameters;
  for (const Node& item : entry.children) {
    if (item.is_unset) continue;
    item.require(Node::Kind::kValue, "'" + item.key + "'");
    parameters.push_back({identifier(item.key, item.key_origin), verilog_value(item)});
  }
  return parameters;
}

std::string read_plusarg(const Node& item) {
  std::string plusarg = item.text.starts_with('+') ? item.text : "+" + item.text;
  if (plusarg == "+") throw InputError(item.origin, "a plusarg is empty");
  // Some +verilator+ options end the process, and some would let a failed assertion pass.
  if (plusarg.starts_with("+verilator+")) {
    throw InputError(item.origin, fmt::format("'{}' is an option of Verilator's runtime, which "
                                              "qedsim sets; see 'seed' and 'initial'",
                                              item.text));
  }
  return plusarg;
}

bool is_called(const HostSpec& host, const std::string& name) {
  return name == host.name || (name == host.group && !name.empty());
}

bool has_block(const HostSpec& host, const std::string& block) {
  return !host.is_live() && rtl::block_kind(block).is_in(host.params->nic);
}

bool any_has(std::span<const HostSpec> hosts, const std::string& block) {
  return std::ranges::any_of(hosts, [&](const HostSpec& host) { return has_block(host, block); });
}

/// `lacking` is one of the selected hosts, and has no such block.
[[noreturn]] void refuse_block(const std::string& block, const HostSpec& lacking,
                               const std::string& origin) {
  throw InputError(origin,
                   fmt::format("'{}' {}, and so has no block {}", lacking.name,
                               lacking.is_live() ? "is a live peer" : "has an iWARP NIC", block));
}

std::string read_host(const Node& item, std::span<const HostSpec> hosts) {
  std::string name(trim(item.text));
  std::vector<std::string> names;
  for (const HostSpec& host : hosts) {
    if (is_called(host, name)) return name;
    names.push_back(host.name);
  }
  throw InputError(item.origin, fmt::format("unknown host '{}'; the nearest is '{}'", name,
                                            nearest(name, names)));
}

void read_key(const Node& entry, const fs::path& folder, std::span<const HostSpec> hosts,
              rtl::TwinChoice& choice) {
  rtl::Design& design = choice.design;
  if (entry.key == "parameters") {
    design.parameters = read_parameters(entry);
  } else if (entry.key == "top") {
    entry.require(Node::Kind::kValue, "'top'");
    design.top = identifier(entry.text, entry.origin);
  } else if (entry.key == "hosts") {
    for (const Node& item : values_of(entry)) choice.hosts.push_back(read_host(item, hosts));
    if (choice.hosts.empty())
      throw InputError(entry.origin, "'hosts' is empty; leave it out for all");
  } else if (entry.key == "plusargs") {
    for (const Node& item : values_of(entry)) choice.plusargs.push_back(read_plusarg(item));
  } else if (entry.key == "files" || entry.key == "include_dirs") {
    const bool is_files = entry.key == "files";
    for (const Node& item : values_of(entry)) {
      (is_files ? design.files : design.include_dirs)
          .push_back(existing(folder / item.text,
                              is_files ? fs::file_type::regular : fs::file_type::directory,
                              item.origin));
    }
  }
}

/// Splits an `--rtl` option at its commas. A comma that no block's name follows is part of a file's
/// name.
std::vector<std::string> items_of(const std::string& option) {
  std::vector<std::string> items;
  for (const std::string& part : split(option, ',')) {
    const std::string name = lower_case(trim(part.substr(0, part.find('='))));
    const bool is_block =
        name == "all" || std::ranges::count(rtl::block_kinds(), name, &rtl::BlockKind::name) != 0;
    if (is_block || items.empty() || items.back().find('=') == std::string::npos) {
      items.push_back(part);
    } else {
      items.back() += "," + part;
    }
  }
  return items;
}

void apply_rtl_option(Scenario& scenario, const std::string& option) {
  TwinChoices& choices = scenario.twins;
  const std::string origin = "--rtl " + option;
  for (const std::string& item : items_of(option)) {
    const std::size_t equals = item.find('=');
    const auto blocks = parse_blocks(item.substr(0, equals), origin, scenario.hosts);
    for (const std::string& block : blocks) {
      auto choice = std::ranges::find(choices, block, &rtl::TwinChoice::block);
      if (choice == choices.end()) choice = choices.insert(choice, {block, {}, {}, origin});
      if (equals == std::string::npos) continue;
      if (blocks.size() != 1) throw InputError(origin, "a file stands for one block, not for all");
      if (choice->origin.starts_with("--rtl ") && !choice->design.files.empty()) {
        throw InputError(
            origin,
            fmt::format("'{0}' has a file already; list several under rtl.{0}.files", block));
      }
      choice->design.files = {existing(item.substr(equals + 1), fs::file_type::regular, origin)};
      choice->origin = "--rtl " + item;
    }
  }
}

void require_effect(const rtl::TwinChoice& choice, std::span<const HostSpec> hosts) {
  const std::string& block = choice.block;
  if (!any_has(hosts, block)) refuse_block(block, hosts.front(), choice.origin);
  for (const std::string& name : choice.hosts) {
    const auto is_meant = [&](const HostSpec& host) { return is_called(host, name); };
    const auto gets_it = [&](const HostSpec& host) {
      return is_meant(host) && has_block(host, block);
    };
    if (std::ranges::none_of(hosts, gets_it)) {
      refuse_block(block, *std::ranges::find_if(hosts, is_meant), choice.origin);
    }
  }
  if (!choice.design.has_users_sources() && (choice.optional || !choice.plusargs.empty())) {
    throw InputError(choice.origin, fmt::format("'{}' has no effect on our twin; it needs 'files'",
                                                choice.optional ? "optional" : "plusargs"));
  }
}

Node value_node(std::string key, std::string text) {
  return {.kind = Node::Kind::kValue, .text = std::move(text), .key = std::move(key)};
}

template <class Items>
void add_list(Node& mapping, std::string key, const Items& items) {
  if (items.empty()) return;
  Node& list =
      mapping.children.emplace_back(Node{.kind = Node::Kind::kList, .key = std::move(key)});
  for (const auto& item : items) list.children.push_back(value_node({}, item));
}

}  // namespace

TwinChoices read_twins(const Node* section, const fs::path& folder,
                       std::span<const HostSpec> hosts) {
  if (section == nullptr) return {};
  section->require(Node::Kind::kMapping, "'rtl'");
  TwinChoices choices;
  for (const Node& block : section->children) {
    rtl::TwinChoice choice{rtl::block_kind(block.key, block.key_origin).name(),
                           {},
                           {},
                           block.key_origin + ": rtl." + block.key};
    TwinParams params;
    bind(block, params, {"files", "top", "include_dirs", "parameters", "plusargs", "hosts"});
    if (block.is_unset) continue;
    choice.initial = *params.initial;
    choice.optional = *params.optional;
    for (const Node& entry : block.children) {
      if (!entry.is_unset) read_key(entry, folder, hosts, choice);
    }
    choices.push_back(std::move(choice));
  }
  return choices;
}

void choose_twins(Scenario& scenario, std::span<const std::string> options) {
  for (const std::string& option : options) apply_rtl_option(scenario, option);
  if (scenario.lockstep.has_value() && scenario.twins.empty()) apply_rtl_option(scenario, "all");
  for (const rtl::TwinChoice& choice : scenario.twins) require_effect(choice, scenario.hosts);
}

std::vector<std::string> parse_blocks(const std::string& list, const std::string& origin) {
  std::vector<std::string> blocks;
  for (const std::string& word : split(list, ',')) {
    const std::string name = lower_case(trim(word));
    if (name != "all") blocks.push_back(rtl::block_kind(name, origin).name());
    for (const rtl::BlockKind& kind : rtl::block_kinds()) {
      if (name == "all") blocks.push_back(kind.name());
    }
  }
  return blocks;
}

std::vector<std::string> parse_blocks(const std::string& list, const std::string& origin,
                                      std::span<const HostSpec> hosts) {
  std::vector<std::string> blocks;
  for (const std::string& word : split(list, ',')) {
    const std::vector<std::string> meant = parse_blocks(word, origin);
    const std::size_t before = blocks.size();
    std::ranges::copy_if(meant, std::back_inserter(blocks),
                         [&](const std::string& block) { return any_has(hosts, block); });
    if (blocks.size() == before) refuse_block(meant.front(), hosts.front(), origin);
  }
  return blocks;
}

bool is_for(const rtl::TwinChoice& choice, const HostSpec& host) {
  const auto names_it = [&](const std::string& name) { return is_called(host, name); };
  return has_block(host, choice.block) &&
         (choice.hosts.empty() || std::ranges::any_of(choice.hosts, names_it));
}

Node resolved_twins(const TwinChoices& choices) {
  Node section{.kind = Node::Kind::kMapping, .key = "rtl"};
  for (const auto& [block, design, hosts, origin, plusargs, initial, optional] : choices) {
    Node& entry = section.children.emplace_back(Node{.kind = Node::Kind::kMapping, .key = block});
    add_list(entry, "files", design.files);
    if (!design.top.empty()) entry.children.push_back(value_node("top", design.top));
    add_list(entry, "include_dirs", design.include_dirs);
    add_list(entry, "hosts", hosts);
    add_list(entry, "plusargs", plusargs);
    if (initial == rtl::Initial::kZero) entry.children.push_back(value_node("initial", "zero"));
    if (optional) entry.children.push_back(value_node("optional", "true"));
    if (design.parameters.empty()) continue;
    Node& parameters =
        entry.children.emplace_back(Node{.kind = Node::Kind::kMapping, .key = "parameters"});
    for (const auto& [name, value] : design.parameters) {
      parameters.children.push_back(value_node(name, value));
    }
  }
  return section;
}

}  // namespace qedsim::sim
