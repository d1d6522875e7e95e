// ecore's access to the PCI function and its internal registers.
#pragma once

#include "firmware/ecore/ecore_rdma_api.h"
#include "hal/hsi/mailbox.h"
#include "hal/platform/host.h"

namespace qedsim::ecore {

/// Lets the function decode its BARs, do DMA and send MSI-X messages.
void enable_function(platform::PciFunction& function);

// These go through a PTT window. They aim the window anew each time, so threads can share it.
u32 read_internal(platform::PciFunction& function, u32 address);
void write_internal(platform::PciFunction& function, u32 address, u32 value);
void write_internal(platform::PciFunction& function, const hsi::RegisterArray& pairs, u32 index,
                    u64 value);

/// Sends a command to the management firmware, and blocks until it has been answered. Returns false
/// unless the answer is `expected`.
bool command_management(platform::PciFunction& function, hsi::mailbox::Command command,
                        hsi::mailbox::Answer expected);

/// Gives the device the address of a status block, and unmasks its MSI-X vector.
void attach_status_block(platform::PciFunction& function, u32 number, u64 address);

}  // namespace qedsim::ecore
