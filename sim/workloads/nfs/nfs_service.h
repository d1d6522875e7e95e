#pragma once

#include "sim/drivers/nfs/file_system.h"
#include "sim/drivers/rpc/over_tcp.h"
#include "sim/drivers/rpc/server.h"
#include "sim/workloads/nfs/nfs_spec.h"

namespace qedsim::sim {

/// The `nfs` workload when its client is a live peer: a server, which can also be mounted. It ends
/// when the client disconnects or it is wound down, and then compares what the client has written.
class NfsService final : public Workload {
 public:
  NfsService(const NfsSpec& spec, const Site& site);

  void set_up() override;
  void run() override;
  void tear_down() override;
  void wind_down() override;
  void close_files() override;
  [[nodiscard]] const WorkloadResult& result() const override { return result_; }

 private:
  void serve();
  void count(u64 bytes);
  /// Returns the workload's status.
  std::string_view judge();
  u64 wrong_bytes_in(const nfs::FileHandle& file, u64 size);
  /// Empty if the client has not made it.
  std::optional<nfs::FileHandle> written_file();
  void finish(std::string_view status);
  std::string_view fail(std::string_view status, std::string_view detail);

  const NfsSpec& spec_;
  Site site_;
  Host& host_;
  std::shared_ptr<rpc::Node> node_;
  nfs::FileSystem files_;
  std::optional<rpc::Server> server_;
  std::optional<rpc::TcpServer> mount_server_;
  std::optional<SinkFile> sink_;
  WorkloadResult result_;

  platform::WaitQueue changed_;
  bool client_has_left_ = false;
  bool winding_down_ = false;
};

}  // namespace qedsim::sim
