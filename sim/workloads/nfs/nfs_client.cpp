#include "sim/workloads/nfs/nfs_client.h"

#include "model/transport/psn.h"
#include "sim/drivers/nfs/mount.h"
#include "sim/drivers/nfs/program.h"

namespace qedsim::sim {
namespace {

/// For the connection to a MOUNT server, and for its reply.
constexpr Time kMountTimeout = 30s;
/// Without a mode, Linux makes a file that nobody may read.
constexpr u32 kFileMode = 0644;

}  // namespace

NfsClient::NfsClient(const NfsSpec& spec, const Site& site)
    : TransferHalf(spec, site),
      spec_(spec),
      flow_(flows_.front()),
      node_(rpc::Node::of(host(), adapter().index)),
      // A live server listens here. A simulated one says where it does.
      server_{site.address_of(flow_.plan.hosts.to).gid, nfs::kRdmaPort} {
  on<Listening>([this](const Listening& server) { server_ = {server.ip, server.port}; });
}

void NfsClient::set_up() {
  if (*spec_.op == NfsSpec::Op::kRead || has_live_server()) open_sink(flow_);
  barrier();  // The servers are listening.
  if (goes_on()) attempt_calls(&NfsClient::mount);
  barrier();
}

void NfsClient::transfer() {
  const auto copy =
      *spec_.op == NfsSpec::Op::kRead ? &NfsClient::read_file : &NfsClient::write_file;
  for (bool again = true; again && goes_on(); again = spec_.is_endless()) attempt_calls(copy);
  if (!flow_.has_failed && !cpu_.halted()) flow_.record.status = "ok";
  barrier();
}

void NfsClient::tear_down() {
  if (has_live_server() && transport_) attempt_calls(&NfsClient::unmount);
  transport_.reset();
  barrier();
}

void NfsClient::attempt_calls(void (NfsClient::*step)()) {
  try {
    attempt([&] { (this->*step)(); });
  } catch (const nfs::Error& error) {
    fail_with(error.status(),
              fmt::format("{} for '{}'", error.what(), spec_.file_name(flow_.index)));
  } catch (const rpc::Error& error) {
    fail_with(error.status(), error.what());
  }
}

/// It makes the calls that Linux does when it mounts.
void NfsClient::mount() {
  if (has_live_server()) {
    rpc::TcpClient caller = mount_client();
    root_ = nfs::mount(caller, *spec_.export_path);
  } else {
    root_ = nfs::FileSystem::root();
  }
  nfs::Client client(transport_.emplace(*node_, server_, spec_.settings_for(host().params()),
                                        nfs::User{.machine = host().label()}));
  client.null();
  abilities_ = client.fsinfo(root_);
  client.pathconf(root_);
  client.getattr(root_);
}

void NfsClient::unmount() {
  try {
    rpc::TcpClient caller = mount_client();
    nfs::unmount(caller, *spec_.export_path);
  } catch (const rpc::Error& error) {
    // That only leaves a stale entry in the server's list of mounts (RFC 1813, 5.2.2).
    host().log(LogLevel::kInfo, "{}: not unmounted: {}", *spec_.name, error.what());
  }
}

rpc::TcpClient NfsClient::mount_client() {
  return {*node_,
          *adapter().sockets,
          {server_.ip, static_cast<u16>(*spec_.mount_port)},
          kMountTimeout,
          nfs::User{.machine = host().label()}};
}

void NfsClient::read_file() {
  nfs::Client client(*transport_);
  const nfs::FileHandle file = client.lookup({root_, spec_.file_name(flow_.index)});
  client.access(file, nfs::Rights::kRead);
  check_size(client.getattr(file).size);
  client.read(file, whole_file([this](const nfs::Piece& piece) {
                count(piece);
                check_piece(piece);
              }));
}

void NfsClient::write_file() {
  nfs::Client client(*transport_);
  const nfs::FileHandle file = client.create({.where = {root_, spec_.file_name(flow_.index)},
                                              .attributes = {.mode = kFileMode, .size = 0}});
  const auto on_written = [this](const nfs::Piece& piece) {
    count(piece);
    tell_peer(flow_, WriteCompleted{.flow = flow_.index, .message = piece.index});
  };
  client.write(file, whole_file(on_written), [this](u64 piece, ByteSpan bytes) {
    spec_.payload().fill(flow_.index, piece, bytes);
  });
  flow_.record.finish = cpu_.now();
  if (goes_on()) check_size(client.getattr(file).size);
  if (goes_on() && has_live_server()) {
    client.read(file, whole_file([this](const nfs::Piece& piece) { check_piece(piece); }));
  }
}

nfs::Transfer NfsClient::whole_file(std::function<void(const nfs::Piece&)> on_piece) {
  if (!flow_.record.start) flow_.record.start = cpu_.now();
  return {spec_.payload().total_bytes(), *spec_.size, *spec_.depth,
          [this, on_piece = std::move(on_piece)](const nfs::Piece& piece) {
            on_piece(piece);
            return goes_on();
          },
          std::min(abilities_.max_read, abilities_.max_write)};
}

void NfsClient::count(const nfs::Piece& piece) {
  ++result_.messages;
  result_.latency.add(piece.finished - piece.started);
  result_.bytes += piece.length;
  FlowResult& record = flow_.record;
  record.bytes += piece.length;
  record.finish = std::max(record.finish.value_or(Time{}), piece.finished);

  const u32 overhead = wire::base_overhead(host().spec().address.mode) +
                       u32{kSizeOf<wire::EthernetHeader>} + wire::kFramingBytes;
  packets_ += transport::packets_for(piece.length, *spec_.qp.mtu);
  record.ideal = fabric_.route(flow_.plan.hosts.from, flow_.plan.hosts.to)
                     ->ideal_time({record.bytes + packets_ * overhead});
}

void NfsClient::check_piece(const nfs::Piece& piece) {
  if (flow_.sink) flow_.sink->append(piece.data);
  if (!spec_.compares()) return;
  const u64 wrong = spec_.payload().mismatches(flow_.index, piece.index, piece.data);
  if (wrong == 0) return;
  result_.mismatched_bytes += wrong;
  fail_with("data_mismatch", fmt::format("{} bytes from offset {} are wrong", wrong, piece.offset));
}

void NfsClient::check_size(u64 size) {
  if (size == spec_.payload().total_bytes()) return;
  fail_with("data_mismatch", fmt::format("the server's file has {} bytes, and {}", size,
                                         spec_.payload().expected_length()));
}

void NfsClient::fail_with(std::string_view status, std::string_view detail) {
  if (!cpu_.halted()) log_error("{}", detail);
  fail(flow_, status);
}

}  // namespace qedsim::sim
