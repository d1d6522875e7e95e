#include "sim/workloads/nfs/nfs_server.h"

#include "sim/drivers/nfs/program.h"

namespace qedsim::sim {

NfsServer::NfsServer(const NfsSpec& spec, const Site& site)
    : TransferHalf(spec, site),
      spec_(spec),
      node_(rpc::Node::of(host(), adapter().index)),
      port_(node_->reserve_port(nfs::kRdmaPort)),
      files_(
          [this] { return cpu_.now(); },
          {.capacity = flows_.size() * spec.payload().total_bytes(), .max_transfer = *spec.size}) {
  on<WriteCompleted>([this](const WriteCompleted& write) { check_write(write); });
}

void NfsServer::set_up() {
  for (Flow& flow : flows_) {
    if (*spec_.op == NfsSpec::Op::kWrite) open_sink(flow);
    spec_.prepare(files_, flow.index);
    tell_peer(flow, Listening{flow.index, adapter().address.gid, port_});
  }
  set_up_together([this] {
    server_.emplace(*node_, port_, spec_.settings_for(host().params()));
    nfs::export_files(files_, server_->programs());
  });
  barrier();  // The clients have mounted.
}

void NfsServer::tear_down() {
  barrier();  // The clients have disconnected.
  server_.reset();
}

void NfsServer::check_write(const WriteCompleted& write) {
  Flow& flow = flow_of(write.flow);
  const auto found = files_.lookup({nfs::FileSystem::root(), spec_.file_name(flow.index)}, {});
  const u64 offset = write.message * *spec_.size;
  const ByteView bytes =
      files_.contents(found.file, offset, spec_.payload().length_of(write.message));
  if (flow.sink) flow.sink->append(bytes);
  const u64 wrong = spec_.payload().mismatches(flow.index, write.message, bytes);
  if (wrong == 0) return;
  result_.mismatched_bytes += wrong;
  log_error("{} bytes from offset {} of '{}' are wrong", wrong, offset,
            spec_.file_name(flow.index));
  fail(flow, "data_mismatch");
}

}  // namespace qedsim::sim
