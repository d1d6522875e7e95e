#pragma once

#include <string>
#include <utility>
#include <vector>

namespace qedsim::uml {

/// What a guest's init is told, as names and values.
using Settings = std::vector<std::pair<std::string, std::string>>;

/// The archive that a guest boots from. It holds init and its tools, the settings, and the NIC's
/// firmware file, which the driver asks for before any other file system is mounted.
std::string initrd_of(const Settings& settings);

}  // namespace qedsim::uml
