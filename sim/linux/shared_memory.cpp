#include "sim/linux/shared_memory.h"

#include <sys/mman.h>

#include "hal/base/file.h"

namespace qedsim::uml {

SharedMemory::SharedMemory(const Descriptor& file, u64 offset, u64 size) {
  void* const start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, *file, static_cast<off_t>(offset));
  if (start == MAP_FAILED) throw_file_error("map", "the guest's memory");
  bytes_ = {static_cast<u8*>(start), size};
}

SharedMemory::~SharedMemory() { munmap(bytes_.data(), bytes_.size()); }

}  // namespace qedsim::uml
