#include "rtl/verilate/library.h"

#include <dlfcn.h>

#include <utility>

#include "hal/base/error.h"
#include "hal/base/random.h"
#include "hal/base/text.h"

namespace qedsim::rtl {

TwinLibrary::TwinLibrary(const std::filesystem::path& object,
                         std::vector<std::filesystem::path> sources, PlainPaths paths)
    : sources_(std::move(sources)), paths_(std::move(paths)) {
  void* handle = dlopen(object.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw InputError(std::string("the twin cannot be loaded: ") + dlerror());
  const auto find = [&]<class Function>(Function*& function, const std::string& name) {
    function = reinterpret_cast<Function*>(dlsym(handle, ("qedsim_twin_" + name).c_str()));
    if (function == nullptr) throw InputError(object.string(), "is no twin; delete it");
  };
  const char* (*absent_pins)() = nullptr;
  const char* (*unseen_state)() = nullptr;
  find(absent_pins, "absent_pins");
  find(unseen_state, "unseen_state");
  find(create_, "create");
  find(destroy_, "destroy");
  find(power_up_, "power_up");
  find(settle_, "settle");
  find(rise_, "rise");
  find(state_, "state");
  find(finish_, "finish");
  find(trace_, "trace");
  find(dump_, "dump");
  find(write_coverage_, "write_coverage");
  absent_pins_ = split(absent_pins(), ' ');
  unseen_state_ = unseen_state();
}

Module::Module(std::shared_ptr<const TwinLibrary> library, const Instance& instance)
    : library_(std::move(library)) {
  // Verilator needs a positive `int`; given 0, it would choose a random seed.
  const u64 seed = 1 + Random(instance.seed, instance.name + ".rtl").below(low_bits(31));
  std::vector<const char*> plusargs;
  for (const std::string& plusarg : instance.plusargs) plusargs.push_back(plusarg.c_str());
  twin_ = library_->create_(instance.name.c_str(), static_cast<int>(seed), instance.starts_random,
                            plusargs.data(), static_cast<int>(plusargs.size()));
}

Module::~Module() {
  wave_sink_ = nullptr;
  library_->destroy_(twin_);
}

void Module::throw_if(const char* failure) const {
  if (failure != nullptr) throw BlockFailure(library_->paths_.restore(failure));
}

void Module::power_up(Levels& levels, unsigned cycles) {
  throw_if(library_->power_up_(twin_, levels.data(), cycles));
}

void Module::settle(Levels& levels, Time now, bool is_traced) {
  throw_if(library_->settle_(twin_, levels.data(), static_cast<u64>(now.count()),
                             is_traced && dumps_are_enabled_));
}

void Module::rise(u32 clocks) { throw_if(library_->rise_(twin_, clocks)); }

void Module::finish(Time end) { throw_if(library_->finish_(twin_, static_cast<u64>(end.count()))); }

ByteView Module::state() const {
  std::size_t size = 0;
  const void* start = library_->state_(twin_, &size);
  return {static_cast<const u8*>(start), size};
}

bool Module::has_pin(const std::string& name) const {
  return std::ranges::find(library_->absent_pins_, name) == library_->absent_pins_.end();
}

void Module::trace(WaveSink sink) {
  wave_sink_ = std::move(sink);
  const auto forward = [](void* user, const char* text, std::size_t size) {
    if (const WaveSink& to = *static_cast<WaveSink*>(user)) to({text, size});
  };
  library_->trace_(twin_, forward, &wave_sink_);
}

void Module::write_coverage(const std::filesystem::path& path) const {
  library_->write_coverage_(twin_, path.c_str());
}

void TwinCore::run_cycle(Levels& levels, bool is_traced) {
  // Enough for a synchronous reset behind a synchroniser.
  constexpr unsigned kResetCycles = 4;
  if (!std::exchange(is_powered_, true)) {
    Levels zeros(levels.size());
    power_up(zeros, kResetCycles);
  }
  settle(levels, frequency_.time_of(levels[Pinout::kNow]), is_traced);
  rise(1);
}

}  // namespace qedsim::rtl
