#pragma once

#include <filesystem>

#include "sim/harness/qedsim_driver.h"

namespace qedsim::harness {

using DriverMain = decltype(&qedsim_driver_main);

/// Loads a driver library, which is never unloaded. Each call loads a separate instance with its
/// own static variables, because hosts share no memory. Throws an InputError if the file, its entry
/// point or a symbol that it needs is missing.
DriverMain load_driver(const std::filesystem::path& path);

}  // namespace qedsim::harness
