#include "rtl/verilate/library.h"

#include <dlfcn.h>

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
  find(absent_pins, "absent_pins");
  find(create_, "create");
  find(destroy_, "destroy");
  find(clock_, "clock");
  find(finish_, "finish");
  find(trace_, "trace");
  find(write_coverage_, "write_coverage");
  absent_pins_ = split(absent_pins(), ' ');
}

TwinCore::TwinCore(std::shared_ptr<const TwinLibrary> library, const Instance& instance)
    : library_(std::move(library)) {
  // Verilator needs a positive `int`; given 0, it would choose a random seed.
  const u64 seed = 1 + Random(instance.seed, instance.name + ".rtl").below(low_bits(31));
  std::vector<const char*> plusargs;
  for (const std::string& plusarg : instance.plusargs) plusargs.push_back(plusarg.c_str());
  twin_ = library_->create_(instance.name.c_str(), static_cast<int>(seed), instance.starts_random,
                            plusargs.data(), static_cast<int>(plusargs.size()));
}

TwinCore::~TwinCore() {
  wave_sink_ = nullptr;
  library_->destroy_(twin_);
}

void TwinCore::throw_if(const char* failure) const {
  if (failure != nullptr) throw BlockFailure(library_->paths_.restore(failure));
}

void TwinCore::clock(Levels& levels) { throw_if(library_->clock_(twin_, levels.data(), true)); }

void TwinCore::clock_untraced(Levels& levels) {
  throw_if(library_->clock_(twin_, levels.data(), false));
}

void TwinCore::finish(Cycle end) { throw_if(library_->finish_(twin_, end)); }

bool TwinCore::drives(const Pin& pin) const {
  return std::ranges::find(library_->absent_pins_, pin.name) == library_->absent_pins_.end();
}

void TwinCore::trace(WaveSink sink) {
  wave_sink_ = std::move(sink);
  const auto forward = [](void* user, const char* text, std::size_t size) {
    if (const WaveSink& to = *static_cast<WaveSink*>(user)) to({text, size});
  };
  library_->trace_(twin_, forward, &wave_sink_);
}

void TwinCore::write_coverage(const std::filesystem::path& path) const {
  library_->write_coverage_(twin_, path.c_str());
}

}  // namespace qedsim::rtl
