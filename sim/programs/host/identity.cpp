#include "sim/programs/host/identity.h"

#include <fmt/format.h>

#include <fstream>

#include "sim/programs/host/sysfs.h"
#include "sim/programs/preload_image.h"

namespace qedsim::programs {
namespace {

/// Ids differ between hosts as far as they can, since programs name shared files by them and seed
/// their PSNs with them. Linux's smallest limit is 32,768.
u32 first_pid_of(const sim::Adapter& adapter, const Cluster& cluster) {
  const auto found =
      std::ranges::find(cluster.hosts, &adapter.host, &std::unique_ptr<sim::Host>::get);
  return 1000 + static_cast<u32>(static_cast<u64>(found - cluster.hosts.begin()) +
                                 adapter.index * cluster.hosts.size()) *
                    1001 % 30'000;
}

/// Programs take what follows a dot for the domain, and would then confuse a host's NICs.
std::string host_name_of(const sim::Host& host, u32 nic) {
  return nic == 0 ? host.label() : fmt::format("{}-nic{}", host.label(), nic);
}

std::string hosts_file(const Cluster& cluster) {
  std::string text = "127.0.0.1 localhost\n::1 localhost ip6-localhost";
  for (const auto& host : cluster.hosts) {
    for (u32 nic = 0; nic < host->spec().nics(); ++nic) {
      text += fmt::format("\n{} {}", wire::to_string(host->spec().address_of(nic).ip()),
                          host_name_of(*host, nic));
      if (host->spec().nics() > 1) text += fmt::format(" {}.nic{}", host->label(), nic);
    }
  }
  return text;
}

/// Returns the lines of the real machine's file, with `replacements` for those that begin with the
/// same word.
std::string with_lines_replaced(const char* path,
                                const std::map<std::string, std::string>& replacements) {
  std::string text;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    for (const auto& [start, rest] : replacements) {
      if (line.starts_with(start)) line = start + rest;
    }
    text += line + '\n';
  }
  return text;
}

/// Benchmarks read the rate of the time stamp counter here.
std::string cpuinfo() {
  return with_lines_replaced("/proc/cpuinfo",
                             {{"model name", fmt::format("\t: qedsim @ {}.00GHz", 1ns / kTick)},
                              {"cpu MHz", fmt::format("\t\t: {}.000", 1us / kTick)},
                              {"bogomips", fmt::format("\t: {}.00", 2us / kTick)}});
}

/// UCX fails on a real qedr too, until the cluster's administrator has written these. It asks for
/// five SGEs where there are four. Its upper layer connects RC QPs only by way of a UD QP, so MPICH
/// is left with TCP. Any other user of that layer must choose TCP knowingly.
void write_site_settings(const std::filesystem::path& root) {
  put_line(root / "etc/ucx/ucx.conf", "UCX_IB_TX_MIN_SGE=4");
  put_line(root / "etc/ucx/mpich/ucx.conf", "UCX_TLS=^ib\nUCX_WARN_UNUSED_ENV_VARS=n");
  put_line(root / std::filesystem::path(kMpichOptions).relative_path(),
           "-genv UCX_CONFIG_DIR /etc/ucx/mpich");
}

}  // namespace

u32 prefix_length(const wire::Gid& ip, const Cluster& cluster) {
  const u32 first_bit = wire::is_ipv4(ip) ? 96 : 0;
  u32 length = wire::is_ipv4(ip) ? 24 : 64;
  for (const auto& host : cluster.hosts) {
    for (u32 nic = 0; nic < host->spec().nics(); ++nic) {
      const wire::Gid other = host->spec().address_of(nic).ip();
      const auto [own_byte, other_byte] = std::ranges::mismatch(ip, other);
      if (own_byte == ip.end() || wire::is_ipv4(other) != wire::is_ipv4(ip)) continue;
      const auto common = static_cast<u32>(
          8 * (own_byte - ip.begin()) + std::countl_zero(static_cast<u8>(*own_byte ^ *other_byte)));
      length = std::min(length, common - first_bit);
    }
  }
  return std::max(length, 1U);
}

Namespaces::Identity identity_of(const sim::Adapter& adapter, const Cluster& cluster) {
  const verbs::PortAddress& address = adapter.address;
  return {.host_name = host_name_of(adapter.host, adapter.index),
          .address = fmt::format("{}/{}", wire::to_string(address.ip()),
                                 prefix_length(address.ip(), cluster)),
          .mac = wire::to_string(address.mac),
          .mtu = adapter.host.ethernet_mtu(),
          .first_pid = first_pid_of(adapter, cluster)};
}

void write_system_files(const std::filesystem::path& root, sim::Adapter& adapter,
                        const Cluster& cluster, Random& random) {
  put_line(root / "etc/hostname", host_name_of(adapter.host, adapter.index));
  put_line(root / "etc/hosts", hosts_file(cluster));
  // No query leaves the simulation.
  put_line(root / "etc/nsswitch.conf",
           with_lines_replaced("/etc/nsswitch.conf", {{"hosts:", " files"}}));
  // A host of the scenario that has an IPv4 address has no other, so that one is tried first.
  put_line(root / "etc/gai.conf", "precedence ::ffff:0:0/96 100");
  write_site_settings(root);
  put_line(root / "etc/machine-id", fmt::format("{0:016x}{0:016x}", random.next()));
  const u64 boot = random.next();
  put_line(root / "proc/sys/kernel/random/boot_id",
           fmt::format("{:08x}-{:04x}-4000-8000-{:012x}", boot >> 32, boot >> 16 & 0xffff,
                       random.next() >> 16));
  put_line(root / "proc/cpuinfo", cpuinfo());
  write_sysfs(root / "sys", adapter);

  const std::filesystem::path library = std::filesystem::path(kOwnFolder) / "preload.so";
  const ByteView image = preload_image();
  put_line(root / library.relative_path(),
           {reinterpret_cast<const char*>(image.data()), image.size()});
  put_line(root / "etc/ld.so.preload", library.string());
}

}  // namespace qedsim::programs
