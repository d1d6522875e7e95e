#pragma once

#include <map>

#include "hal/base/component.h"
#include "hal/base/file.h"
#include "sim/output/recorders/recorder.h"
#include "sim/output/recorders/wave_view.h"

namespace qedsim::sim {

struct VcdOptions {
  /// Glob patterns over dotted signal paths. With none, every signal is selected.
  std::vector<std::string> scopes;
  Time from{};
  Time to = kForever;
};

/// The signals below `roots` that the options select. Throws an InputError for a pattern that
/// selects none.
struct VcdSelection {
  struct Entry {
    std::string scope;
    Signal* signal;
    std::span<const std::string> value_names;
  };

  /// Signals from outside the component tree, such as a twin's. The key is the path of the
  /// component after whose own signals they are listed.
  using Guests = std::map<std::string, std::vector<Entry>>;

  VcdSelection(std::span<Component* const> roots, const VcdOptions& options,
               const Guests& guests = {});

  std::vector<Entry> entries;
};

/// Writes `waves.vcd`, and beside it `waves.gtkw`, a view that follows a request through the NICs.
class VcdWriter final : public Recorder, public TraceSink {
 public:
  static constexpr const char* kFileName = "waves.vcd";
  static constexpr const char* kViewName = "waves.gtkw";

  VcdWriter(const std::filesystem::path& folder, const VcdSelection& selection,
            const VcdOptions& options);

  /// Announces that, until the next call, signals change only in [`first`, `end`). Signals are
  /// traced only while that range overlaps the VCD window.
  void expect_changes(Time first, Time end);

  void change(u32 signal, Time time, u64 value) override;
  void write_before(Time time) override;
  void close() override;

 private:
  enum class Watch : u8 { kNotYet, kOn, kOver };

  struct Wire {
    Signal* signal;
    std::string code;
    unsigned width;
    /// The enumerator names of an enum signal, whose value is written as its name in ASCII.
    std::span<const std::string> names;
    bool starts_requests = false;
    u64 written = 0;
    u64 latest = 0;
  };

  struct Change {
    Time time;
    u32 signal;
    u64 value;
  };

  void write_header(const VcdSelection& selection);
  void start_dump();
  void end_instant();
  void write_value(Wire& wire);

  std::filesystem::path folder_;
  OutputFile file_;
  Time from_;
  Time to_;
  std::vector<Wire> wires_;
  std::vector<ShownSignal> shown_;
  std::optional<Time> first_request_;
  std::vector<Change> changes_;
  std::vector<u32> touched_;  ///< The signals that changed at `instant_`.
  Time instant_;
  Watch watch_ = Watch::kNotYet;
  bool dump_started_ = false;
  std::string text_;
};

}  // namespace qedsim::sim
