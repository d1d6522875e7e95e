// Emulates the files under /dev/infiniband, and the event files that their commands create.
#pragma once

#include <sys/types.h>

namespace qedsim::programs {

// These replace `read` and `write` for a descriptor for which `is_device` is true.
ssize_t read_device(int descriptor, void* bytes, size_t size);
ssize_t write_device(int descriptor, const void* bytes, size_t size);

}  // namespace qedsim::programs
