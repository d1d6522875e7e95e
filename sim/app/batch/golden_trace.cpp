#include "sim/app/batch/golden_trace.h"

#include <nlohmann/json.hpp>

#include "hal/base/ledger.h"
#include "sim/app/batch/console.h"
#include "sim/app/batch/files.h"
#include "sim/app/run/recording_options.h"

namespace qedsim::batch {
namespace {

using sim::Json;

constexpr u64 kTraceFormat = 1;
constexpr std::string_view kFormatKey = "golden_trace";
constexpr std::string_view kWriterKey = "qedsim";
constexpr std::string_view kSettingsKey = "nic";

/// Adds the counters of a host or a switch to `sums`, which has one entry for each kind of block.
/// So all NICs share their entries, and so do all switch ports.
void add_counters(const Json& part, const std::string& block, Json& sums) {
  for (const auto& [name, value] : part.items()) {
    if (value.is_object()) {
      const bool is_port = name.starts_with("port") && block == "switch";
      // The responder's state counters would double the length of a trace and add no information.
      if (name != "states") add_counters(value, is_port ? "switch_port" : name, sums);
    } else if (value.is_number_integer() && value != 0) {
      Json& sum = sums[block][name];
      const u64 before = sum.is_null() ? 0 : sum.get<u64>();
      const u64 own = value.get<u64>();
      sum = name.starts_with("peak_") ? std::max(before, own) : before + own;
    }
  }
}

Json without_nulls(const Json& tree) {
  if (!tree.is_object()) return tree;
  Json kept;
  for (const auto& [key, value] : tree.items()) {
    if (Json part = without_nulls(value); !part.is_null()) kept[key] = std::move(part);
  }
  return kept;
}

Json settings_of(const sim::Node& node) {
  Json settings = node.kind == sim::Node::Kind::kValue ? Json(node.text) : Json();
  for (const sim::Node& child : node.children) {
    if (node.kind == sim::Node::Kind::kMapping) settings[child.key] = settings_of(child);
  }
  return settings;
}

Json summary_of(const std::filesystem::path& folder, const Json& results) {
  Json summary;
  for (const char* key : {"seed", "sim_time_ns", "workloads", "faults", "totals"}) {
    summary[key] = results[key];
  }
  for (Json& workload : summary["workloads"]) workload.erase("slowdown");
  for (const Json& host : results["hosts"]) add_counters(host, "host", summary["counters"]);
  for (const Json& hub : results["switches"]) add_counters(hub, "switch", summary["counters"]);
  summary["frames"] = read_json(folder / sim::kDigestFileName);
  const sim::Node scenario = read_yaml(folder / "scenario.yaml");
  if (const sim::Node* nic = scenario.find(kSettingsKey)) summary[nic->key] = settings_of(*nic);
  return without_nulls(summary);
}

/// A string is quoted only where YAML would misread it.
std::string yaml_scalar(const Json& value) {
  const std::string text = sim::text_of(value);
  const bool is_plain =
      !text.empty() && lower_case(text) != "null" && std::ranges::all_of(text, [](char letter) {
        return std::isalnum(static_cast<u8>(letter)) != 0 || letter == '_' || letter == '.' ||
               letter == '-';
      });
  return is_plain ? text : value.dump();
}

/// Appends a YAML flow mapping, such as `{a: 1, b: 2}`. A nested mapping starts a new line, and so
/// does an item that would pass the margin.
void append_flow(const Json& mapping, std::string& text) {
  constexpr std::size_t kMargin = 100;
  text += '{';
  for (const auto& [key, value] : mapping.items()) {
    const std::string item =
        yaml_scalar(key) + ": " + (value.is_object() ? "" : yaml_scalar(value));
    const bool is_first = text.back() == '{';
    const bool fits =
        !value.is_object() && text.size() - text.rfind('\n') + item.size() + 2 <= kMargin;
    if (!is_first) text += fits ? ", " : ",";
    text += fits ? item : "\n    " + item;
    if (value.is_object()) append_flow(value, text);
  }
  text += '}';
}

void append_value(const Json& value, std::string& text) {
  if (value.is_object()) return append_flow(value, text);
  text += yaml_scalar(value);
}

/// Formats a golden trace. In a section that holds mappings, each entry starts a new line.
std::string trace_text(const Json& summary, std::string_view writer) {
  std::string text = fmt::format("# Written by `qedsim regress --update`.\n{}: {}\n{}: {}\n",
                                 kFormatKey, kTraceFormat, kWriterKey, writer);
  for (const auto& [key, section] : summary.items()) {
    text += key + ":";
    if (std::ranges::any_of(section, [](const Json& entry) { return entry.is_object(); })) {
      for (const auto& [name, entry] : section.items()) {
        append_value(entry, text += "\n  " + yaml_scalar(name) + ": ");
      }
    } else {
      append_value(section, text += ' ');
    }
    text += '\n';
  }
  return text;
}

/// Whether the file is laid out exactly as `trace_text` would write its values. `--update` may
/// overwrite such a file, but must keep one that has a comment or merge conflict markers. Traces
/// carry no fingerprint to detect edits, because that line would conflict in every merge.
bool holds_only_values(const std::filesystem::path& file) {
  constexpr std::array<std::string_view, 8> kSections{
      "seed", "sim_time_ns", "workloads", "faults", "totals", "counters", "frames", kSettingsKey};
  try {
    const sim::Node root = read_yaml(file);
    Json summary;
    for (const std::string_view key : kSections) {
      if (const sim::Node* section = root.find(key)) summary[section->key] = settings_of(*section);
    }
    const sim::Node* writer = root.find(kWriterKey);
    return writer != nullptr && trace_text(summary, writer->text) == read_text(file);
  } catch (const InputError&) {
    return false;
  }
}

std::string_view describe_frame_changes(std::span<const Change> changes) {
  const auto has_changed = [&](std::string_view digest) {
    return std::ranges::any_of(changes, [&](const Change& change) {
      return change.path.starts_with("frames.") && change.path.ends_with(digest);
    });
  };
  if (has_changed(".frames")) return "the number of frames has changed";
  if (has_changed(".content")) return "the frames hold other bytes, or come in another order";
  return has_changed(".timing") ? "the same frames pass at other times" : "the frames are the same";
}

/// Names the latency stage that changed most, in the workload with the lowest median latency.
/// Slower workloads are poor evidence: their requests queue, so one delay shifts waiting time
/// between stages.
std::string most_changed_stage(std::span<const Change> changes, const Json& workloads) {
  std::string stage;
  std::pair<double, double> best{-HUGE_VAL, 0};
  for (const auto& [path, before, after] : changes) {
    const std::vector<std::string> keys = split(path, '.');
    if (keys.size() != 4 || keys[2] != "stages_ns" || !before || !after) continue;
    const double step =
        std::strtod(after->c_str(), nullptr) - std::strtod(before->c_str(), nullptr);
    const Json& latency = workloads.at(keys[1]).at("latency_ns").at("p50");
    const std::pair score{latency.is_number() ? -latency.get<double>() : 0, std::abs(step)};
    if (score <= best) continue;
    best = score;
    stage = fmt::format("; stage {} of '{}' has moved most, by {:+} ns", keys[3], keys[1], step);
  }
  return stage;
}

}  // namespace

GoldenTrace::GoldenTrace(const std::filesystem::path& file) {
  const sim::Node root = read_yaml(file);
  const auto required = [&](std::string_view key) -> const sim::Node& {
    if (const sim::Node* node = root.find(key)) return *node;
    throw InputError(file.string(), fmt::format("not a whole golden trace: it lacks '{}'", key));
  };
  const sim::Node& format = required(kFormatKey);
  if (trim(format.text) != std::to_string(kTraceFormat)) {
    throw InputError(format.origin,
                     fmt::format("this qedsim reads golden traces up to format {}, not '{}'",
                                 kTraceFormat, format.text));
  }
  written_by_ = required(kWriterKey).text;
  required("frames");
  figures_ = sim::figures_of(root);
  std::erase_if(figures_, [](const sim::Figure& figure) {
    return figure.path == kFormatKey || figure.path == kWriterKey;
  });
}

std::string GoldenTrace::compare(const std::filesystem::path& folder, const Json& results) const {
  std::vector<Change> changes =
      changes_between(figures_, sim::figures_of(summary_of(folder, results)));
  const auto is_setting = [](const Change& change) {
    return split(change.path, '.').front() == kSettingsKey;
  };
  // A different release may report values that the trace lacks. That is not a change in the
  // simulation.
  std::erase_if(changes, [&](const Change& change) {
    return !change.before && (written_by_ != QEDSIM_VERSION || is_setting(change));
  });
  // A changed NIC setting is not a failure by itself. It is listed first, because it is the
  // likeliest cause of the other changes.
  if (std::ranges::all_of(changes, is_setting)) return {};
  std::ranges::stable_sort(changes, std::greater(), is_setting);
  return fmt::format("{}{}\n{}", describe_frame_changes(changes),
                     most_changed_stage(changes, results["workloads"]), describe(changes));
}

bool GoldenTrace::write(const std::filesystem::path& file, const std::filesystem::path& folder,
                        const Json& results) {
  const std::string text = trace_text(summary_of(folder, results), QEDSIM_VERSION);
  if (std::error_code absent; std::filesystem::exists(file, absent)) {
    std::string old = read_text(file);
    if (old == text) return false;
    // Only search for the format key: after a merge the file may not parse, and an editor may have
    // saved it as UTF-16.
    std::erase(old, '\0');
    if (!old.empty() && old.find(kFormatKey) == std::string::npos) {
      throw InputError(
          fmt::format("'{}' is no golden trace, and so is not replaced", file.string()));
    }
  }
  if (std::error_code absent;
      is_symlink(file, absent) ||
      (exists(file, absent) && !is_empty(file, absent) && !holds_only_values(file))) {
    set_aside(file, &print_notice);
  }
  make_folder(file.parent_path());
  replace_file(file, text);
  return true;
}

}  // namespace qedsim::batch
