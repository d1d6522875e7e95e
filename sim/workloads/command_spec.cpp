#include "sim/workloads/command_spec.h"

#include "hal/base/text.h"
#include "sim/host/nic_name.h"

namespace qedsim::sim {
namespace {

bool could_name_a_host(std::string_view text) {
  return !text.empty() && std::isalpha(static_cast<u8>(text.front())) != 0 &&
         std::ranges::all_of(text, [](char letter) {
           return std::isalnum(static_cast<u8>(letter)) != 0 || letter == '_' || letter == '-';
         });
}

/// Replaces each `@NAME@` with the address of that host or NIC.
std::string with_addresses(std::string text, const Plan& plan, const ParamBase& key,
                           bool is_for_linux) {
  for (std::size_t at = text.find('@'); at != std::string::npos; at = text.find('@', at + 1)) {
    const std::size_t end = text.find('@', at + 1);
    if (end == std::string::npos) break;
    const std::string name = text.substr(at + 1, end - at - 1);
    const NicName nic(name);
    const bool is_other_word =
        nic.has_suffix() && !name.substr(nic.host().size()).starts_with(".nic");
    if (is_other_word || !could_name_a_host(nic.host())) continue;
    const auto nodes = plan.fabric->host_nodes_by_name();
    const auto node = nodes.find(name);
    if (node == nodes.end()) {
      std::vector<std::string> names;
      for (const auto& known : nodes) names.push_back(known.first);
      key.refuse(
          fmt::format("unknown host in '@{}@'; the nearest is '{}'", name, nearest(name, names)));
    }
    const HostSpec& host = plan.host_of(node->second);
    const verbs::PortAddress& address = host.address_of(plan.fabric->nic_at(node->second).index);
    const bool needs_ip = is_for_linux || host.runs_linux;
    text.replace(at, end - at + 1, wire::to_string(needs_ip ? address.ip() : address.gid));
  }
  return text;
}

}  // namespace

programs::Invocation CommandSpec::invocation(const std::string& on,
                                             const std::filesystem::path& output_folder) const {
  programs::Invocation invocation = invocation_;
  invocation.output = output_folder / (file_stem(on) + ".stdout");
  invocation.errors = output_folder / (file_stem(on) + ".stderr");
  return invocation;
}

std::string CommandSpec::file_stem(const std::string& on) const {
  return on == *host || on + ".nic0" == *host ? *name : *name + "." + on;
}

void CommandSpec::claim_files(Plan& plan, std::initializer_list<const char*> extensions) const {
  for (const u32 index : hosts_) {
    for (const char* extension : extensions) {
      const std::string file = file_stem(plan.fabric->name(index)) + extension;
      if (plan.sinks.insert(file).second) continue;
      name.refuse(fmt::format("'{}' is another workload's file", file));
    }
  }
}

void CommandSpec::plan_folder(const Plan& plan) {
  // A path that was typed on the command line is relative to the working folder.
  const std::filesystem::path base = cwd.origin().starts_with("--set") ? "" : plan.scenario_folder;
  const std::filesystem::path folder = base / (cwd.has_value() ? *cwd : ".");
  std::error_code error;
  invocation_.folder = std::filesystem::canonical(folder, error);
  if (!std::filesystem::is_directory(invocation_.folder, error)) {
    cwd.refuse(fmt::format("there is no folder '{}'", folder.string()));
  }
  cwd = invocation_.folder.string();
}

void CommandSpec::plan_command(const Plan& plan, const std::string& usual_path, Finder find) {
  plan_folder(plan);
  if (command->empty()) command.refuse("is required");
  const bool is_for_linux = plan.host_of(hosts_.front()).runs_linux;
  for (const std::string& word : *command) {
    invocation_.words.push_back(with_addresses(word, plan, command, is_for_linux));
  }
  for (const auto& [key, value] : *env) {
    invocation_.variables[key] = with_addresses(value, plan, env, is_for_linux);
  }
  const std::string search_path = (*env).contains("PATH") ? (*env).at("PATH") : usual_path;
  const std::string& first = invocation_.words.front();
  try {
    invocation_.executable = find(first, invocation_.folder, search_path);
  } catch (const InputError& error) {
    const bool is_a_line = command->size() == 1 && first.find(' ') != std::string::npos;
    command.refuse(fmt::format("{}{}", error.what(), is_a_line ? "; give a list of words" : ""));
  }
}

}  // namespace qedsim::sim
