// RTL that has been built, and its instances.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "hal/base/frequency.h"
#include "rtl/pins/pinout.h"
#include "rtl/verilate/plain_paths.h"

namespace qedsim::rtl {

/// A shared object built from a Verilated module and `rtl/shim.cpp`. It is never unloaded.
class TwinLibrary {
 public:
  /// `sources` are all the files that Verilator read. `paths` maps the names that Verilator was
  /// given back to the real paths.
  TwinLibrary(const std::filesystem::path& object, std::vector<std::filesystem::path> sources,
              PlainPaths paths);

  [[nodiscard]] const std::vector<std::filesystem::path>& sources() const { return sources_; }
  [[nodiscard]] const PlainPaths& paths() const { return paths_; }
  /// Names something that the module's next state depends on and that `Module::state` does not
  /// hold, such as `$time`. Empty if there is nothing of the kind.
  [[nodiscard]] const std::string& unseen_state() const { return unseen_state_; }

 private:
  friend class Module;

  std::vector<std::filesystem::path> sources_;
  PlainPaths paths_;
  std::vector<std::string> absent_pins_;
  std::string unseen_state_;
  void* (*create_)(const char* name, int seed, bool is_random, const char** plusargs,
                   int count) = nullptr;
  void (*destroy_)(void* twin) = nullptr;
  const char* (*power_up_)(void* twin, u64* levels, unsigned cycles) = nullptr;
  const char* (*settle_)(void* twin, u64* levels, u64 picoseconds, bool is_traced) = nullptr;
  const char* (*rise_)(void* twin, u32 clocks) = nullptr;
  const char* (*finish_)(void* twin, u64 picoseconds) = nullptr;
  const void* (*state_)(void* twin, std::size_t* size) = nullptr;
  void (*trace_)(void* twin, void (*sink)(void*, const char*, std::size_t), void* user) = nullptr;
  void (*dump_)(void* twin) = nullptr;
  void (*write_coverage_)(void* twin, const char* path) = nullptr;
};

/// The settings of one instance of a module.
struct Instance {
  std::string name = "TOP";  ///< The prefix of `%m`.
  u64 seed = 1;
  /// If true, registers and memories power up with random values; if false, with zeros.
  bool starts_random = true;
  std::vector<std::string> plusargs;
};

/// An instance of a Verilated module. The calls that run its code may throw a BlockFailure.
class Module {
 public:
  using WaveSink = std::function<void(std::string_view text)>;

  Module(std::shared_ptr<const TwinLibrary> library, const Instance& instance);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  /// Holds the resets for `cycles` of every clock, at time 0, and reads the outputs into `levels`.
  void power_up(Levels& levels, unsigned cycles);
  /// Lowers the clocks, drives the inputs from `levels`, and reads the outputs into it.
  void settle(Levels& levels, Time now, bool is_traced);
  void rise(u32 clocks);
  /// Runs the `final` blocks.
  void finish(Time end);

  /// The memory that holds the module's ports, registers and memories.
  [[nodiscard]] ByteView state() const;
  [[nodiscard]] bool has_pin(const std::string& name) const;
  [[nodiscard]] const TwinLibrary& library() const { return *library_; }

  /// For a build with waves: `sink` gets a VCD header at once, and then the changes at each
  /// `settle` that is traced while dumps are enabled.
  void trace(WaveSink sink);
  void enable_dumps(bool enabled) { dumps_are_enabled_ = enabled; }
  [[nodiscard]] bool dumps_are_enabled() const { return dumps_are_enabled_; }
  /// Gives the sink all that has changed since the last dump, without running the module.
  void dump() { library_->dump_(twin_); }
  /// For a build with coverage: writes the coverage data in Verilator's format.
  void write_coverage(const std::filesystem::path& path) const;

 private:
  void throw_if(const char* failure) const;

  std::shared_ptr<const TwinLibrary> library_;
  void* twin_ = nullptr;
  WaveSink wave_sink_;
  bool dumps_are_enabled_ = false;
};

/// A module with the pins of a block, on the NIC's core clock.
class TwinCore final : public Module, public Core {
 public:
  TwinCore(std::shared_ptr<const TwinLibrary> library, const Instance& instance,
           Frequency clock = CoreClock().frequency())
      : Module(std::move(library), instance), frequency_(clock) {}

  void clock(Levels& levels) override { run_cycle(levels, true); }
  [[nodiscard]] bool drives(const Pin& pin) const override { return has_pin(pin.name); }
  /// Like `clock`, but the cycle is left out of the waves.
  void clock_untraced(Levels& levels) { run_cycle(levels, false); }

 private:
  void run_cycle(Levels& levels, bool is_traced);

  Frequency frequency_;
  bool is_powered_ = false;
};

}  // namespace qedsim::rtl
