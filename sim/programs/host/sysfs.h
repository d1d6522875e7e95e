#pragma once

#include <filesystem>

#include "sim/programs/host/world.h"

namespace qedsim::programs {

/// Writes a file of a host, with a final newline, and makes its folder. Throws an InputError.
void put_line(const std::filesystem::path& path, std::string_view text);

/// Describes the host's NIC below `sys` as Linux would: its PCI function, eth0 and qedr0.
void write_sysfs(const std::filesystem::path& sys, sim::Adapter& adapter);

}  // namespace qedsim::programs
