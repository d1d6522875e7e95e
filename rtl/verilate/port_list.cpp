#include "rtl/verilate/port_list.h"

#include <fmt/format.h>

#include <map>

#include "hal/base/error.h"
#include "hal/base/text.h"

namespace qedsim::rtl {
namespace {

std::string shape(std::string_view direction, unsigned width) {
  return fmt::format("an {} of {} bit{}", direction, width, width == 1 ? "" : "s");
}
std::string shape(const Pin& pin) { return shape(pin.is_output ? "output" : "input", pin.width); }

/// Returns the direction and width of each port, parsed from lines such as `VL_IN8(&clk_i,0,0);`
/// and `VL_OUTW(&data_o,511,0,16);`.
std::map<std::string, std::string> ports_in(const std::string& header) {
  std::map<std::string, std::string> ports;
  for (const std::string& padded : split(header, '\n')) {
    const std::string_view line = trim(padded);
    if (!line.starts_with("VL_IN") && !line.starts_with("VL_OUT")) continue;
    const std::vector<std::string> words = split(line.substr(line.find('&') + 1), ',');
    if (words.size() < 3) continue;
    const std::string_view direction = line.starts_with("VL_OUT")     ? "output"
                                       : line.starts_with("VL_INOUT") ? "inout"
                                                                      : "input";
    const int width = std::abs(std::stoi(words[1]) - std::stoi(words[2])) + 1;
    const std::size_t bracket = words[0].find(')');
    ports[words[0].substr(0, bracket)] =
        bracket == std::string::npos ? shape(direction, static_cast<unsigned>(width)) : "an array";
  }
  return ports;
}

void check_ports(const Pinout& pinout, std::map<std::string, std::string> ports) {
  std::vector<Pin> pins{{"clk_i", 1, false}, {"rst_ni", 1, false}};
  pins.insert(pins.end(), pinout.pins.begin(), pinout.pins.end());
  std::vector<std::string> faults;
  for (const Pin& pin : pins) {
    const auto port = ports.extract(pin.name);
    if (port.empty() && !pinout.is_optional(pin)) {
      faults.push_back(fmt::format("{} is missing: {}", pin.name, shape(pin)));
    } else if (!port.empty() && port.mapped() != shape(pin)) {
      faults.push_back(
          fmt::format("{} is {}, and must be {}", pin.name, port.mapped(), shape(pin)));
    }
  }
  for (const auto& [name, found] : ports) {
    // An extra output is harmless, but nothing would drive an extra input.
    if (!found.starts_with("an output")) faults.push_back(name + " is no port of this block");
  }
  if (faults.empty()) return;
  throw InputError(
      fmt::format("the ports are not those of {0}, which `qedsim rtl export {0} DIR` "
                  "shows:\n  {1}",
                  pinout.block, fmt::join(faults, "\n  ")));
}

}  // namespace

std::string pin_glue(const Pinout& pinout, const std::string& header) {
  const auto ports = ports_in(header);
  check_ports(pinout, ports);
  std::string inputs;
  std::string outputs;
  std::string absent;
  for (const Pin& pin : pinout.pins) {
    if (!ports.contains(pin.name)) {
      absent += pin.name + " ";
    } else {
      (pin.is_output ? outputs : inputs) +=
          fmt::format(" \\\n  {}(top.{}, &levels[{}]);", pin.is_output ? "sample" : "drive",
                      pin.name, pin.word);
    }
  }
  return fmt::format(
      "#define QEDSIM_WORDS {}\n#define QEDSIM_ABSENT_PINS \"{}\"\n"
      "#define QEDSIM_INPUTS{}\n#define QEDSIM_OUTPUTS{}\n",
      pinout.words, absent, inputs, outputs);
}

}  // namespace qedsim::rtl
