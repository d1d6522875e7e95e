// The files under /dev/infiniband, and the files of events that come from them.
#pragma once

#include <sys/types.h>

namespace qedsim::programs {

// As `read` and `write`, for a descriptor that `is_device`.
ssize_t read_device(int descriptor, void* bytes, size_t size);
ssize_t write_device(int descriptor, const void* bytes, size_t size);

}  // namespace qedsim::programs
