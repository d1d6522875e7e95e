// Lockstep runs a block's C++ model beside its twin, and compares the two.
#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <optional>

#include "hal/base/frequency.h"
#include "rtl/seat/choice.h"

namespace qedsim::rtl {

/// Watches the pins of a twin, gives the model the same input, and throws a BlockFailure at the
/// first difference. It changes nothing that the twin or the NIC sees.
class Lockstep {
 public:
  static std::unique_ptr<Lockstep> make(Comparison comparison, const Pinout& pinout,
                                        const Core& twin, std::unique_ptr<Core> model);
  virtual ~Lockstep() = default;

  /// Call this after each clock of the twin. Returns the next cycle in which the model has work.
  Cycle follow(const Levels& twin);
  /// Call this when the run ends. `end` is the cycle, or `kNever` if no events were left.
  virtual void finish(Cycle /*end*/) {}

  /// Writes a VCD of both sides' pins in the last `kHistory` cycles that were clocked.
  void write_history(const std::filesystem::path& path, Frequency clock) const;

 protected:
  Lockstep(const Pinout& pinout, std::unique_ptr<Core> model)
      : pinout_(pinout), model_(std::move(model)) {}

  [[nodiscard]] const Pinout& pinout() const { return pinout_; }

 private:
  static constexpr std::size_t kHistory = 64;

  struct Snapshot {
    Levels twin;
    Levels model;
  };

  /// Sets the model's inputs. On entry, `model` holds the pin values of its previous cycle.
  virtual void drive(const Levels& twin, Levels& model) = 0;
  virtual void compare(const Levels& twin, const Levels& model) = 0;
  [[nodiscard]] virtual bool has_input_for(const Levels& /*model*/) const { return false; }

  const Pinout& pinout_;
  std::unique_ptr<Core> model_;
  std::array<Snapshot, kHistory> history_;
  u64 cycles_ = 0;
};

/// Formats a value of any width in hexadecimal, without a prefix.
std::string hex_of(std::span<const u64> words);

/// Formats each field of a transfer as `name=0x...`.
std::string describe_transfer(const Stream& stream, std::span<const u64> payload);

/// Throws a BlockFailure that names the first field in which two transfers differ, if any does.
void compare_transfers(const Stream& stream, std::span<const u64> twin, std::span<const u64> model);

}  // namespace qedsim::rtl
