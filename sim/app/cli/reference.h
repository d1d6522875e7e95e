// What `qedsim params` prints. All of it comes from the declarations in the code.
#pragma once

#include <string>

namespace qedsim::cli {

/// Every scenario key, with its unit, default and meaning.
std::string key_reference();

/// The manual's reference page: the keys, the counters and the traced signals.
std::string markdown_reference();

}  // namespace qedsim::cli
