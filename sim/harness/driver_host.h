#pragma once

#include "sim/harness/session.h"

/// The state that the functions of qedsim_driver.h keep for one user's driver.
struct qedsim_host final  // NOLINT(readability-identifier-naming): the C header's name.
    : qedsim::harness::Session {
  /// An MSI-X vector.
  struct Vector {
    bool pending = false;
    qedsim::platform::WaitQueue fired;
  };

  using Session::Session;

  /// Keyed by the CPU address of the allocation's first byte.
  std::map<const u8*, std::unique_ptr<qedsim::platform::DmaMemory>> allocations;
  std::map<u32, Vector> vectors;
  u64 messages = 0;
  u64 bytes = 0;
};
