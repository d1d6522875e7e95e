#pragma once

#include "hal/platform/management.h"

namespace qedsim::management {

/// The management firmware. It describes the board to the driver, answers the mailbox, and reports
/// the link. It calls every command that a driver can do without "unsupported".
class Management final : public platform::ManagementFirmware {
 public:
  void boot(platform::RegisterFile& registers, bool is_iwarp, BitRate rate) override;
  void set_carrier(platform::RegisterFile& registers, bool up) override;
  void serve_mailbox(platform::RegisterFile& registers) override;
  [[nodiscard]] bool wants_attention(const platform::RegisterFile& registers) const override;

 private:
  bool is_iwarp_ = false;
  u32 link_when_up_ = 0;  ///< The link status word while there is a carrier.
};

}  // namespace qedsim::management
