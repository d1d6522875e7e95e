#pragma once

namespace qedsim::cli {

/// Installs handlers that only record SIGINT, SIGTERM and SIGHUP, so that the run can shut down
/// cleanly. Another signal, a second or more after the first, ends the process at once.
void defer_interrupts();
/// Also records the signal with which a launcher passes an interrupt on, however often it comes.
void defer_interrupts_of_rank();

bool is_interrupted();

}  // namespace qedsim::cli
