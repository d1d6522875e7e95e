#pragma once

#include "sim/linux/link.h"

namespace qedsim::uml {

/// A part of a file that both qedsim and a guest's kernel have mapped.
class SharedMemory {
 public:
  SharedMemory(const Descriptor& file, u64 offset, u64 size);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  [[nodiscard]] ByteSpan bytes() const { return bytes_; }

 private:
  ByteSpan bytes_;
};

}  // namespace qedsim::uml
