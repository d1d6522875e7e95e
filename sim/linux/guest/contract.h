// What qedsim and the guest's init agree on.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace qedsim::uml {

/// The guest's folder for the names in `kGuestTools`. Each is a link to /init.
inline constexpr std::string_view kGuestToolFolder = "/qedsim/bin";
inline constexpr std::array<std::string_view, 5> kGuestTools{"iser-login", "nfs-serve", "nic-up",
                                                             "smc-cat", "smc-pnet"};

/// The kernel looks here first for firmware. Its usual folder is the real machine's /lib.
inline constexpr std::string_view kGuestFirmwareFolder = "/qedsim/firmware";

/// A file of entries NAME=VALUE, each of which ends with a zero byte. A name may be repeated.
inline constexpr const char* kSettingsPath = "/qedsim/settings";

/// The kernel's process inherits descriptors of these folders, and init mounts them as
/// /proc/self/fd/N. The guest so never handles their real paths, whose lengths would move its
/// allocations, and with them the addresses on the wire.
enum class HostFolder : std::uint8_t {
  kOutputs = 3,
  kWorking,
  /// The folder in /tmp that contains the working folder, or else the working folder again.
  kBelowTmp,
  /// Where the kernel makes the file that holds its memory.
  kTemporary,
};

/// Init sends these as broadcasts of the time-travel protocol. The kind is in the upper 32 bits,
/// and a number in the lower.
enum class Report : std::uint8_t {
  /// The guest is set up, and init waits for a line on /dev/tty1 before it starts the command.
  kReady = 1,
  kSetUpFailed,  ///< The cause is on the console.
  kExited,       ///< With the command's exit code.
  kKilled,       ///< With the signal that ended the command.
};

}  // namespace qedsim::uml
