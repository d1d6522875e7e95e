#pragma once

#include "sim/drivers/rpc/over_tcp.h"
#include "sim/drivers/rpc/server.h"
#include "sim/workloads/halves/transfer_half.h"
#include "sim/workloads/nfs/nfs_spec.h"

namespace qedsim::sim {

/// The server of the `nfs` workload when its client is a live peer. It also serves MOUNT. It ends
/// when the client disconnects or it is wound down, and then checks what the client has written.
class NfsService final : public TransferHalf {
 public:
  NfsService(const NfsSpec& spec, const Site& site);

  void set_up() override;
  void tear_down() override;
  void wind_down() override;
  void close_files() override;

 private:
  void serve();
  void count(u64 bytes);
  void transfer() override;
  /// If not, the client may have moved only a part of the file.
  [[nodiscard]] bool should_be_complete() const { return client_has_left_ && !spec_.is_endless(); }
  void check_reads();
  void check_writes();
  u64 wrong_bytes_in(const nfs::FileHandle& file, u64 size);
  /// Empty if the client has not created it.
  std::optional<nfs::FileHandle> written_file();
  void fail_with(std::string_view status, std::string_view detail);

  const NfsSpec& spec_;
  Flow& flow_;
  std::shared_ptr<rpc::Node> node_;
  nfs::FileSystem files_;
  std::optional<rpc::Server> server_;
  std::optional<rpc::TcpServer> mount_server_;

  platform::WaitQueue changed_;
  bool client_has_left_ = false;
};

}  // namespace qedsim::sim
