#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hal/base/types.h"

struct pcap;

namespace qedsim::sim {

/// Reads a pcap or pcapng file as Ethernet frames with at most one VLAN tag. Linux cooked and raw
/// IP captures are given an Ethernet header, and of stacked tags the innermost stays.
class CaptureReader {
 public:
  struct Record {
    i64 nanoseconds;
    ByteView frame;  ///< Valid until the next one is read.
    /// How many of the last bytes the capture's snapshot length cut off. They read as zeros.
    u32 missing;
  };

  /// Throws an InputError if the file is no capture of those kinds.
  explicit CaptureReader(const std::filesystem::path& path);

  /// Nothing at the end of the file, or where it is damaged or cut short.
  std::optional<Record> next();
  /// Empty unless the file ended badly.
  [[nodiscard]] const std::string& damage() const { return damage_; }

 private:
  void rebuild_as_ethernet(ByteView bytes);

  std::unique_ptr<pcap, void (*)(pcap*)> capture_;
  std::vector<u8> frame_;
  std::string damage_;
};

}  // namespace qedsim::sim
