// Traps and emulates two kinds of instruction: stores to a doorbell page, and `rdtsc`.
#pragma once

#include <cstddef>

namespace qedsim::programs {

void install_traps();

/// Turns the trapping of `rdtsc` on or off. The setting survives `exec`, and the dynamic loader
/// uses `rdtsc` before any handler exists, so it must be off while another program is started.
void trap_time_stamps(bool wanted);

/// Maps a page whose stores become doorbell writes to the device file `descriptor`. Fails as `mmap`
/// does.
void* map_doorbells(int descriptor, std::size_t size);
void forget_doorbells(int descriptor);

}  // namespace qedsim::programs
