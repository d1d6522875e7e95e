#include "sim/scenario/ignored_keys.h"

namespace qedsim::sim {
namespace {

/// The parameter groups, all of one type, that one YAML mapping was read into.
using Readers = std::vector<const ParamGroup*>;

class IgnoredKeySearch {
 public:
  explicit IgnoredKeySearch(const Usage& usage) : usage_(usage) {}

  void visit(const Node* mapping, const std::string& path, const Readers& readers) {
    if (mapping == nullptr) return;
    const ParamGroup& any = *readers.front();
    for (const Node& entry : mapping->children) {
      const auto param = std::ranges::find(any.params(), entry.key, &ParamBase::name);
      const auto part = std::ranges::find(any.groups(), entry.key, &ParamGroup::name);
      if (param != any.params().end()) {
        visit_key(entry, path, readers, static_cast<std::size_t>(param - any.params().begin()));
      } else if (part != any.groups().end()) {
        Readers parts;
        for (const ParamGroup* reader : readers) {
          parts.push_back(reader->groups()[static_cast<std::size_t>(part - any.groups().begin())]);
        }
        visit(&entry, path + "." + entry.key, parts);
      }
    }
  }

  /// Visits the items of a list, each of which was read into one parameter group.
  void visit_items(const Node* list, const auto& groups) {
    for (std::size_t i = 0; i < groups.size(); ++i) {
      visit(&list->children[i], list->key + "." + *groups[i]->name, {groups[i].get()});
    }
  }

  std::vector<IgnoredKey> take() { return std::move(found_); }

 private:
  void visit_key(const Node& entry, const std::string& path, const Readers& readers,
                 std::size_t index) {
    const auto key_of = [index](const ParamGroup* reader) { return reader->params()[index]; };
    // Find a group that took its value from this entry. In others, the value may be overridden.
    const auto reader = std::ranges::find(
        readers, entry.origin, [&](const ParamGroup* group) { return key_of(group)->origin(); });
    if (reader == readers.end()) return;
    const auto cause = usage_.why_ignored(*key_of(*reader));
    if (!cause) return;
    const auto value = key_of(*reader)->text();
    if (std::ranges::any_of(readers, [&](const ParamGroup* other) {
          return key_of(other)->text() == value && !usage_.why_ignored(*key_of(other));
        })) {
      return;
    }
    found_.push_back({path + "." + entry.key, entry.origin, std::string(*cause),
                      usage_.last_version_with(*key_of(*reader)), usage_.yields(*key_of(*reader))});
  }

  const Usage& usage_;
  std::vector<IgnoredKey> found_;
};

void visit_hosts(const Node& list, std::span<const HostSpec> hosts, IgnoredKeySearch& search) {
  std::map<std::string, Readers> readers;  // By the name of a host or of a group.
  for (const HostSpec& host : hosts) {
    readers[host.name].push_back(host.params.get());
    if (!host.group.empty()) readers[host.group].push_back(host.params.get());
  }
  for (const Node& entry : list.children) {
    const std::string& name = entry.find("name")->text;
    search.visit(&entry, "hosts." + name, readers.at(name));
    const Node* members = entry.find("members");
    if (members == nullptr) continue;
    for (const Node& member : members->children) {
      search.visit(&member, "hosts." + name + ".members." + member.key, readers.at(member.key));
    }
  }
}

/// Adds the twins whose block no NIC has. After `--rtl all`, a stored scenario of version 1 names
/// all five built-in twins, even on iWARP. A user's own RTL is never dropped, since the run would
/// then pass without testing it.
void add_unused_twins(const Node* section, const Scenario& scenario,
                      std::vector<IgnoredKey>& ignored) {
  for (const rtl::TwinChoice& choice : scenario.twins) {
    const auto gets_it = [&](const HostSpec& host) { return is_for(choice, host); };
    if (choice.design.has_users_sources() || std::ranges::any_of(scenario.hosts, gets_it)) continue;
    ignored.push_back({"rtl." + choice.block, section->find(choice.block)->key_origin,
                       "where no NIC has that block; iWARP has no icrc, and a live peer none"});
  }
}

}  // namespace

std::vector<IgnoredKey> find_ignored_keys(const Node& root, const Scenario& scenario,
                                          const Usage& usage) {
  IgnoredKeySearch search(usage);
  Readers nics;
  for (const HostSpec& host : scenario.hosts) nics.push_back(&host.params->nic);
  nics.push_back(&scenario.nic);  // If every host overrides a value, only this group has it.
  search.visit(root.find("nic"), "nic", nics);
  visit_hosts(*root.find("hosts"), scenario.hosts, search);
  search.visit(root.find("fabric"), "fabric", {&scenario.fabric});
  search.visit_items(root.find("workloads"), scenario.workloads);
  search.visit_items(root.find("faults"), scenario.faults);
  std::vector<IgnoredKey> ignored = search.take();
  for (const ParamBase* key : scenario.params()) {
    if (const auto cause = usage.why_ignored(*key)) {
      ignored.push_back({std::string(key->name()), key->origin(), std::string(*cause),
                         usage.last_version_with(*key)});
    }
  }
  add_unused_twins(root.find("rtl"), scenario, ignored);
  return ignored;
}

}  // namespace qedsim::sim
