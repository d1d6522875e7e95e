#include "firmware/ecore/registers.h"

namespace qedsim::ecore {
namespace {

/// Returns the offset in BAR 0 at which `address` can then be reached.
u32 aim_window(platform::PciFunction& function, u32 address) {
  function.set(hsi::reg::kWindowBase, 0, address / 4);
  return hsi::reg::kWindow.at(0);
}

}  // namespace

void enable_function(platform::PciFunction& function) {
  function.set(hsi::pci::kCommand, 0, hsi::pci::kMemorySpace | hsi::pci::kBusMaster);
  function.set(hsi::pci::kMsixControl, 0, hsi::pci::kMsixEnable);
}

u32 read_internal(platform::PciFunction& function, u32 address) {
  return function.read(aim_window(function, address));
}

void write_internal(platform::PciFunction& function, u32 address, u32 value) {
  function.write(aim_window(function, address), ByteView(encode(hsi::Word{value})).first(4));
}

void write_internal(platform::PciFunction& function, const hsi::RegisterArray& pairs, u32 index,
                    u64 value) {
  function.write(aim_window(function, pairs.at(index)), encode(hsi::Word{value}));
}

/// The device holds a read back until the command before it is done, so one read is enough, and
/// every command can have the same sequence number.
bool command_management(platform::PciFunction& function, hsi::mailbox::Command command,
                        hsi::mailbox::Answer expected) {
  constexpr u16 kSequence = 1;
  write_internal(function, hsi::mailbox::kCommand, hsi::mailbox::header(command, kSequence));
  return read_internal(function, hsi::mailbox::kAnswer) ==
         hsi::mailbox::header(expected, kSequence);
}

void attach_status_block(platform::PciFunction& function, u32 number, u64 address) {
  write_internal(function, hsi::grc::kStatusBlockAddress, number, address);
  function.set(hsi::pci::kVectorMasked, number, 0);
}

}  // namespace qedsim::ecore
