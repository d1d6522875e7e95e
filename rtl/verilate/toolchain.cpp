#include "rtl/verilate/toolchain.h"

#include <fmt/format.h>

#include "hal/base/error.h"
#include "hal/base/file.h"
#include "hal/base/text.h"

namespace qedsim::rtl {
namespace {

/// The VL_ macros make Verilator's runtime leave printing, `$stop`, `$finish` and fatal errors to
/// the shim.
const Words kCompileFlags{"-std=c++17",
                          "-O2",
                          "-w",
                          "-fPIC",
                          "-pthread",
                          "-fvisibility=hidden",
                          "-DVL_USER_STOP",
                          "-DVL_USER_FATAL",
                          "-DVL_USER_FINISH",
                          "-DVL_TIME_CONTEXT",
                          "-DVL_PRINTF=qedsim_print"};

std::string output_of(const Words& words, const ScratchFolder& folder) {
  const ToolRun run = run_tool(words, folder);
  if (!run.succeeded) throw InputError(fmt::format("{} failed:\n{}", words[0], trim(run.output)));
  return std::string(trim(run.output));
}

}  // namespace

const Toolchain& Toolchain::get() {
  static const Toolchain kTools;
  return kTools;
}

Toolchain::Toolchain() {
  // Either tool may be a script that chooses among several installations, so the identity includes
  // the version that it reports, as well as its path and modification time.
  const ScratchFolder folder;
  identity_ = fmt::format("{}\n{}\n{}", fmt::join(kCompileFlags, " "),
                          output_of({verilator_, "-V"}, folder),
                          output_of({compiler_, "--version"}, folder));
  for (const std::filesystem::path& tool : {verilator_, compiler_}) {
    identity_ += fmt::format("\n{} {}", canonical(tool).string(),
                             last_write_time(tool).time_since_epoch().count());
  }
}

void Toolchain::compile(const Words& words, const ScratchFolder& folder) const {
  output_of(Words{compiler_} + kCompileFlags + words, folder);
}

void Toolchain::link_twin(const Words& words, const ScratchFolder& folder) const {
  const std::string include =
      "-I" + output_of({verilator_, "--getenv", "VERILATOR_ROOT"}, folder) + "/include";
  const Words includes{include, include + "/vltstd"};
  const auto runtime = [&] {
    const CacheFolder shared("runtime-" + digest_of(identity_));
    std::filesystem::path object = shared / "runtime.o";
    if (exists(object)) return object;
    std::string unit = "void qedsim_print(const char* format, ...);\n";
    for (const char* part : {"", "_threads", "_vcd_c", "_cov", "_dpi"}) {
      unit += fmt::format("#include \"verilated{}.cpp\"\n", part);
    }
    replace_file(folder / "runtime.cpp", unit);
    compile(includes + Words{"-O1", "-c", "runtime.cpp"}, folder);
    std::filesystem::rename(folder / "runtime.o", object);
    return object;
  };
  compile(Words{"-shared"} + words + includes + Words{runtime()}, folder);
}

}  // namespace qedsim::rtl
