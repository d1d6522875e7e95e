#pragma once

#include <deque>

#include "sim/drivers/nfs/client.h"
#include "sim/drivers/nfs/file_system.h"
#include "sim/drivers/rpc/client.h"
#include "sim/drivers/rpc/over_tcp.h"
#include "sim/drivers/rpc/server.h"
#include "sim/workloads/nfs/nfs_spec.h"

namespace qedsim::sim {

/// Each `to` host runs one server, and each flow is a client with a thread and a file of its own.
///
/// What a WRITE has left in the server's file is compared by the client's thread, in no simulated
/// time. A live server is mounted first, and what was written to it is read back.
class NfsWorkload final : public Workload {
 public:
  NfsWorkload(const NfsSpec& spec, const Site& site);

  void set_up() override;
  void run() override;
  void tear_down() override;
  void wind_down() override { winding_down_ = true; }
  void close_files() override;
  [[nodiscard]] const WorkloadResult& result() const override { return result_; }

 private:
  struct Export {
    Export(Host& server_host, platform::Cpu& cpu, const nfs::Limits& limits);

    Host* host;
    std::shared_ptr<rpc::Node> node;
    u16 port;
    nfs::FileSystem files;
    std::optional<rpc::Server> server;
  };

  struct Flow {
    u64 index;
    Host* host;
    std::shared_ptr<rpc::Node> node;
    Export* source;        ///< Null if the server is a live peer.
    nfs::FileHandle root;  ///< Empty until it is mounted.
    nfs::Abilities abilities;
    std::optional<rpc::Client> transport;
    std::optional<SinkFile> sink;
    u64 packets = 0;
  };

  void on_each_flow(void (NfsWorkload::*phase)(Flow&));
  void serve(Export& exported);

  void mount(Flow& flow);
  void copy(Flow& flow);
  void unmount(Flow& flow);
  rpc::TcpClient mount_client(const Flow& flow);

  void read_file(Flow& flow);
  void write_file(Flow& flow);
  nfs::Transfer transfer(Flow& flow, std::function<void(const nfs::Piece&)> on_piece);
  void count(Flow& flow, const nfs::Piece& piece);
  void compare(Flow& flow, const nfs::Piece& piece, ByteView bytes);
  void check_size(Flow& flow, u64 size);
  void fail(Flow& flow, std::string_view status, std::string_view detail);

  [[nodiscard]] bool goes_on(const Flow& flow) const;
  [[nodiscard]] const wire::Gid& server_of(const Flow& flow) const;

  const NfsSpec& spec_;
  Site site_;
  WorkloadResult result_;
  std::map<u32, Export> exports_;  ///< By host.
  std::deque<Flow> flows_;

  std::size_t threads_running_ = 0;
  platform::WaitQueue thread_ended_;
  std::string first_failure_;
  bool winding_down_ = false;
};

}  // namespace qedsim::sim
