#include "sim/workloads/nfs/nfs_workload.h"

#include "model/transport/psn.h"
#include "sim/drivers/nfs/mount.h"
#include "sim/drivers/nfs/program.h"
#include "sim/host/host.h"

namespace qedsim::sim {
namespace {

/// For the connection to a MOUNT server, and for its reply.
constexpr Time kMountPatience = 30s;
/// Without one, Linux makes a file that nobody may read.
constexpr u32 kFileMode = 0644;

}  // namespace

NfsWorkload::NfsWorkload(const NfsSpec& spec, const Site& site) : spec_(spec), site_(site) {
  const nfs::Limits limits{.capacity = spec.flows().size() * spec.payload().total_bytes(),
                           .max_transfer = *spec.size};
  for (const NfsSpec::PlannedFlow& planned : spec.flows()) {
    Host* client = site.hosts[planned.hosts.from].get();
    Host* server = site.hosts[planned.hosts.to].get();
    Flow& flow = flows_.emplace_back();
    flow.index = flows_.size() - 1;
    flow.host = client;
    flow.node = rpc::Node::of(*client);
    if (!server->spec().is_live()) {
      flow.source =
          &exports_.try_emplace(planned.hosts.to, *server, site.cpu, limits).first->second;
    }
    result_.flows.push_back({.from = client->label(), .to = server->label()});
  }
}

NfsWorkload::Export::Export(Host& server_host, platform::Cpu& cpu, const nfs::Limits& limits)
    : host(&server_host),
      node(rpc::Node::of(server_host)),
      port(node->reserve_port(nfs::kRdmaPort)),
      files([&cpu] { return cpu.now(); }, limits) {}

void NfsWorkload::set_up() {
  for (Flow& flow : flows_) {
    const std::filesystem::path& sink = spec_.flows()[flow.index].sink;
    if (!sink.empty()) flow.sink.emplace(site_.output_folder / sink);
    if (flow.source != nullptr) spec_.prepare(flow.source->files, flow.index);
  }
  for (auto& [host, exported] : exports_) serve(exported);
  on_each_flow(&NfsWorkload::mount);
}

void NfsWorkload::run() {
  on_each_flow(&NfsWorkload::copy);
  if (!site_.cpu.halted()) result_.status = first_failure_.empty() ? "ok" : first_failure_;
}

void NfsWorkload::tear_down() {
  on_each_flow(&NfsWorkload::unmount);
  for (auto& [host, exported] : exports_) exported.server.reset();
}

void NfsWorkload::close_files() {
  for (Flow& flow : flows_) {
    if (flow.sink) flow.sink->flush();
  }
}

/// Runs the phase for every flow at once, and waits for all.
void NfsWorkload::on_each_flow(void (NfsWorkload::*phase)(Flow&)) {
  threads_running_ = flows_.size();
  for (Flow& flow : flows_) {
    site_.cpu.spawn([this, phase, &flow] {
      try {
        if (!site_.cpu.halted()) (this->*phase)(flow);
      } catch (const rpc::Error& error) {
        fail(flow, error.status(), error.what());
      } catch (const verbs::Error& error) {
        fail(flow, "driver_error", error.what());
      }
      if (--threads_running_ == 0) site_.cpu.wake_all(thread_ended_);
    });
  }
  std::ignore = site_.cpu.wait_until(thread_ended_, [&] { return threads_running_ == 0; });
}

void NfsWorkload::serve(Export& exported) {
  try {
    exported.server.emplace(*exported.node, exported.port,
                            spec_.settings_for(exported.host->params()));
    nfs::export_files(exported.files, exported.server->programs());
  } catch (const verbs::Error& error) {
    for (Flow& flow : flows_) {
      if (flow.source == &exported) fail(flow, "driver_error", error.what());
    }
  }
}

/// What Linux asks when it mounts.
void NfsWorkload::mount(Flow& flow) {
  if (!goes_on(flow)) return;
  if (flow.source != nullptr) {
    flow.root = nfs::FileSystem::root();
  } else {
    rpc::TcpClient caller = mount_client(flow);
    flow.root = nfs::mount(caller, *spec_.export_path);
  }
  const cm::SocketAddress server{server_of(flow),
                                 flow.source != nullptr ? flow.source->port : nfs::kRdmaPort};
  nfs::Client client(flow.transport.emplace(*flow.node, server,
                                            spec_.settings_for(flow.host->params()),
                                            nfs::User{.machine = flow.host->label()}));
  client.null();
  flow.abilities = client.fsinfo(flow.root);
  client.pathconf(flow.root);
  client.getattr(flow.root);
}

void NfsWorkload::unmount(Flow& flow) {
  if (flow.source == nullptr && flow.transport) {
    try {
      rpc::TcpClient caller = mount_client(flow);
      nfs::unmount(caller, *spec_.export_path);
    } catch (const rpc::Error& error) {
      // That only leaves a stale entry in the server's list of mounts (RFC 1813, 5.2.2).
      flow.host->log(LogLevel::kInfo, "{}: not unmounted: {}", *spec_.name, error.what());
    }
  }
  flow.transport.reset();
}

rpc::TcpClient NfsWorkload::mount_client(const Flow& flow) {
  return {*flow.node,
          flow.host->sockets(),
          {server_of(flow), static_cast<u16>(*spec_.mount_port)},
          kMountPatience,
          nfs::User{.machine = flow.host->label()}};
}

void NfsWorkload::copy(Flow& flow) {
  try {
    for (bool again = true; again && goes_on(flow); again = spec_.is_endless()) {
      *spec_.op == NfsSpec::Op::kRead ? read_file(flow) : write_file(flow);
    }
  } catch (const nfs::Error& error) {
    fail(flow, error.status(),
         fmt::format("{} for '{}'", error.what(), spec_.file_name(flow.index)));
  }
  std::string& status = result_.flows[flow.index].status;
  if (status.empty() && !site_.cpu.halted()) status = "ok";
}

void NfsWorkload::read_file(Flow& flow) {
  nfs::Client client(*flow.transport);
  const nfs::FileHandle file = client.lookup({flow.root, spec_.file_name(flow.index)});
  client.access(file, nfs::Rights::kRead);
  check_size(flow, client.getattr(file).size);
  client.read(file, transfer(flow, [&](const nfs::Piece& piece) {
                count(flow, piece);
                compare(flow, piece, piece.data);
              }));
}

void NfsWorkload::write_file(Flow& flow) {
  nfs::Client client(*flow.transport);
  const nfs::FileHandle file = client.create({.where = {flow.root, spec_.file_name(flow.index)},
                                              .attributes = {.mode = kFileMode, .size = 0}});
  const auto on_written = [&](const nfs::Piece& piece) {
    count(flow, piece);
    if (flow.source == nullptr) return;
    compare(flow, piece, flow.source->files.contents(file, piece.offset, piece.length));
  };
  client.write(file, transfer(flow, on_written),
               [&](u64 piece, ByteSpan bytes) { spec_.payload().fill(flow.index, piece, bytes); });
  result_.flows[flow.index].finish = site_.cpu.now();
  if (goes_on(flow)) check_size(flow, client.getattr(file).size);
  if (!goes_on(flow) || flow.source != nullptr) return;
  client.read(file,
              transfer(flow, [&](const nfs::Piece& piece) { compare(flow, piece, piece.data); }));
}

nfs::Transfer NfsWorkload::transfer(Flow& flow, std::function<void(const nfs::Piece&)> on_piece) {
  std::optional<Time>& start = result_.flows[flow.index].start;
  if (!start) start = site_.cpu.now();
  return {spec_.payload().total_bytes(), *spec_.size, *spec_.depth,
          [this, &flow, on_piece = std::move(on_piece)](const nfs::Piece& piece) {
            on_piece(piece);
            return goes_on(flow);
          },
          std::min(flow.abilities.max_read, flow.abilities.max_write)};
}

void NfsWorkload::count(Flow& flow, const nfs::Piece& piece) {
  ++result_.messages;
  result_.latency.add(piece.finished - piece.started);
  result_.bytes += piece.length;
  FlowResult& record = result_.flows[flow.index];
  record.bytes += piece.length;
  record.finish = std::max(record.finish.value_or(Time{}), piece.finished);

  const HostPair hosts = spec_.flows()[flow.index].hosts;
  const u32 overhead = wire::base_overhead(flow.host->device().address().mode) +
                       u32{kSizeOf<wire::EthernetHeader>} + wire::kFramingBytes;
  flow.packets += transport::packets_for(piece.length, *spec_.mtu);
  record.ideal =
      site_.fabric.route(hosts.from, hosts.to)->ideal_time(record.bytes + flow.packets * overhead);
}

void NfsWorkload::compare(Flow& flow, const nfs::Piece& piece, ByteView bytes) {
  if (flow.sink) flow.sink->append(bytes);
  if (!spec_.compares()) return;
  if (const u64 wrong = spec_.payload().mismatches(flow.index, piece.index, bytes); wrong != 0) {
    result_.mismatched_bytes += wrong;
    fail(flow, "data_mismatch",
         fmt::format("{} bytes from offset {} are wrong", wrong, piece.offset));
  }
}

void NfsWorkload::check_size(Flow& flow, u64 size) {
  if (size == spec_.payload().total_bytes()) return;
  fail(flow, "data_mismatch",
       fmt::format("the server's file has {} bytes, and {}", size,
                   spec_.payload().expected_length()));
}

void NfsWorkload::fail(Flow& flow, std::string_view status, std::string_view detail) {
  if (site_.cpu.halted()) return;
  flow.host->log(LogLevel::kError, "{}: {}", *spec_.name, detail);
  std::string& known = result_.flows[flow.index].status;
  if (known.empty()) known = status;
  if (first_failure_.empty()) first_failure_ = status;
}

bool NfsWorkload::goes_on(const Flow& flow) const {
  return !winding_down_ && result_.flows[flow.index].status.empty() && !site_.cpu.halted();
}

const wire::Gid& NfsWorkload::server_of(const Flow& flow) const {
  return site_.hosts[spec_.flows()[flow.index].hosts.to]->spec().address.gid;
}

}  // namespace qedsim::sim
