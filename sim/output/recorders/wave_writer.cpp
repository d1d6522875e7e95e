#include "sim/output/recorders/wave_writer.h"

#include "hal/base/file.h"
#include "sim/ranks/gather.h"

namespace qedsim::sim {
namespace {

constexpr const char* kVcdName = "waves.vcd";
constexpr const char* kFstName = "waves.fst";

unsigned width_of(const WaveSelection::Declaration& entry) {
  if (entry.value_names.empty()) return entry.width;
  // A value that has no name is written in decimal, and an enumeration's has up to three digits.
  std::size_t letters = 3;
  for (const std::string& name : entry.value_names) letters = std::max(letters, name.size());
  return 8 * static_cast<unsigned>(letters);
}

Cycle cycle_containing(Time time, Frequency clock) { return clock.edge_from(time + Time{1}) - 1; }

/// Sets the bits of `value`, so that its lowest is just before `end`.
void set_bits(std::string::iterator end, u64 value) {
  for (; value != 0; value &= value - 1) end[-1 - std::countr_zero(value)] = '1';
}

}  // namespace

std::vector<std::string> WaveWriter::file_names(const WaveOptions& options) {
  std::vector<std::string> names = view_names();
  if (options.vcd) names.emplace_back(kVcdName);
  if (options.fst) names.emplace_back(kFstName);
  return names;
}

const char* WaveWriter::viewed_file(const WaveOptions& options) {
  return options.vcd ? kVcdName : kFstName;
}

WaveWriter::WaveWriter(Ranks& ranks, const std::filesystem::path& folder,
                       const WaveSelection& selection, const WaveOptions& options)
    : ranks_(ranks),
      tap_(selection, options),
      folder_(folder),
      options_(options),
      instant_(options.from) {
  if (!ranks.is_first()) return;
  const std::span signals(selection.declarations);
  u64 bits = 0;
  // A scope's own signals come before those of the scopes within it.
  std::optional<u32> cycle_count;
  for (const WaveSelection::Declaration& entry : signals) {
    if (entry.counted_clock != Frequency{}) cycle_count = static_cast<u32>(wires_.size());
    shown_.push_back({entry.path(), width_of(entry), !entry.value_names.empty()});
    if (cycle_count && !shown_.back().path.starts_with(signals[*cycle_count].scope + "."))
      cycle_count.reset();
    wires_.push_back({shown_.back().width, entry.value_names, cycle_count, entry.counted_clock});
    bits += wires_.back().width;
  }
  if (options.vcd) files_.push_back(open_vcd(folder / kVcdName));
  if (options.fst) files_.push_back(open_fst(folder / kFstName, wires_.size(), bits));
  declare_signals(signals);
}

void WaveWriter::declare_signals(std::span<const WaveSelection::Declaration> signals) {
  for (const auto& file : files_) {
    std::vector<std::string> open;
    const auto move_to = [&](const std::vector<std::string>& scope) {
      const auto common =
          static_cast<std::size_t>(std::ranges::mismatch(open, scope).in1 - open.begin());
      for (std::size_t i = common; i < open.size(); ++i) file->leave_scope();
      for (std::size_t i = common; i < scope.size(); ++i) file->enter_scope(scope[i]);
      open = scope;
    };
    for (std::size_t i = 0; i < wires_.size(); ++i) {
      move_to(split(signals[i].scope, '.'));
      const unsigned width = wires_[i].width;
      const std::string range = width == 1 ? "" : fmt::format(" [{}:0]", width - 1);
      file->declare(signals[i].name + range, width);
    }
    move_to({});
  }
}

void WaveWriter::gather_changes() {
  std::vector<Change> changes = tap_.take_changes();
  gather(ranks_, changes);
  for (const Change& change : changes) {
    // One signal's changes come in order, so those before the window need no sorting.
    change.time < options_.from ? apply(change) : changes_.push_back(change);
  }
}

void WaveWriter::apply(const Change& change) {
  u64& latest = wires_[change.signal].latest;
  latest = (change.is_addition ? latest : 0) + change.value;
}

void WaveWriter::write_before(Time time) {
  gather_changes();
  drain_before(changes_, time, &Change::signal, [&](const Change& change) {
    if (change.time != instant_) end_instant();
    instant_ = change.time;
    apply(change);
    touched_.push_back(change.signal);
  });
}

void WaveWriter::close() {
  // If the run ended before the window, the files show the signals' final values.
  tap_.expect_changes(options_.from, options_.from);
  gather_changes();
  if (!ranks_.is_first()) return;
  end_instant();
  for (const auto& file : files_) file->close();
  for (const auto& [name, text] :
       views_of(shown_, viewed_file(options_), options_.from, instant_)) {
    replace_file(folder_ / name, text);
  }
}

void WaveWriter::write_first_instant() {
  for (const auto& file : files_) file->begin_instant(options_.from);
  for (u32 id = 0; id < wires_.size(); ++id) {
    if (const Frequency clock = wires_[id].counted_clock; clock != Frequency{})
      wires_[id].latest = cycle_containing(instant_, clock);
    write_value(id);
  }
  for (const auto& file : files_) file->end_instant();
}

void WaveWriter::end_instant() {
  if (!std::exchange(has_written_, true)) write_first_instant();
  bool has_begun = false;
  // A cycle count joins the list, so that an idle domain adds nothing to the file.
  for (std::size_t i = 0; i < touched_.size(); ++i) {
    const u32 id = touched_[i];
    const Wire& wire = wires_[id];
    if (wire.latest == wire.written) continue;
    if (!std::exchange(has_begun, true)) {
      for (const auto& file : files_) file->begin_instant(instant_);
    }
    write_value(id);
    shown_[id].first_change = std::min(shown_[id].first_change, instant_);
    if (!wire.cycle_count) continue;
    const Cycle cycle = cycle_containing(instant_, wires_[*wire.cycle_count].counted_clock);
    if (std::exchange(wires_[*wire.cycle_count].latest, cycle) != cycle) {
      touched_.push_back(*wire.cycle_count);
    }
  }
  touched_.clear();
  if (!has_begun) return;
  for (const auto& file : files_) file->end_instant();
}

/// Text is held as Verilog holds a string: it ends at bit 0, and has zeros in front.
void WaveWriter::write_value(u32 signal) {
  Wire& wire = wires_[signal];
  const u64 value = wire.written = wire.latest;
  bits_.assign(wire.width, '0');
  if (wire.names.empty()) {
    set_bits(bits_.end(), value & low_bits(wire.width));
  } else {
    std::string name = value < wire.names.size() ? wire.names[value] : "";
    if (name.empty() && value != 0) name = std::to_string(value).substr(0, wire.width / 8);
    auto end = bits_.end() - 8 * std::ssize(name);
    for (const char letter : name) set_bits(end += 8, static_cast<u8>(letter));
  }
  for (const auto& file : files_) file->change(signal, bits_);
}

}  // namespace qedsim::sim
