#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "hal/base/units.h"

namespace qedsim::sim {

/// Domains run ahead of each other, so their events arrive out of time order. A recorder buffers
/// the events, and writes each once SystemC time has passed it and no earlier event can arrive.
///
/// A recorder of the whole run exists on every rank, but only the first rank's writes. Its
/// `write_before` is collective, and begins by gathering the others' events.
class Recorder {
 public:
  virtual ~Recorder() = default;

  virtual void write_before(Time time) = 0;
  /// Throws an InputError if the output could not be written.
  virtual void close() = 0;
};

/// Removes the entries before `time` and calls `write` on each, ordered by time and then by `key`.
/// Entries with the same key come from one source, and stay in their original order.
template <class Entry, class Key, class Write>
void drain_before(std::vector<Entry>& entries, Time time, Key key, Write write) {
  std::ranges::stable_sort(entries, {}, [&](const Entry& entry) {
    return std::pair<Time, std::invoke_result_t<Key, const Entry&>>(entry.time,
                                                                    std::invoke(key, entry));
  });
  const auto end = std::ranges::lower_bound(entries, time, {}, &Entry::time);
  std::for_each(entries.begin(), end, write);
  entries.erase(entries.begin(), end);
}

}  // namespace qedsim::sim
