#include "sim/workloads/nfs/nfs_spec.h"

#include "sim/workloads/nfs/nfs_client.h"
#include "sim/workloads/nfs/nfs_server.h"
#include "sim/workloads/nfs/nfs_service.h"

namespace qedsim::sim {
namespace {

const WorkloadKind kNfsKind("nfs", []() -> std::unique_ptr<WorkloadSpec> {
  return std::make_unique<NfsSpec>();
});

/// Room for the RPC and NFS headers around the data of one call.
constexpr u32 kNfsHeaderRoom = 4_KiB;

}  // namespace

void NfsSpec::validate() const {
  if (source_file.has_value() && bytes.has_value()) {
    bytes.refuse("cannot stand beside source_file, whose length decides it");
  }
  if (file.has_value() &&
      (file->empty() || file->size() > nfs::kMaxNameBytes || *file == "." || *file == ".." ||
       file->find_first_of({'/', '\0'}) != std::string::npos)) {
    file.refuse(fmt::format("must be a file's name without a folder, of at most {} bytes",
                            nfs::kMaxNameBytes));
  }
  if (*inline_threshold % 1_KiB != 0) inline_threshold.refuse("must be whole KiB");
  qp.validate();
  if (segment_size.has_value() && divide_up(*size, *segment_size) > kMaxSegments) {
    segment_size.refuse(
        fmt::format("a chunk has at most {} segments, so this size needs {} or more", kMaxSegments,
                    divide_up(*size, kMaxSegments)));
  }
}

void NfsSpec::plan(Plan& plan) {
  if (is_endless() && !*background) bytes = 1_MiB;
  // The file of an endless workload is long enough to keep `depth` calls busy for most of a pass.
  payload_ = source_file.has_value() ? Payload(source_file, plan, *size)
                                     : Payload(plan.seed, *name, *size,
                                               is_endless() ? u64{4} * *depth * *size : *bytes);
  const std::vector<HostPair> pairs = pair_hosts(plan);
  for (const HostPair pair : pairs) {
    if (pair.from == pair.to) to.refuse("is the same host as 'from', which NFS does not allow");
    const HostSpec& client = plan.host_of(pair.from);
    if ((client.runs_linux || plan.host_of(pair.to).runs_linux) &&
        client.address.mode == wire::RoceMode::kV1)
      to.refuse(
          "on RoCEv1, Linux's CM uses IP addresses and qedsim's link-local GIDs; use roce-v2");
  }
  plan_flows(plan, pairs, 1, sink_file, OwnHalf::kSource);
  check_ends(plan);
  claim_resources(plan);
}

void NfsSpec::check_ends(const Plan& plan) {
  has_live_client_ = plan.host_of(flows().front().hosts.from).is_foreign();
  has_live_server_ = plan.host_of(flows().front().hosts.to).is_foreign();
  const bool may_share_file = has_live_server_ && *op == Op::kRead;
  if (file.has_value() && flows().size() > 1 && !may_share_file) {
    file.refuse("each of several flows needs a file of its own");
  }
  if (!has_live_client_) return;
  if (flows().size() > 1) to.refuse("must be one host, since the client is a live peer");
  if (sink_file.has_value() && *op == Op::kRead) {
    sink_file.refuse("what a live client reads does not arrive here");
  }
}

std::string NfsSpec::file_name(u64 flow) const {
  return file.has_value() ? *file : fmt::format("file{}", flow);
}

void NfsSpec::prepare(nfs::FileSystem& files, u64 flow) const {
  files.expect(file_name(flow), std::bind_front(&Payload::fill_from, &payload_, flow));
  if (*op == Op::kRead) {
    files.add_file({nfs::FileSystem::root(), file_name(flow)}, payload_.total_bytes());
  }
}

void NfsSpec::claim_resources(Plan& plan) const {
  std::set<u32> servers;
  for (const PlannedFlow& flow : flows()) {
    // A flow has three threads: its half's, the RPC client's, and one in the RPC server.
    plan.threads += 3;
    plan.claim_doorbell_pages(flow.hosts.from, 1, true, from);
    if (servers.insert(flow.hosts.to).second) plan.claim_doorbell_pages(flow.hosts.to, 1, true, to);
    plan.claim_qps(flow.hosts.from, 1, from);
    plan.claim_qps(flow.hosts.to, 1, to);
    qp.claim_ethernet_mtu(plan, flow.hosts.from);
  }
  plan.priorities.insert(0);
  // The server stores only one bit for each 4 KiB of a file whose bytes it expects. The data of a
  // call exists three times: in the client's buffer, in its chunk and in the server's buffer.
  const u64 file = payload_.total_bytes();
  const u64 kept = has_live_client_ && !compares() ? file : file / 32_KiB;
  const u64 per_flow =
      kept + 3 * std::min(file, u64{*depth} * *size) + u64{2} * *credits * *inline_threshold;
  plan.memory_bytes += static_cast<double>(flows().size()) * static_cast<double>(per_flow);
  plan.require_memory(bytes, "lower bytes or size");
}

void NfsSpec::report_usage(Usage& usage) const {
  using enum HostPart;
  const bool has_live_end = has_live_client_ || has_live_server_;
  for (const PlannedFlow& flow : flows()) {
    for (const u32 host : {flow.hosts.from, flow.hosts.to}) {
      usage.use(host, {kVerbsDriver, kQueuePairs, kPageSize, kNeighbours, kCm, kEceOptions});
      if (*completion == verbs::WaitMode::kInterrupt) usage.use(host, kInterrupts);
      if (has_live_end) usage.use(host, kSockets);  // For MOUNT.
    }
  }

  if (std::ranges::all_of(flows(), [&](const PlannedFlow& flow) {
        return usage.host(flow.hosts.from).address.is_iwarp;
      })) {
    qp.ignore_on_iwarp(usage, flows().front().hosts.from);
  }
  if (!has_live_end) {
    usage.ignore({&export_path, &mount_port},
                 "unless one end is a live peer, as nothing is mounted");
  }
  if (has_live_client_) {
    usage.ignore({&depth, &timeout, &attempts}, "with a live client, which decides this itself");
  }
  if (has_live_server_) usage.ignore(service_time, "with a live server, which takes its own time");
}

double NfsSpec::planned_messages() const {
  return static_cast<double>(flows().size()) *
         static_cast<double>(is_endless() ? ~u64{0} : payload_.file_messages());
}

rpc::Settings NfsSpec::settings_for(const HostParams& host) const {
  const u32 usual_segment = std::max(rpc::Settings{}.segment_bytes, divide_up(*size, kMaxSegments));
  return {.dialect = *dialect,
          .inline_threshold = *inline_threshold,
          .credits = *credits,
          .remote_invalidation = *remote_invalidation,
          .segment_bytes = segment_size.has_value() ? *segment_size : usual_segment,
          .max_message = *size + kNfsHeaderRoom,
          .page_shift = static_cast<u32>(std::countr_zero(*host.page_size)),
          .qp = qp.connect_options(),
          .completion = *completion,
          .timeout = *timeout,
          .attempts = *attempts,
          .service_time = *service_time};
}

std::unique_ptr<Workload> NfsSpec::instantiate(const Site& site) const {
  if (is_source(site)) return std::make_unique<NfsClient>(*this, site);
  if (has_live_client_) return std::make_unique<NfsService>(*this, site);
  return std::make_unique<NfsServer>(*this, site);
}

}  // namespace qedsim::sim
