#include "sim/workloads/nfs/nfs_service.h"

#include "sim/drivers/nfs/mount.h"
#include "sim/drivers/nfs/program.h"

namespace qedsim::sim {

NfsService::NfsService(const NfsSpec& spec, const Site& site)
    : TransferHalf(spec, site),
      spec_(spec),
      flow_(flows_.front()),
      node_(rpc::Node::of(host(), adapter().index)),
      // There is room for one more WRITE, or a file that is too long would be cut to fit.
      files_([this] { return cpu_.now(); },
             {.capacity = spec.payload().total_bytes() + *spec.size, .max_transfer = *spec.size}) {
  // The client cannot be told of another port.
  if (node_->reserve_port(nfs::kRdmaPort) != nfs::kRdmaPort) {
    spec.to.refuse(fmt::format("a live client needs port {} of '{}', which an earlier workload has",
                               nfs::kRdmaPort, host().label()));
  }
  if (node_->reserve_port(static_cast<u16>(*spec.mount_port)) != *spec.mount_port) {
    spec.mount_port.refuse(fmt::format("NFS itself has that port of '{}'", host().label()));
  }
}

void NfsService::set_up() {
  open_sink(flow_);
  spec_.prepare(files_, 0);
  attempt([this] { serve(); });
}

void NfsService::serve() {
  rpc::Dispatcher& programs =
      server_.emplace(*node_, nfs::kRdmaPort, spec_.settings_for(host().params())).programs();
  nfs::export_files(files_, programs);
  const auto counted = [this](auto method) {
    return [this, method](const auto& arguments, const nfs::User& user) {
      auto answer = (files_.*method)(arguments, user);
      if (answer.status == nfs::Status::kOk) count(answer.count);
      return answer;
    };
  };
  if (*spec_.op == NfsSpec::Op::kRead) {
    programs.add(nfs::kRead, counted(&nfs::FileSystem::read));
  } else {
    programs.add(nfs::kWrite, counted(&nfs::FileSystem::write));
  }
  server_->on_disconnect([this] {
    client_has_left_ = true;
    cpu_.wake_all(changed_);
  });
  mount_server_.emplace(cpu_, *adapter().sockets, static_cast<u16>(*spec_.mount_port));
  nfs::export_path(*spec_.export_path, nfs::FileSystem::root(), mount_server_->programs());
}

void NfsService::count(u64 bytes) {
  ++result_.messages;
  result_.bytes += bytes;
  flow_.record.bytes += bytes;
  flow_.record.finish = cpu_.now();
  if (!flow_.record.start) flow_.record.start = cpu_.now();
}

void NfsService::transfer() {
  if (has_failed()) return;
  if (!cpu_.wait_until(changed_, [&] { return client_has_left_ || is_winding_down_; })) return;
  *spec_.op == NfsSpec::Op::kRead ? check_reads() : check_writes();
  if (!has_failed()) flow_.record.status = "ok";
}

void NfsService::check_reads() {
  if (!should_be_complete() || result_.bytes >= spec_.payload().total_bytes()) return;
  fail_with("disconnected", fmt::format("the client has read only {} bytes, and {}", result_.bytes,
                                        spec_.payload().expected_length()));
}

void NfsService::check_writes() {
  const Payload& payload = spec_.payload();
  const std::optional<nfs::FileHandle> file = written_file();
  if (!file) {
    if (!should_be_complete()) return;
    return fail_with("disconnected",
                     fmt::format("the client has not written '{}'", spec_.file_name(0)));
  }
  const u64 size = files_.getattr(*file, {}).object.size;
  if (size > payload.total_bytes() || (size < payload.total_bytes() && should_be_complete())) {
    return fail_with("data_mismatch", fmt::format("the client's file has {} bytes, and {}", size,
                                                  payload.expected_length()));
  }
  if (!spec_.compares()) return;
  // WRITEs come in any order, so a client that is still at work may have left holes.
  const u64 holes = client_has_left_ ? 0 : size - std::min(size, result_.bytes);
  result_.mismatched_bytes = std::max(wrong_bytes_in(*file, size), holes) - holes;
  if (result_.mismatched_bytes == 0) return;
  fail_with("data_mismatch", fmt::format("{} bytes are wrong", result_.mismatched_bytes));
}

u64 NfsService::wrong_bytes_in(const nfs::FileHandle& file, u64 size) {
  u64 wrong = 0;
  for (u64 offset = 0; offset < size; offset += *spec_.size) {
    wrong += spec_.payload().wrong_bytes(0, offset / *spec_.size,
                                         files_.contents(file, offset, *spec_.size));
  }
  return wrong;
}

std::optional<nfs::FileHandle> NfsService::written_file() {
  const auto found = files_.lookup({nfs::FileSystem::root(), spec_.file_name(0)}, {});
  return found.status == nfs::Status::kOk ? std::optional(found.file) : std::nullopt;
}

void NfsService::fail_with(std::string_view status, std::string_view detail) {
  log_error("{}", detail);
  fail(flow_, status);
}

void NfsService::tear_down() {
  mount_server_.reset();
  server_.reset();
}

void NfsService::wind_down() {
  TransferHalf::wind_down();
  cpu_.wake_all(changed_);
}

void NfsService::close_files() {
  const std::optional<nfs::FileHandle> file = written_file();
  if (!flow_.sink || !file) return;
  const u64 size = files_.getattr(*file, {}).object.size;
  for (u64 offset = 0; offset < size; offset += *spec_.size) {
    flow_.sink->append(files_.contents(*file, offset, *spec_.size));
  }
  flow_.sink->flush();
}

}  // namespace qedsim::sim
