// The run checks for Ctrl-C between slices of simulated time, but no simulated time passes while a
// program computes. Code that waits for a program must therefore check for Ctrl-C itself.
#pragma once

namespace qedsim::programs {

/// Wraps the handlers of SIGINT, SIGTERM and SIGHUP, so that `was_interrupted` reports these
/// signals. The original handlers are still called.
void watch_for_interrupts();

bool was_interrupted();

}  // namespace qedsim::programs
