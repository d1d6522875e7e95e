#pragma once

namespace qedsim::programs {

/// Makes every child of `fork` a simulated process too.
void follow_forks();

}  // namespace qedsim::programs
