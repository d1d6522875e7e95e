// Both ends of the MOUNT protocol.
#pragma once

#include "hal/wire/ulp/mount3.h"
#include "sim/drivers/rpc/caller.h"
#include "sim/drivers/rpc/dispatcher.h"

namespace qedsim::nfs {

// `mount` and `unmount` block, and throw an rpc::Error on failure.
/// Returns the handle of the directory that the server exports as `path`.
wire::nfs::FileHandle mount(rpc::Caller& caller, const std::string& path);
void unmount(rpc::Caller& caller, const std::string& path);

/// Lets anybody mount `root` as `path`.
void export_path(const std::string& path, const wire::nfs::FileHandle& root,
                 rpc::Dispatcher& dispatcher);

}  // namespace qedsim::nfs
