#pragma once

#include "sim/drivers/rpc/server.h"
#include "sim/workloads/halves/transfer_half.h"
#include "sim/workloads/nfs/nfs_spec.h"

namespace qedsim::sim {

/// The server of the `nfs` workload on one host, with a file for each of its clients. When a client
/// says out of band that a WRITE has been answered, it checks that part of the file.
class NfsServer final : public TransferHalf {
 public:
  NfsServer(const NfsSpec& spec, const Site& site);

  void set_up() override;
  void tear_down() override;

 private:
  /// The RPC server has threads of its own, so this only waits until the clients have finished.
  void transfer() override { barrier(); }
  void check_write(const WriteCompleted& write);

  const NfsSpec& spec_;
  std::shared_ptr<rpc::Node> node_;
  u16 port_;
  nfs::FileSystem files_;
  std::optional<rpc::Server> server_;
};

}  // namespace qedsim::sim
