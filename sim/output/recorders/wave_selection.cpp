#include "sim/output/recorders/wave_selection.h"

#include <map>
#include <unordered_map>

#include "hal/base/error.h"
#include "sim/ranks/gather.h"
#include "sim/ranks/nearest.h"

namespace qedsim::sim {
namespace {

struct Entry {
  [[nodiscard]] std::string path() const { return scope + "." + std::string(signal->name()); }

  std::string scope;
  Signal* signal;
  std::span<const std::string> value_names;
  const CoreClock* counted_clock = nullptr;
};

using Entries = std::vector<Entry>;

void collect(const Component& component, const WaveOptions& options, Entries& entries,
             std::vector<std::string>& scopes) {
  const std::string path = scopes.emplace_back(component.path());
  for (Signal* signal : component.signals()) {
    Entry entry{path, signal, signal->value_names()};
    if (options.selects(entry.path())) entries.push_back(std::move(entry));
  }
  for (const Component* part : component.parts()) collect(*part, options, entries, scopes);
}

/// Orders the entries as a tree. The scopes within a scope keep the order of their first mention,
/// in `known` or else in the entries.
void group_by_scope(Entries& entries, const std::vector<std::string>& known) {
  std::unordered_map<std::string, std::size_t> order;
  for (const std::string& scope : known) order.try_emplace(scope, order.size());
  std::map<std::vector<std::size_t>, Entries> groups;
  for (Entry& entry : entries) {
    std::vector<std::size_t> place;
    std::size_t dot = 0;
    do {
      dot = entry.scope.find('.', dot + 1);
      place.push_back(order.try_emplace(entry.scope.substr(0, dot), order.size()).first->second);
    } while (dot != std::string::npos);
    groups[place].push_back(std::move(entry));
  }
  entries.clear();
  for (auto& [place, group] : groups) std::ranges::move(group, std::back_inserter(entries));
}

/// Numbers the signals of all ranks in the order of their roots. A root that every rank has, the
/// faults', is declared once.
void declare(Ranks& ranks, const std::map<u32, Component*>& roots, const Entries& entries,
             WaveSelection& selection) {
  std::unordered_map<std::string_view, u32> positions;
  for (const auto& [position, root] : roots) positions[root->label()] = position;
  const auto position_of = [&](const Entry& entry) {
    return positions.at(std::string_view(entry.scope).substr(0, entry.scope.find('.')));
  };
  std::map<u32, std::vector<WaveSelection::Declaration>> by_root;
  std::map<u32, u32> own_sizes;
  for (const Entry& entry : entries) {
    ++own_sizes[position_of(entry)];
    by_root[position_of(entry)].push_back(
        {entry.scope,
         std::string(entry.signal->name()),
         entry.signal->width(),
         {entry.value_names.begin(), entry.value_names.end()},
         entry.counted_clock != nullptr ? entry.counted_clock->frequency() : Frequency{}});
  }
  gather(ranks, by_root);
  for (auto& [position, declarations] : by_root) {
    std::ranges::move(declarations, std::back_inserter(selection.declarations));
  }

  std::map<u32, u32> sizes;
  for (std::map<u32, u32>& more : share(ranks, own_sizes)) sizes.merge(more);
  std::map<u32, u32> next_number;
  u32 total = 0;
  for (const auto& [position, size] : sizes)
    next_number[position] = std::exchange(total, total + size);
  for (const Entry& entry : entries) {
    selection.traced.emplace_back(entry.signal, next_number[position_of(entry)]++);
  }
}

}  // namespace

bool WaveOptions::selects(const std::string& path) const {
  return scopes.empty() || std::ranges::any_of(scopes, [&](const std::string& pattern) {
           return scope_matches(pattern, path);
         });
}

WaveSelection::WaveSelection(Ranks& ranks, const std::map<u32, Component*>& roots,
                             std::span<Probes* const> sources, const WaveOptions& options) {
  Entries entries;
  std::vector<std::string> scopes;
  for (const auto& [position, root] : roots) collect(*root, options, entries, scopes);
  for (Probes* source : sources) {
    const std::size_t before = entries.size();
    for (Probes::Probe& probe : source->probes()) {
      Entry entry{std::string(probe.scope), &probe, probe.names, probe.counted_clock};
      if (scopes.empty() || scopes.back() != entry.scope) scopes.push_back(entry.scope);
      if (options.selects(entry.path())) entries.push_back(std::move(entry));
    }
    if (entries.size() != before) watched.push_back(source);
  }
  for (const std::string& pattern : options.scopes) {
    const auto matches = [&](const Entry& entry) { return scope_matches(pattern, entry.path()); };
    if (ranks.any(std::ranges::any_of(entries, matches))) continue;
    throw InputError("--vcd-scope " + pattern,
                     fmt::format("matches nothing; the nearest scope is '{}'",
                                 nearest_anywhere(ranks, pattern, scopes)));
  }
  group_by_scope(entries, scopes);
  declare(ranks, roots, entries, *this);
}

}  // namespace qedsim::sim
