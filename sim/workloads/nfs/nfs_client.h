#pragma once

#include "sim/drivers/nfs/client.h"
#include "sim/drivers/rpc/client.h"
#include "sim/drivers/rpc/over_tcp.h"
#include "sim/workloads/halves/transfer_half.h"
#include "sim/workloads/nfs/nfs_spec.h"

namespace qedsim::sim {

/// The client of one flow of the `nfs` workload. It checks what it reads, and the server checks
/// what it writes. A live server cannot do so; it is mounted first, and what was written is read
/// back.
class NfsClient final : public TransferHalf {
 public:
  NfsClient(const NfsSpec& spec, const Site& site);

  void set_up() override;
  void tear_down() override;

 private:
  void transfer() override;
  /// Calls `step`, and fails the flow if that throws an error of RPC, of NFS or of the driver.
  void attempt_calls(void (NfsClient::*step)());

  void mount();
  void unmount();
  rpc::TcpClient mount_client();
  void read_file();
  void write_file();
  nfs::Transfer whole_file(std::function<void(const nfs::Piece&)> on_piece);

  void count(const nfs::Piece& piece);
  void check_piece(const nfs::Piece& piece);
  void check_size(u64 size);
  void fail_with(std::string_view status, std::string_view detail);

  [[nodiscard]] bool has_live_server() const { return !flow_.peer; }
  [[nodiscard]] bool goes_on() const {
    return !is_winding_down_ && !flow_.has_failed && !cpu_.halted();
  }

  const NfsSpec& spec_;
  Flow& flow_;
  std::shared_ptr<rpc::Node> node_;
  cm::SocketAddress server_;
  nfs::FileHandle root_;
  nfs::Abilities abilities_{};
  std::optional<rpc::Client> transport_;
  u64 packets_ = 0;
};

}  // namespace qedsim::sim
