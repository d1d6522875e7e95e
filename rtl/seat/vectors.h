// Test vectors: a block's pin values in each clocked cycle, and a testbench that replays them.
#pragma once

#include "hal/base/file.h"
#include "rtl/pins/pinout.h"

namespace qedsim::rtl {

/// A line of pin names, and then a line of hexadecimal values for each cycle.
class VectorFile {
 public:
  VectorFile(const std::filesystem::path& path, const Pinout& pinout);

  void record(const Levels& levels);
  void close();

 private:
  std::vector<Pin> columns_;
  OutputFile file_;
  std::string text_;
};

/// Returns the SystemVerilog source of the testbench `replay`. By default it drives our twin from
/// the file `vectors`; the macro `DUT` and the plusarg `+vectors=` override those. It stops at the
/// first transfer that differs.
std::string replay_bench(const Pinout& pinout, const std::vector<Parameter>& parameters,
                         const std::string& vectors);

}  // namespace qedsim::rtl
