// Finds threads that wait by reading memory in a loop, as `ib_write_lat` does. Such a thread makes
// no call, so simulated time would stand still. A timer interrupts it, and it is single-stepped: if
// it comes back to the very same state, only a change of memory can release it, and it is parked.
// No simulated time passes meanwhile, so results do not depend on when the timer fires.
#pragma once

namespace qedsim::programs {

void install_spin_checks();

// For the calling thread.
void begin_watching_spins();
void pause_watching_spins();
void resume_watching_spins();
void end_watching_spins();

}  // namespace qedsim::programs
