#include "sim/programs/host/sysfs.h"

#include <fmt/format.h>

#include <fstream>

#include "hal/base/file.h"
#include "sim/programs/init/orders.h"

namespace qedsim::programs {
namespace {

namespace fs = std::filesystem;

constexpr char kPciAddress[] = "0000:01:00.0";
/// Both device files are /dev/null, and the libraries compare its number with this.
constexpr char kDeviceNumber[] = "1:3";
constexpr u32 kQedrAbiVersion = 8;
constexpr u32 kVerbsAbiVersion = 6;
constexpr u32 kCmAbiVersion = 4;

using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

void put_all(const fs::path& folder, Attributes attributes) {
  for (const auto& [name, value] : attributes) put_line(folder / name, value);
}

void link(const fs::path& path, const fs::path& target) {
  make_folder(path.parent_path());
  if (symlink(target.lexically_relative(path.parent_path()).c_str(), path.c_str()) != 0) {
    throw_file_error("make", path);
  }
}

/// Makes the folder of a device below its `parent`, and lists it in its class.
fs::path add_device(const fs::path& sys, const fs::path& parent, const char* kind,
                    const char* name) {
  fs::path folder = parent / kind / name;
  link(sys / "class" / kind / name, folder);
  if (parent.filename() != "virtual") link(folder / "device", parent);
  return folder;
}

/// Formats bytes as sysfs shows a GID: `fe80:0000:...`.
std::string in_hex_groups(ByteView bytes) {
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); i += 2) {
    text += fmt::format("{}{:02x}{:02x}", i == 0 ? "" : ":", bytes[i], bytes[i + 1]);
  }
  return text;
}

fs::path add_pci_function(const fs::path& sys, const ecore_rdma_device& device) {
  fs::path function = sys / "devices/pci0000:01" / kPciAddress;
  const std::string vendor = fmt::format("{:#06x}", device.vendor_id);
  put_all(function, {{"vendor", vendor},
                     {"device", fmt::format("{:#06x}", device.vendor_part_id)},
                     {"subsystem_vendor", vendor},
                     {"subsystem_device", "0x0000"},
                     {"class", "0x020000"},
                     {"numa_node", "-1"},
                     {"modalias", fmt::format("pci:v{0:08X}d{1:08X}sv{0:08X}sd00000000bc02sc00i00",
                                              device.vendor_id, device.vendor_part_id)}});
  // libpci, which perftest uses, insists on these. The header begins with the two IDs.
  const auto ids =
      std::bit_cast<std::array<char, 4>>(device.vendor_id | device.vendor_part_id << 16);
  put_all(function, {{"irq", "0"},
                     {"resource", "0x0 0x0 0x0"},
                     {"config", std::string(ids.data(), ids.size()) + std::string(251, '\0')}});
  link(sys / "bus/pci/devices" / kPciAddress, function);
  return function;
}

void add_interfaces(const fs::path& sys, const fs::path& function, const sim::Adapter& adapter,
                    u64 mbps) {
  put_all(add_device(sys, sys / "devices/virtual", "net", "lo"), {{"address", "00:00:00:00:00:00"},
                                                                  {"ifindex", "1"},
                                                                  {"mtu", "65536"},
                                                                  {"operstate", "unknown"},
                                                                  {"type", "772"}});
  put_all(add_device(sys, function, "net", "eth0"),
          {{"address", wire::to_string(adapter.address.mac)},
           {"carrier", "1"},
           {"dev_port", "0"},
           {"duplex", "full"},
           {"ifindex", std::to_string(kEth0Index)},
           {"mtu", std::to_string(adapter.host.ethernet_mtu())},
           {"operstate", "up"},
           {"speed", std::to_string(mbps)},
           {"type", "1"}});
}

void add_rdma_device(const fs::path& sys, const fs::path& function, sim::Adapter& adapter,
                     u64 mbps) {
  const verbs::PortAddress& address = adapter.device->address();
  const ecore_rdma_device& device = *ecore_rdma_query_device(adapter.device->hwfn());
  put_line(sys / "class/infiniband_verbs/abi_version", std::to_string(kVerbsAbiVersion));
  put_all(add_device(sys, function, "infiniband_verbs", "uverbs0"),
          {{"ibdev", "qedr0"},
           {"abi_version", std::to_string(kQedrAbiVersion)},
           {"dev", kDeviceNumber}});
  put_all(add_device(sys, sys / "devices/virtual", "misc", "rdma_cm"),
          {{"abi_version", std::to_string(kCmAbiVersion)}, {"dev", kDeviceNumber}});

  const fs::path nic = add_device(sys, function, "infiniband", "qedr0");
  const std::string guid = in_hex_groups(std::bit_cast<Bytes<8>>(device.node_guid));
  put_all(nic, {{"node_type", address.is_iwarp ? "4: RNIC" : "1: CA"},
                {"node_guid", guid},
                {"sys_image_guid", guid}});
  const fs::path port = nic / "ports/1";
  put_all(port, {{"link_layer", "Ethernet"},
                 {"phys_state", "5: LinkUp"},
                 {"state", "4: ACTIVE"},
                 {"rate", fmt::format("{} Gb/sec", mbps / 1000)},
                 {"pkeys/0", "0xffff"}});
  const bool is_roce_v2 = !address.is_iwarp && address.mode != wire::RoceMode::kV1;
  for (u32 index = 0; index < (address.is_iwarp ? 1 : kGidTableEntries); ++index) {
    const std::string entry = std::to_string(index);
    put_line(port / "gids" / entry, in_hex_groups(address.gid));
    put_line(port / "gid_attrs/types" / entry, is_roce_v2 ? "RoCE v2" : "IB/RoCE v1");
    put_line(port / "gid_attrs/ndevs" / entry, "eth0");
  }
}

}  // namespace

void put_line(const fs::path& path, std::string_view text) {
  make_folder(path.parent_path());
  if (!(std::ofstream(path) << text << '\n' << std::flush)) throw_file_error("write", path);
}

void write_sysfs(const fs::path& sys, sim::Adapter& adapter) {
  const u64 mbps = static_cast<u64>(ecore_rdma_query_port(adapter.device->hwfn())->link_speed);
  const fs::path function = add_pci_function(sys, *ecore_rdma_query_device(adapter.device->hwfn()));
  add_interfaces(sys, function, adapter, mbps);
  add_rdma_device(sys, function, adapter, mbps);
}

}  // namespace qedsim::programs
