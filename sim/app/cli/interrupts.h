#pragma once

namespace qedsim::cli {

/// From now on Ctrl-C, SIGTERM and a closed terminal are only noted, so that the run can end in
/// good order. One that comes a second or more after the first ends the process.
void defer_interrupts();

bool is_interrupted();

}  // namespace qedsim::cli
