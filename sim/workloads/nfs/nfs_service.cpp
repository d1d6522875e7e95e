#include "sim/workloads/nfs/nfs_service.h"

#include "sim/drivers/nfs/mount.h"
#include "sim/drivers/nfs/program.h"
#include "sim/host/host.h"

namespace qedsim::sim {

NfsService::NfsService(const NfsSpec& spec, const Site& site)
    : spec_(spec),
      site_(site),
      host_(*site.hosts[spec.flows().front().hosts.to]),
      node_(rpc::Node::of(host_)),
      // There is room for one WRITE more, or a file that is too long would be cut to fit.
      files_([&cpu = site.cpu] { return cpu.now(); },
             {.capacity = spec.payload().total_bytes() + *spec.size, .max_transfer = *spec.size}) {
  // The client cannot be told of another port.
  if (node_->reserve_port(nfs::kRdmaPort) != nfs::kRdmaPort) {
    spec.to.refuse(fmt::format("a live client needs port {} of '{}', which an earlier workload has",
                               nfs::kRdmaPort, host_.label()));
  }
  if (node_->reserve_port(static_cast<u16>(*spec.mount_port)) != *spec.mount_port) {
    spec.mount_port.refuse(fmt::format("NFS itself has that port of '{}'", host_.label()));
  }
  result_.flows.push_back(
      {.from = site.hosts[spec.flows().front().hosts.from]->label(), .to = host_.label()});
}

void NfsService::set_up() {
  const std::filesystem::path& sink = spec_.flows().front().sink;
  if (!sink.empty()) sink_.emplace(site_.output_folder / sink);
  spec_.prepare(files_, 0);
  try {
    serve();
  } catch (const verbs::Error& error) {
    if (!site_.cpu.halted()) finish(fail("driver_error", error.what()));
  }
}

void NfsService::serve() {
  rpc::Dispatcher& programs =
      server_.emplace(*node_, nfs::kRdmaPort, spec_.settings_for(host_.params())).programs();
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
    site_.cpu.wake_all(changed_);
  });
  mount_server_.emplace(site_.cpu, host_.sockets(), static_cast<u16>(*spec_.mount_port));
  nfs::export_path(*spec_.export_path, nfs::FileSystem::root(), mount_server_->programs());
}

void NfsService::count(u64 bytes) {
  ++result_.messages;
  result_.bytes += bytes;
  FlowResult& flow = result_.flows.front();
  flow.bytes += bytes;
  flow.finish = site_.cpu.now();
  if (!flow.start) flow.start = flow.finish;
}

void NfsService::run() {
  if (!result_.status.empty()) return;
  if (!site_.cpu.wait_until(changed_, [&] { return client_has_left_ || winding_down_; })) return;
  finish(judge());
}

std::string_view NfsService::judge() {
  const Payload& payload = spec_.payload();
  const bool may_be_short = !client_has_left_ || spec_.is_endless();
  if (*spec_.op == NfsSpec::Op::kRead) {
    if (may_be_short || result_.bytes >= payload.total_bytes()) return "ok";
    return fail("disconnected", fmt::format("the client has read only {} bytes, and {}",
                                            result_.bytes, payload.expected_length()));
  }
  const std::optional<nfs::FileHandle> file = written_file();
  if (!file) {
    if (may_be_short) return "ok";
    return fail("disconnected", fmt::format("the client has not written '{}'", spec_.file_name(0)));
  }
  const u64 size = files_.getattr(*file, {}).object.size;
  if (size > payload.total_bytes() || (size < payload.total_bytes() && !may_be_short)) {
    return fail("data_mismatch", fmt::format("the client's file has {} bytes, and {}", size,
                                             payload.expected_length()));
  }
  if (!spec_.compares()) return "ok";
  // WRITEs come in any order, so a client that is still at work may have left holes.
  const u64 holes = client_has_left_ ? 0 : size - std::min(size, result_.bytes);
  result_.mismatched_bytes = std::max(wrong_bytes_in(*file, size), holes) - holes;
  if (result_.mismatched_bytes == 0) return "ok";
  return fail("data_mismatch", fmt::format("{} bytes are wrong", result_.mismatched_bytes));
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

void NfsService::finish(std::string_view status) {
  result_.status = status;
  result_.flows.front().status = status;
}

std::string_view NfsService::fail(std::string_view status, std::string_view detail) {
  host_.log(LogLevel::kError, "{}: {}", *spec_.name, detail);
  return status;
}

void NfsService::tear_down() {
  mount_server_.reset();
  server_.reset();
}

void NfsService::wind_down() {
  winding_down_ = true;
  site_.cpu.wake_all(changed_);
}

void NfsService::close_files() {
  const std::optional<nfs::FileHandle> file = written_file();
  if (!sink_ || !file) return;
  const u64 size = files_.getattr(*file, {}).object.size;
  for (u64 offset = 0; offset < size; offset += *spec_.size) {
    sink_->append(files_.contents(*file, offset, *spec_.size));
  }
  sink_->flush();
}

}  // namespace qedsim::sim
