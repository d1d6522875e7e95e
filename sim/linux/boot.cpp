#include "sim/linux/boot.h"

#include "hal/base/random.h"
#include "sim/linux/guest/contract.h"

namespace qedsim::uml {
namespace {

namespace fs = std::filesystem;

constexpr const char* kInitrdName = "initrd";
/// kernel.config has the same number.
constexpr u32 kPciOverVirtioId = 1234;
/// The guest's date at time 0, in nanoseconds: the start of 2025.
constexpr u64 kBootDate = 1'735'689'600'000'000'000;

/// The entry of /tmp in which `folder` lies, if it does.
std::optional<fs::path> top_below_tmp(const fs::path& folder) {
  const fs::path first = *(folder.lexically_relative("/tmp") / "").begin();
  if (first == "." || first == "..") return std::nullopt;
  return "/tmp" / first;
}

Settings settings_of(const sim::Host& host, const GuestOptions& options) {
  const verbs::PortAddress& address = host.spec().address;
  // The guest does the same work, with a name of the same length, wherever the scenario lies.
  const fs::path below_tmp = top_below_tmp(options.command.folder).value_or("/tmp/.cwd");
  Settings settings{{"host", host.label()},
                    {"outputs", options.out_folder.filename()},
                    {"below_tmp", fmt::format("{:/<270}", below_tmp.string())},
                    {"mtu", std::to_string(host.ethernet_mtu())}};
  if (address.vlan != 0) settings.emplace_back("vlan", std::to_string(address.vlan));
  if (address.mode != wire::RoceMode::kV2Ipv4) settings.emplace_back("ipv6", "yes");
  if (address.mode == wire::RoceMode::kV1) settings.emplace_back("roce_v1", "yes");
  for (const std::string& ip : options.addresses) settings.emplace_back("address", ip);
  for (const std::string& word : options.command.words) settings.emplace_back("word", word);
  for (const auto& [name, value] : options.command.variables) {
    settings.emplace_back("variable", name + "=" + value);
  }
  return settings;
}

/// No real path may appear here: the command line is logged, and seeds the random pool.
std::vector<std::string> command_line_of(const sim::Host& host, const GuestOptions& options) {
  std::vector<std::string> words{
      fmt::format("mem={}K", options.memory_bytes / 1_KiB), fmt::format("initrd={}", kInitrdName),
      fmt::format("firmware_class.path={}", kGuestFirmwareFolder),
      fmt::format("time-travel=ext:{}", BootFolder::kCalendarSocket),
      fmt::format("time-travel-start={}", kBootDate),
      fmt::format("qedsim.seed={:016x}", Random(options.seed, host.label() + ".linux").next()),
      "uml_dir=.", "umid=guest", "brd.rd_nr=2", "brd.rd_size=65536",
      // Only this console works from the first line on, and it must be kept from retiring.
      "stderr=1", "console=stderr", "initcall_blacklist=unregister_stderr", "ignore_loglevel",
      "printk.time=0", "printk.devkmsg=on",
      // Init reads its signal to start the command from /dev/tty1.
      "con=null", "con1=fd:0,null"};
  for (u32 nic = 0; nic < host.spec().nics(); ++nic) {
    words.push_back(
        fmt::format("virtio_uml.device={}:{}", BootFolder::socket_of(nic), kPciOverVirtioId));
  }
  words.insert(words.end(), options.kernel_arguments.begin(), options.kernel_arguments.end());
  return words;
}

}  // namespace

BootFolder::BootFolder(const sim::Host& host, const GuestOptions& options) {
  const fs::path& working = options.command.folder;
  replace_file(path() / kInitrdName, initrd_of(settings_of(host, options)));
  kernel_options_ = {
      .kernel = options.kernel,
      .arguments = command_line_of(host, options),
      .folder = path(),
      .host_folders = {fs::absolute(options.out_folder).parent_path(), working,
                       top_below_tmp(working).value_or(working), path().parent_path()},
      .allows_debugger = options.awaits_debugger};
}

}  // namespace qedsim::uml
