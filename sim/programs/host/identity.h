// What a program can learn about its host.
#pragma once

#include "hal/base/random.h"
#include "sim/programs/host/namespaces.h"
#include "sim/programs/host/world.h"

namespace qedsim::programs {

/// The fabric has no routers, so the subnet holds every NIC. It is no smaller than a usual one.
u32 prefix_length(const wire::Gid& ip, const Cluster& cluster);

Namespaces::Identity identity_of(const sim::Adapter& adapter, const Cluster& cluster);

/// Writes the host's own files in /etc, /proc and /sys, and the library for programs, below `root`.
void write_system_files(const std::filesystem::path& root, sim::Adapter& adapter,
                        const Cluster& cluster, Random& random);

}  // namespace qedsim::programs
