// The spin detector finds threads that wait by reading memory in a loop, as `ib_write_lat` does.
// Such a thread makes no call, so simulated time would never advance. A timer interrupts the
// thread, which is then single-stepped. If it returns to exactly the same state, only a change of
// memory can end the loop, and the thread is parked: it waits in simulated time. No simulated time
// passes during detection, so results do not depend on when the timer fires.
#pragma once

namespace qedsim::programs {

void install_spin_checks();

// These apply to the calling thread.
void begin_watching_spins();
void pause_watching_spins();
void resume_watching_spins();
void end_watching_spins();

}  // namespace qedsim::programs
