// A twin that has been built, and its instances.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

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

 private:
  friend class TwinCore;

  std::vector<std::filesystem::path> sources_;
  PlainPaths paths_;
  std::vector<std::string> absent_pins_;
  void* (*create_)(const char* name, int seed, bool is_random, const char** plusargs,
                   int count) = nullptr;
  void (*destroy_)(void* twin) = nullptr;
  const char* (*clock_)(void* twin, u64* levels, bool is_traced) = nullptr;
  const char* (*finish_)(void* twin, u64 cycle) = nullptr;
  void (*trace_)(void* twin, void (*sink)(void*, const char*, std::size_t), void* user) = nullptr;
  void (*write_coverage_)(void* twin, const char* path) = nullptr;
};

/// The settings of one instance of a twin.
struct Instance {
  std::string name = "TOP";  ///< The prefix of `%m`.
  u64 seed = 1;
  /// If true, registers and memories power up with random values; if false, with zeros.
  bool starts_random = true;
  std::vector<std::string> plusargs;
};

class TwinCore final : public Core {
 public:
  using WaveSink = std::function<void(std::string_view text)>;

  TwinCore(std::shared_ptr<const TwinLibrary> library, const Instance& instance);
  TwinCore(const TwinCore&) = delete;
  TwinCore& operator=(const TwinCore&) = delete;
  ~TwinCore() override;

  void clock(Levels& levels) override;
  [[nodiscard]] bool drives(const Pin& pin) const override;
  /// Like `clock`, but the cycle is left out of the waves.
  void clock_untraced(Levels& levels);
  /// Runs the `final` blocks. May throw a BlockFailure.
  void finish(Cycle end);

  /// For a build with waves: `sink` gets a VCD header at once, and then each cycle's changes.
  void trace(WaveSink sink);
  /// For a build with coverage: writes the coverage data in Verilator's format.
  void write_coverage(const std::filesystem::path& path) const;

 private:
  void throw_if(const char* failure) const;

  std::shared_ptr<const TwinLibrary> library_;
  void* twin_ = nullptr;
  WaveSink wave_sink_;
};

}  // namespace qedsim::rtl
