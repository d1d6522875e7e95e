// The run looks for Ctrl-C between slices of simulated time, and none passes while a program
// computes. So what waits for a program must hear of it too.
#pragma once

namespace qedsim::programs {

/// From now on, notes the signals that end a run. Their handlers are still called.
void overhear_interrupts();

bool was_interrupted();

}  // namespace qedsim::programs
