#include "sim/programs/world.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "hal/base/file.h"
#include "sim/programs/preload_image.h"

namespace qedsim::programs {
namespace {

/// Linux never assigns a pid this high, so a simulated pid never names a real process.
constexpr i32 kFirstPid = 1 << 22;
constexpr u32 kQedrAbiVersion = 8;
constexpr u32 kVerbsAbiVersion = 6;
constexpr u32 kCmAbiVersion = 4;

void put_line(const std::filesystem::path& path, std::string_view text) {
  make_folder(path.parent_path());
  OutputFile file(path);
  file.write(fmt::format("{}\n", text));
  file.close();
}

/// Formats bytes as sysfs shows a GID: `fe80:0000:...`.
std::string in_hex_groups(ByteView bytes) {
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); i += 2) {
    text += fmt::format("{}{:02x}{:02x}", i == 0 ? "" : ":", bytes[i], bytes[i + 1]);
  }
  return text;
}

template <std::size_t N>
std::array<char, N> as_field(std::string_view text) {
  std::array<char, N> field{};
  text.copy(field.data(), N - 1);
  return field;
}

}  // namespace

std::shared_ptr<World> World::shared(platform::Cpu& cpu) {
  static std::weak_ptr<World> in_use;
  std::shared_ptr<World> world = in_use.lock();
  if (!world) in_use = world = std::make_shared<World>(cpu);
  return world;
}

World::World(platform::Cpu& cpu) : threads(cpu), preload_(memfd_create("qedsim", MFD_CLOEXEC)) {
  const ByteView image = preload_image();
  if (::write(*preload_, image.data(), image.size()) != std::ssize(image)) {
    throw_file_error("write", "the library for programs");
  }
  put_line(folder_.path() / "cpuinfo",
           fmt::format("processor\t: 0\nmodel name\t: qedsim\ncpu MHz\t\t: {}.000\n", 1us / kTick));
}

/// The path is padded to a fixed length, because the size of a program's environment affects the
/// addresses on its stack.
std::string World::preload_path() const {
  return fmt::format("/proc{:/>8}/fd{:/>8}", getpid(), *preload_);
}

std::filesystem::path World::sysfs_of(sim::Host& host) const {
  std::filesystem::path root = folder_.path() / "hosts" / host.label();
  if (std::filesystem::exists(root)) return root;
  const verbs::PortAddress& address = host.device().address();
  const ecore_rdma_device& device = *ecore_rdma_query_device(host.device().hwfn());
  struct stat stand_in {};
  stat("/dev/null", &stand_in);

  const std::filesystem::path verbs = root / "class/infiniband_verbs";
  put_line(verbs / "abi_version", std::to_string(kVerbsAbiVersion));
  put_line(verbs / "uverbs0/ibdev", "qedr0");
  put_line(verbs / "uverbs0/abi_version", std::to_string(kQedrAbiVersion));
  put_line(verbs / "uverbs0/dev",
           fmt::format("{}:{}", major(stand_in.st_rdev), minor(stand_in.st_rdev)));
  put_line(root / "class/misc/rdma_cm/abi_version", std::to_string(kCmAbiVersion));

  const std::filesystem::path nic = root / "class/infiniband/qedr0";
  put_line(nic / "node_type", address.is_iwarp ? "4: RNIC" : "1: CA");
  put_line(nic / "node_guid", in_hex_groups(std::bit_cast<Bytes<8>>(device.node_guid)));
  put_line(nic / "device/modalias",
           fmt::format("pci:v{0:08X}d{1:08X}sv{0:08X}sd00000000bc02sc00i00", device.vendor_id,
                       device.vendor_part_id));
  const std::filesystem::path port = nic / "ports/1";
  const bool is_roce_v2 = !address.is_iwarp && address.mode != wire::RoceMode::kV1;
  put_line(port / "pkeys/0", "0xffff");
  for (u32 index = 0; index < kGidTableEntries; ++index) {
    put_line(port / "gids" / std::to_string(index), in_hex_groups(address.gid));
    put_line(port / "gid_attrs/types" / std::to_string(index),
             is_roce_v2 ? "RoCE v2" : "IB/RoCE v1");
  }
  return root;
}

Settings World::settings_for(const sim::Host& host) {
  const verbs::CpuCosts& costs = host.params().cpu;
  return {.post_cost = *costs.post,
          .batched_post_cost = *costs.batched_post,
          .poll_cost = *costs.poll,
          .ip = host.spec().address.gid,
          .network = as_field<sizeof Settings::network>(folder_.path().filename().string()),
          .host_name = as_field<sizeof Settings::host_name>(host.label()),
          .cpuinfo_path =
              as_field<sizeof Settings::cpuinfo_path>((folder_.path() / "cpuinfo").string()),
          .pid = kFirstPid + ++processes_started_};
}

}  // namespace qedsim::programs
