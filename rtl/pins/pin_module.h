#pragma once

#include <systemc>

#include "model/nic/params.h"
#include "rtl/pins/block_kind.h"

namespace qedsim::rtl {

/// The type that `verilator --sc` gives a pin of this width.
template <unsigned Width>
using PinValue = std::conditional_t<
    Width == 1, bool,
    std::conditional_t<
        Width <= 32, u32,
        std::conditional_t<Width <= 64, u64, sc_dt::sc_bv<static_cast<int>(Width)>>>>;

/// A standalone C++ block with the pins of its twin.
///
/// A C++ block cannot compute its outputs without also changing its state. The module therefore
/// reads its inputs and sets its outputs at the falling edge of the clock, for the testbench to
/// sample at the rising edge. It can be reset only before its first transfer. A testbench that
/// violates a port's handshake gets an `SC_REPORT_ERROR`.
class PinModule : public sc_core::sc_module {
 public:
  /// The parameters of this block may be changed until the simulation starts.
  nic::NicParams params;

  sc_core::sc_in<bool> clk_i{"clk_i"};
  sc_core::sc_in<bool> rst_ni{"rst_ni"};

 protected:
  template <unsigned Width>
  struct In : sc_core::sc_in<PinValue<Width>> {
    In(PinModule* owner, const char* name) : sc_core::sc_in<PinValue<Width>>(name) {
      owner->readers_.emplace_back([this, word = owner->claim(name, Width, false)](Levels& levels) {
        if constexpr (Width <= 64) {
          levels[word] = this->read() & low_bits(Width);
        } else {
          for (int low = 0; low < static_cast<int>(Width); low += 64) {
            levels[word + static_cast<u32>(low) / 64] =
                this->read().range(low + 63, low).to_uint64();
          }
        }
      });
    }
  };

  template <unsigned Width>
  struct Out : sc_core::sc_out<PinValue<Width>> {
    Out(PinModule* owner, const char* name) : sc_core::sc_out<PinValue<Width>>(name) {
      owner->writers_.emplace_back([this, word = owner->claim(name, Width, true)](Levels& levels) {
        PinValue<Width> value{};
        if constexpr (Width <= 64) {
          value = static_cast<PinValue<Width>>(levels[word]);
        } else {
          for (int low = 0; low < static_cast<int>(Width); low += 64) {
            value.range(low + 63, low) = levels[word + static_cast<u32>(low) / 64];
          }
        }
        this->write(value);
      });
    }
  };

  PinModule(const sc_core::sc_module_name& name, std::string_view block);

 private:
  SC_HAS_PROCESS(PinModule);

  /// Checks the pin's width and direction against the pinout, and returns its index in Levels.
  u32 claim(std::string_view name, unsigned width, bool is_output) const;
  void before_end_of_elaboration() override;
  void run_cycle();

  const BlockKind& kind_;
  std::unique_ptr<Core> core_;
  Levels levels_;
  std::vector<std::function<void(Levels&)>> readers_;
  std::vector<std::function<void(Levels&)>> writers_;
  bool has_moved_ = false;

 public:
  In<64> now_i{this, "now_i"};
  Out<1> idle_o{this, "idle_o"};
  Out<64> deadline_o{this, "deadline_o"};
};

}  // namespace qedsim::rtl
