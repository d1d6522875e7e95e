#include "sim/app/run/wait_graph.h"

#include <algorithm>
#include <map>

namespace qedsim::sim {
namespace {

class WaitGraph {
 public:
  explicit WaitGraph(std::span<const BlockedPart> parts) {
    for (const BlockedPart& part : parts) {
      for (const std::string& resource : part.resources.holds) holders_[resource].push_back(&part);
    }
  }

  /// A depth-first search. Returns true if it finds a cycle, which `path` then holds.
  bool search(const BlockedPart* part) {
    if (const auto again = std::ranges::find(path_, part); again != path_.end()) {
      path_.erase(path_.begin(), again);
      return true;
    }
    if (!visited_.insert(part).second) return false;
    path_.push_back(part);
    const auto leads_to_cycle = [&](const BlockedPart* next) { return search(next); };
    if (std::ranges::any_of(holders_[part->resources.needs], leads_to_cycle)) return true;
    path_.pop_back();
    return false;
  }

  [[nodiscard]] const std::vector<const BlockedPart*>& path() const { return path_; }

 private:
  std::map<std::string_view, std::vector<const BlockedPart*>> holders_;  ///< By resource.
  std::set<const BlockedPart*> visited_;
  std::vector<const BlockedPart*> path_;
};

}  // namespace

std::vector<std::string> find_deadlock(std::span<const BlockedPart> parts) {
  WaitGraph graph(parts);
  std::vector<std::string> cycle;
  if (std::ranges::any_of(parts, [&](const BlockedPart& part) { return graph.search(&part); })) {
    for (const BlockedPart* part : graph.path()) cycle.push_back(part->path);
  }
  return cycle;
}

}  // namespace qedsim::sim
