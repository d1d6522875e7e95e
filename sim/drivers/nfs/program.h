#pragma once

#include "sim/drivers/nfs/file_system.h"
#include "sim/drivers/rpc/dispatcher.h"

namespace qedsim::nfs {

/// Adds the NFS version 3 procedures for `files`, which must outlive the dispatcher's calls.
void export_files(FileSystem& files, rpc::Dispatcher& dispatcher);

}  // namespace qedsim::nfs
