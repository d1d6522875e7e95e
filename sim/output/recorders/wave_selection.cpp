#include "sim/output/recorders/wave_selection.h"

#include <map>
#include <unordered_map>

#include "hal/base/error.h"

namespace qedsim::sim {
namespace {

using Entries = std::vector<WaveSelection::Entry>;

void collect(const Component& component, const WaveOptions& options, Entries& entries,
             std::vector<std::string>& scopes) {
  const std::string path = scopes.emplace_back(component.path());
  for (Signal* signal : component.signals()) {
    WaveSelection::Entry entry{path, signal, signal->value_names()};
    if (options.selects(entry.path())) entries.push_back(std::move(entry));
  }
  for (const Component* part : component.parts()) collect(*part, options, entries, scopes);
}

/// Orders the entries as a tree. The scopes within a scope keep the order of their first mention,
/// in `known` or else in the entries.
void group_by_scope(Entries& entries, const std::vector<std::string>& known) {
  std::unordered_map<std::string, std::size_t> ranks;
  for (const std::string& scope : known) ranks.try_emplace(scope, ranks.size());
  std::map<std::vector<std::size_t>, Entries> groups;
  for (WaveSelection::Entry& entry : entries) {
    std::vector<std::size_t> place;
    std::size_t dot = 0;
    do {
      dot = entry.scope.find('.', dot + 1);
      place.push_back(ranks.try_emplace(entry.scope.substr(0, dot), ranks.size()).first->second);
    } while (dot != std::string::npos);
    groups[place].push_back(std::move(entry));
  }
  entries.clear();
  for (auto& [place, group] : groups) std::ranges::move(group, std::back_inserter(entries));
}

}  // namespace

bool WaveOptions::selects(const std::string& path) const {
  return scopes.empty() || std::ranges::any_of(scopes, [&](const std::string& pattern) {
           return scope_matches(pattern, path);
         });
}

WaveSelection::WaveSelection(std::span<Component* const> roots, std::span<Probes* const> sources,
                             const WaveOptions& options) {
  std::vector<std::string> scopes;
  for (const Component* root : roots) collect(*root, options, entries, scopes);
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
    if (std::ranges::any_of(entries, matches)) continue;
    throw InputError(
        "--vcd-scope " + pattern,
        fmt::format("matches nothing; the nearest scope is '{}'", nearest(pattern, scopes)));
  }
  group_by_scope(entries, scopes);
}

}  // namespace qedsim::sim
