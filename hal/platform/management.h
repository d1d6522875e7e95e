// The contract between the NIC's registers and its management firmware, which runs on a processor
// of its own. That firmware talks to the driver only through internal registers.
#pragma once

#include <unordered_map>

#include "hal/base/units.h"
#include "hal/hsi/registers.h"
#include "hal/wire/net/address.h"

namespace qedsim::platform {

/// The words of the internal address space. Each starts as zero, and only the others take memory.
class RegisterFile {
 public:
  [[nodiscard]] u32 load(u32 address) const {
    const auto word = words_.find(address);
    return word != words_.end() ? word->second : 0;
  }
  [[nodiscard]] u64 load_pair(u32 address) const {
    return u64{load(address + 4)} << 32 | load(address);
  }
  void store(u32 address, u32 value) {
    if (value != 0) {
      words_[address] = value;
    } else {
      words_.erase(address);
    }
  }

 private:
  std::unordered_map<u32, u32> words_;
};

class ManagementFirmware {
 public:
  /// The settings in the board's flash memory. They are read at the host's first access.
  struct Nvm {
    wire::MacAddress mac{};
    u16 status_blocks = hsi::kStatusBlocks;  ///< How many the function tells its driver of.
  };

  virtual ~ManagementFirmware() = default;

  /// `rate` is that of the cable, or zero if there is none.
  virtual void boot(RegisterFile& registers, bool is_iwarp, BitRate rate) = 0;
  virtual void set_carrier(RegisterFile& registers, bool up) = 0;
  /// Answers the command that the driver has just put in the mailbox.
  virtual void serve_mailbox(RegisterFile& registers) = 0;
  /// Whether the firmware has a message that the driver has not acknowledged.
  [[nodiscard]] virtual bool wants_attention(const RegisterFile& registers) const = 0;

  Nvm nvm;
};

}  // namespace qedsim::platform
