#include "rtl/seat/vectors.h"

#include <fmt/format.h>

#include "rtl/seat/lockstep.h"
#include "rtl/verilate/shipped.h"

namespace qedsim::rtl {
namespace {

/// The recorded pins are `now_i` and the streams. The others are not part of a block's behaviour.
std::vector<Pin> columns_of(const Pinout& pinout) {
  std::vector<Pin> columns = pinout.pins;
  std::erase_if(columns, [&](const Pin& pin) {
    return pin.word == Pinout::kIdle || pin.word == Pinout::kDeadline || pinout.is_optional(pin);
  });
  return columns;
}

std::string checks_of(const Stream& stream) {
  const std::string own = stream.name + (stream.is_output ? "_valid_o" : "_ready_o");
  std::string text = fmt::format("      if ({}_{}_i) `CHECK({}, recorded_{})\n", stream.name,
                                 stream.is_output ? "ready" : "valid", own, own);
  if (!stream.is_output) return text;
  text += fmt::format("      if ({}_ready_i && {}) begin\n", stream.name, own);
  for (const Pin& field : stream.fields) {
    text += fmt::format("        `CHECK({0}, recorded_{0})\n", field.name);
  }
  return text + "      end\n";
}

constexpr std::string_view kBench =
    R"sv(// Replays a recording of {block}, and stops at the first transfer that differs. qedsim wrote this.
// Define DUT and DUT_PARAMETERS to test another module; give +vectors=FILE for another recording.
`timescale 1ns / 1ps
`ifndef DUT
`define DUT {module}
`endif
`ifndef DUT_PARAMETERS
`define DUT_PARAMETERS {parameters}
`endif
`define CHECK(pin, recorded) \
  begin \
    if (pin !== recorded) \
      $fatal(1, "cycle %0d: %s is %0h, and the recording has %0h", now_i, `"pin`", pin, recorded); \
  end

module replay;
  logic clk_i = 0, rst_ni = 1, idle_o;
  logic [63:0] deadline_o;
{declarations}
  // The counts are optional, and so are left open.
  /* verilator lint_off PINMISSING */
  `DUT `DUT_PARAMETERS dut (
    .clk_i, .rst_ni, .idle_o, .deadline_o{connections}
  );

  string path;
  logic [8*64-1:0] heading;
  integer file, fields, lines = 0;
  logic may_sleep = 1;
  logic [63:0] deadline = 0, next;

  task automatic run_cycle;
    begin
      #1;
{checks}      may_sleep = idle_o;
      deadline = deadline_o;
      clk_i = 1;
      #1 clk_i = 0;
    end
  endtask

  // Between two lines the inputs stay as they are, and nothing moves.
  task automatic run_until(input logic [63:0] cycle);
    begin
      while (now_i < cycle) begin
        if (!may_sleep) now_i = now_i + 1;
        else now_i = deadline > now_i && deadline < cycle ? deadline : cycle;
        if (now_i < cycle) run_cycle();
      end
    end
  endtask

  initial begin
    if (!$value$plusargs("vectors=%s", path)) path = "{vectors}";
    file = $fopen(path, "r");
    if (file == 0) $fatal(1, "cannot open %s", path);
    repeat ({columns}) fields = $fscanf(file, "%s", heading);

    #1 rst_ni = 0;
    repeat (8) #1 clk_i = !clk_i;
    #1 rst_ni = 1;

    while ($fscanf(file, "%h", next) == 1) begin
      run_until(next);
{reads}      run_cycle();
      lines = lines + 1;
    end
    if (lines == 0 || !$feof(file)) $fatal(1, "%s is empty or damaged", path);
    $display("PASSED: %0d cycles of %s", lines, path);
    $finish;
  end

  function automatic logic [511:0] next_value();
    logic [511:0] value;
    if ($fscanf(file, "%h", value) != 1) $fatal(1, "%s is cut short or damaged", path);
    next_value = value;
  endfunction
endmodule
)sv";

}  // namespace

VectorFile::VectorFile(const std::filesystem::path& path, const Pinout& pinout)
    : columns_(columns_of(pinout)), file_(path) {
  for (const Pin& pin : columns_) text_ += pin.name + " ";
  text_.back() = '\n';
}

void VectorFile::record(const Levels& levels) {
  for (const Pin& pin : columns_) text_ += hex_of(pin.in(levels)) + " ";
  text_.back() = '\n';
  if (text_.size() >= 64_KiB) file_.write(std::exchange(text_, {}));
}

void VectorFile::close() {
  file_.write(text_);
  file_.close();
}

std::string replay_bench(const Pinout& pinout, const std::vector<Parameter>& parameters,
                         const std::string& vectors) {
  const std::vector<Pin> columns = columns_of(pinout);
  std::string declarations;
  std::string connections;
  std::string reads;
  for (const Pin& pin : columns) {
    const std::string read_into = pin.is_output ? "recorded_" + pin.name : pin.name;
    declarations += fmt::format("  logic [{}:0] {}{} = 0;\n", pin.width - 1,
                                pin.is_output ? pin.name + ", " : "", read_into);
    connections += ",\n    ." + pin.name;
    if (pin.word == Pinout::kNow) continue;
    reads += fmt::format("      {} = {}'(next_value());\n", read_into, pin.width);
  }
  std::string checks;
  for (const Stream& stream : pinout.streams) checks += checks_of(stream);
  std::vector<std::string> values;
  values.reserve(parameters.size());
  for (const auto& [name, value] : parameters) values.push_back("." + name + "(" + value + ")");

  using fmt::arg;
  return fmt::format(
      kBench, arg("block", pinout.block), arg("module", module_of(pinout.block)),
      arg("parameters", values.empty() ? "" : fmt::format("#({})", fmt::join(values, ", "))),
      arg("declarations", declarations), arg("connections", connections), arg("checks", checks),
      arg("vectors", vectors), arg("columns", columns.size()), arg("reads", reads));
}

}  // namespace qedsim::rtl
