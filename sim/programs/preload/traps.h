// Instructions that fault, and are then carried out here: stores to doorbells, and `rdtsc`.
#pragma once

#include <cstddef>

namespace qedsim::programs {

void install_traps();

/// The setting outlives `exec`, and the loader reads the counter before any handler exists. So it
/// must be off while another program is started.
void trap_time_stamps(bool wanted);

/// A page whose stores become doorbells of the device file `descriptor`. Fails as `mmap` does.
void* map_doorbells(int descriptor, std::size_t size);
void forget_doorbells(int descriptor);

}  // namespace qedsim::programs
