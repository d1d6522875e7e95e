// The C interface of a Verilated twin. This file is not part of qedsim's own build. qedsim compiles
// it with each twin, together with a generated `pins.inc` that defines QEDSIM_INPUTS and
// QEDSIM_OUTPUTS.
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

// Verilator's headers and runtime print through this function.
void qedsim_print(const char* format, ...);

#include "Vtwin.h"
#include "pins.inc"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

namespace {

/// While a Capture exists, a twin's output is buffered, and its failed checks are counted instead
/// of thrown.
struct Capture {
  /// Throws after this many failures, so that a loop whose only exit is `$fatal` still ends.
  static constexpr int kMaxFailures = 100000;
  static inline Capture* current = nullptr;

  Capture() { current = this; }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { current = nullptr; }

  std::string output;
  std::string output_but_errors;
  std::string first_failure;
  int failures = 0;
};

std::string failure_at(const char* file, int line, const char* cause) {
  return std::string(file) + ":" + std::to_string(line) + ": " + cause;
}

void fail_check(const char* file, int line, const char* cause) {
  Capture* capture = Capture::current;
  if (capture == nullptr || ++capture->failures == Capture::kMaxFailures) {
    throw std::runtime_error(failure_at(file, line, cause));
  }
  if (capture->failures == 1) capture->first_failure = failure_at(file, line, cause);
}

}  // namespace

void qedsim_print(const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  char* text = nullptr;
  const int size = vasprintf(&text, format, arguments);
  va_end(arguments);
  if (size < 0) return;
  if (Capture::current != nullptr) {
    Capture::current->output += text;
    const bool is_error = std::strstr(text, "%Error") || std::strstr(text, "%Fatal");
    if (!is_error) Capture::current->output_but_errors += text;
  } else {
    std::fputs(text, stderr);
  }
  std::free(text);
}

// Verilator's own versions of these would end the process.
void vl_fatal(const char* file, int line, const char* /*scope*/, const char* cause) {
  throw std::runtime_error(failure_at(file, line, cause));
}
void vl_stop(const char* file, int line, const char* /*scope*/) {
  fail_check(file, line, "an assertion failed, or $stop was called");
}
void vl_finish(const char* file, int line, const char* /*scope*/) {
  fail_check(file, line, "$finish was called");
}

namespace {

using WaveSink = void (*)(void* user, const char* text, std::size_t size);

template <class Pin>
void drive(Pin& pin, const std::uint64_t* words) {
  pin = static_cast<Pin>(*words);
}
template <std::size_t Words>
void drive(VlWide<Words>& pin, const std::uint64_t* words) {
  std::memcpy(pin.data(), words, sizeof pin);
}

template <class Pin>
void sample(const Pin& pin, std::uint64_t* words) {
  *words = pin;
}
template <std::size_t Words>
void sample(const VlWide<Words>& pin, std::uint64_t* words) {
  std::memcpy(words, pin.data(), sizeof pin);
}

#if VM_TRACE
struct WaveFile final : VerilatedVcdFile {
  bool open(const std::string& /*name*/) override { return true; }
  void close() override {}
  ssize_t write(const char* text, ssize_t size) override {
    if (sink != nullptr) sink(user, text, static_cast<std::size_t>(size));
    return size;
  }

  WaveSink sink = nullptr;
  void* user = nullptr;
};
#endif

class Twin {
 public:
  Twin(std::string name, int seed, bool is_random, std::vector<std::string> plusargs)
      : name_(std::move(name)), seed_(seed), is_random_(is_random), plusargs_(std::move(plusargs)) {
    Verilated::threadContextp(&context_);
    std::vector<const char*> words{"qedsim"};
    for (const std::string& plusarg : plusargs_) words.push_back(plusarg.c_str());
    context_.commandArgs(static_cast<int>(words.size()), words.data());
    context_.threads(1);
    context_.randReset(is_random ? 2 : 0);
    context_.randSeed(seed);
    context_.traceEverOn(VM_TRACE);
    top_ = std::make_unique<Vtwin>(&context_, name_.c_str());
  }

  /// A Verilated model unregisters from the thread's current context, which may belong to another
  /// twin, so this twin's context is made current first.
  ~Twin() { Verilated::threadContextp(&context_); }

  void trace([[maybe_unused]] WaveSink sink, [[maybe_unused]] void* user) {
#if VM_TRACE
    file_.sink = sink;
    file_.user = user;
    top_->trace(&waves_, 99);
    waves_.open("waves");
    waves_.flush();
#endif
  }

  // `clock` and `finish` return an error message, or null on success.

  const char* clock(std::uint64_t* levels, bool is_traced) {
    return attempt([&] {
      if (cycles_ == 0) power_up();
      Vtwin& top = *top_;
      set_time(levels[0]);
      QEDSIM_INPUTS
      top.clk_i = 0;
      top.eval();
      QEDSIM_OUTPUTS
      if (is_traced) dump();
      top.clk_i = 1;
      top.eval();
      ++cycles_;
    });
  }

  const char* finish(std::uint64_t cycle) {
    return attempt([&] {
      set_time(cycle);
      if (cycles_ != 0) top_->final();
    });
  }

  void write_coverage([[maybe_unused]] const char* path) {
#if VM_COVERAGE
    context_.coveragep()->write(path);
#endif
  }

 private:
  template <class Action>
  const char* attempt(Action action) {
    try {
      Verilated::threadContextp(&context_);
      action();
      return nullptr;
    } catch (const std::exception& error) {
      failure_ = error.what();
      return failure_.c_str();
    }
  }

  void set_time(std::uint64_t cycle) { context_.time(cycle * 8000 / 3); }

  /// Until the reset takes effect, even a correct design's assertions and `unique` cases see random
  /// values. A failure in an `initial` block must still be reported. So a check that fails during
  /// reset counts only if it also fails in a second instance that powers up with zeros.
  void power_up() {
    if (!is_random_) return reset();
    std::string output;
    bool needs_recheck = false;
    {
      Capture randomised;
      reset();
      needs_recheck = randomised.failures != 0;
      output = needs_recheck ? randomised.output_but_errors : randomised.output;
    }
    if (needs_recheck) {
      Capture zeroed;
      Twin(name_, seed_, false, plusargs_).reset();
      Verilated::threadContextp(&context_);
      if (zeroed.failures != 0) {
        std::fputs(zeroed.output.c_str(), stderr);
        throw std::runtime_error(zeroed.first_failure);
      }
    }
    std::fputs(output.c_str(), stderr);
  }

  /// Holds reset for four clock cycles, which is enough for a synchronous reset behind a
  /// synchroniser.
  void reset() {
    static constexpr std::uint64_t levels[QEDSIM_WORDS] = {};
    Vtwin& top = *top_;
    QEDSIM_INPUTS
    top.rst_ni = 0;
    for (int edge = 0; edge < 8; ++edge) {
      top.clk_i = edge % 2;
      top.eval();
    }
    top.rst_ni = 1;
  }

  void dump() {
#if VM_TRACE
    if (!waves_.isOpen()) return;
    waves_.dump(cycles_);
    waves_.flush();
#endif
  }

  std::string name_;
  int seed_;
  bool is_random_;
  std::vector<std::string> plusargs_;
  VerilatedContext context_;
  std::unique_ptr<Vtwin> top_;
  std::uint64_t cycles_ = 0;
  std::string failure_;
#if VM_TRACE
  WaveFile file_;
  VerilatedVcdC waves_{&file_};
#endif
};

Twin& twin_at(void* handle) { return *static_cast<Twin*>(handle); }

}  // namespace

#pragma GCC visibility push(default)
extern "C" {
const char* qedsim_twin_absent_pins() { return QEDSIM_ABSENT_PINS; }
void* qedsim_twin_create(const char* name, int seed, bool is_random, const char** plusargs,
                         int count) {
  return new Twin(name, seed, is_random, {plusargs, plusargs + count});
}
void qedsim_twin_destroy(void* twin) { delete &twin_at(twin); }
const char* qedsim_twin_clock(void* twin, std::uint64_t* levels, bool is_traced) {
  return twin_at(twin).clock(levels, is_traced);
}
const char* qedsim_twin_finish(void* twin, std::uint64_t cycle) {
  return twin_at(twin).finish(cycle);
}
void qedsim_twin_trace(void* twin, WaveSink sink, void* user) { twin_at(twin).trace(sink, user); }
void qedsim_twin_write_coverage(void* twin, const char* path) {
  twin_at(twin).write_coverage(path);
}
}
#pragma GCC visibility pop
