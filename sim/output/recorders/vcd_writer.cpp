#include "sim/output/recorders/vcd_writer.h"

#include <fmt/format.h>

#include "hal/base/error.h"

namespace qedsim::sim {
namespace {

void collect(const Component& component, const VcdSelection::Guests& guests,
             std::vector<VcdSelection::Entry>& entries) {
  const std::string path = component.path();
  for (Signal* signal : component.signals()) {
    entries.push_back({path, signal, signal->value_names()});
  }
  if (const auto own = guests.find(path); own != guests.end()) {
    entries.insert(entries.end(), own->second.begin(), own->second.end());
  }
  for (const Component* part : component.parts()) collect(*part, guests, entries);
}

std::string path_of(const VcdSelection::Entry& entry) {
  return fmt::format("{}.{}", entry.scope, entry.signal->name());
}

/// A VCD identifier is a number in base 94, with the printable characters as its digits.
std::string code_of(std::size_t number) {
  std::string code;
  do {
    code += static_cast<char>('!' + number % 94);
    number /= 94;
  } while (number != 0);
  return code;
}

std::string range_of(unsigned width) { return width == 1 ? "" : fmt::format("[{}:0]", width - 1); }

}  // namespace

VcdSelection::VcdSelection(std::span<Component* const> roots, const VcdOptions& options,
                           const Guests& guests) {
  for (const Component* root : roots) collect(*root, guests, entries);
  for (const std::string& pattern : options.scopes) {
    if (std::ranges::any_of(entries,
                            [&](const Entry& e) { return scope_matches(pattern, path_of(e)); })) {
      continue;
    }
    std::vector<std::string> scopes;
    for (const Entry& entry : entries) scopes.push_back(entry.scope);
    throw InputError(
        "--vcd-scope " + pattern,
        fmt::format("matches nothing; the nearest scope is '{}'", nearest(pattern, scopes)));
  }
  if (options.scopes.empty()) return;
  std::erase_if(entries, [&](const Entry& entry) {
    return std::ranges::none_of(options.scopes, [&](const std::string& pattern) {
      return scope_matches(pattern, path_of(entry));
    });
  });
}

VcdWriter::VcdWriter(const std::filesystem::path& folder, const VcdSelection& selection,
                     const VcdOptions& options)
    : folder_(folder),
      file_(folder / kFileName),
      from_(options.from),
      to_(options.to),
      instant_(options.from) {
  for (const auto& [scope, signal, value_names] : selection.entries) {
    Wire wire{signal, code_of(wires_.size()), signal->width(), value_names};
    for (const std::string& name : wire.names) {
      wire.width = std::max(wire.width, 8 * static_cast<unsigned>(name.size()));
    }
    shown_.push_back(
        {fmt::format("{}.{}", scope, signal->name()), wire.width, !wire.names.empty()});
    wire.starts_requests = shown_.back().path.ends_with(".requester.data_packets");
    wires_.push_back(std::move(wire));
  }
  write_header(selection);
}

void VcdWriter::write_header(const VcdSelection& selection) {
  text_ = "$version qedsim $end\n$timescale 1ps $end\n";
  std::vector<std::string> open;
  const auto move_to = [&](const std::vector<std::string>& scope) {
    const auto common =
        static_cast<std::size_t>(std::ranges::mismatch(open, scope).in1 - open.begin());
    for (std::size_t i = common; i < open.size(); ++i) text_ += "$upscope $end\n";
    for (std::size_t i = common; i < scope.size(); ++i)
      text_ += "$scope module " + scope[i] + " $end\n";
    open = scope;
  };
  for (std::size_t i = 0; i < wires_.size(); ++i) {
    const auto& [scope, signal, value_names] = selection.entries[i];
    move_to(split(scope, '.'));
    const std::string range = range_of(wires_[i].width);
    text_ += fmt::format("$var wire {} {} {}{}{} $end\n", wires_[i].width, wires_[i].code,
                         signal->name(), range.empty() ? "" : " ", range);
  }
  move_to({});
  text_ += "$enddefinitions $end\n";
}

void VcdWriter::expect_changes(Time first, Time end) {
  // Start watching early, because a pulse lasts into the next cycle.
  if (watch_ == Watch::kNotYet && end > from_ - core_clock::time_of(2)) {
    watch_ = Watch::kOn;
    for (u32 id = 0; id < wires_.size(); ++id) {
      wires_[id].latest = wires_[id].signal->level();
      wires_[id].signal->trace_to(*this, id);
    }
  }
  if (watch_ == Watch::kOn && first > to_) {
    watch_ = Watch::kOver;
    for (const Wire& wire : wires_) wire.signal->stop_tracing();
  }
}

void VcdWriter::change(u32 signal, Time time, u64 value) {
  // One signal's changes come in order, so before the window only the last one matters.
  if (time < from_) {
    wires_[signal].latest = value;
  } else if (time <= to_) {
    changes_.push_back({time, signal, value});
  }
}

void VcdWriter::write_before(Time time) {
  drain_before(changes_, time, &Change::signal, [&](const Change& change) {
    if (change.time != instant_) end_instant();
    instant_ = change.time;
    wires_[change.signal].latest = change.value;
    if (!first_request_ && wires_[change.signal].starts_requests) first_request_ = change.time;
    touched_.push_back(change.signal);
  });
  file_.write(text_);
  text_.clear();
}

void VcdWriter::close() {
  // If the run ended before the window, the dump shows the signals' final values.
  expect_changes(from_, from_);
  end_instant();
  file_.write(text_);
  file_.close();
  // The view opens from just before the first request's doorbell until about its completion.
  const Time start = std::max(from_, first_request_.value_or(from_) - 4us);
  const Time end = first_request_ ? std::min(instant_, start + 16us) : instant_;
  replace_file(folder_ / kViewName, request_view(shown_, start, end));
}

void VcdWriter::start_dump() {
  dump_started_ = true;
  text_ += fmt::format("#{}\n$dumpvars\n", from_.count());
  for (Wire& wire : wires_) write_value(wire);
  text_ += "$end\n";
}

void VcdWriter::end_instant() {
  if (!dump_started_) start_dump();
  bool stamped = false;
  for (const u32 signal : touched_) {
    Wire& wire = wires_[signal];
    if (wire.latest == wire.written) continue;
    if (!std::exchange(stamped, true))
      fmt::format_to(std::back_inserter(text_), "#{}\n", instant_.count());
    write_value(wire);
  }
  touched_.clear();
}

void VcdWriter::write_value(Wire& wire) {
  wire.written = wire.latest;
  const auto out = std::back_inserter(text_);
  if (!wire.names.empty()) {
    const bool named = wire.latest < wire.names.size() && !wire.names[wire.latest].empty();
    const std::string name = named ? wire.names[wire.latest] : std::to_string(wire.latest);
    text_ += 'b';
    for (const char c : fmt::format("{:<{}}", name, wire.width / 8))
      fmt::format_to(out, "{:08b}", static_cast<u8>(c));
    fmt::format_to(out, " {}\n", wire.code);
  } else if (wire.width == 1) {
    fmt::format_to(out, "{}{}\n", wire.latest, wire.code);
  } else {
    fmt::format_to(out, "b{:b} {}\n", wire.latest, wire.code);
  }
}

}  // namespace qedsim::sim
