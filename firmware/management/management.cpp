#include "firmware/management/management.h"

#include <bit>

#include "hal/hsi/mailbox.h"

namespace qedsim::management {
namespace {

namespace grc = hsi::grc;
namespace mailbox = hsi::mailbox;
using platform::RegisterFile;

/// The firmware's mailbox has a count of one byte for each kind of message, in big-endian words,
/// and then the driver's copies of the counts that it has seen. A link change is the first kind.
constexpr u32 kMessageKinds = 27;
constexpr u32 kLinkChanges = mailbox::kFirmwareMailbox.address + 4;
constexpr u32 kLinkChangesSeen = kLinkChanges + round_up(kMessageKinds, 4);
constexpr u32 kOneLinkChange = 1U << 24;

struct StandardRate {
  BitRate rate;
  u32 link_code;
  u32 capability;
};

constexpr auto kStandardRates = std::to_array<StandardRate>({{1_gbps, 2, 0x01},
                                                             {10_gbps, 3, 0x02},
                                                             {20_gbps, 4, 0x04},
                                                             {25_gbps, 8, 0x08},
                                                             {40_gbps, 5, 0x10},
                                                             {50_gbps, 6, 0x20},
                                                             {100_gbps, 7, 0x40}});

/// The vendor's interface names only standard rates. Another is reported as the next lower one.
StandardRate standard_rate_for(BitRate rate) {
  StandardRate found = kStandardRates.front();
  for (const StandardRate& standard : kStandardRates) {
    if (standard.rate.bits_per_second <= rate.bits_per_second) found = standard;
  }
  return found;
}

void describe_chip(RegisterFile& registers, u16 status_blocks) {
  constexpr u32 kValid = 1;
  constexpr u32 kOfPhysicalFunction = 1U << 17;
  registers.store(grc::kChipRevision, 1);
  registers.store(grc::kHiddenFunctions, 0xffff);  // So this function has all the resources.
  registers.store(grc::kDoorbellBarSize, std::countr_zero(hsi::kDoorbellBarBytes) - 15);
  registers.store(grc::kQueueManagerReady, 1);
  for (u32 block = 0; block < status_blocks; ++block)
    registers.store(grc::kIguMapping.at(block), kValid | block << 1 | kOfPhysicalFunction);
}

void list_sections(RegisterFile& registers) {
  constexpr std::array kSections{mailbox::kDriverMailbox, mailbox::kFirmwareMailbox,
                                 mailbox::kGlobal,        mailbox::kPath,
                                 mailbox::kPort,          mailbox::kFunction};
  registers.store(grc::kSharedMemoryAddress, mailbox::kSectionTable - mailbox::kProcessor);
  u32 entry = mailbox::kSectionTable;
  registers.store(entry, kSections.size());
  for (const auto& [address, bytes] : kSections)
    registers.store(entry += 4, bytes / 4 << 16 | (address - mailbox::kScratch) / 4);
  registers.store(mailbox::kFirmwareMailbox.address, kMessageKinds);
}

void describe_function(RegisterFile& registers, const wire::MacAddress& mac) {
  constexpr u32 kGlobal = mailbox::kGlobal.address;
  registers.store(kGlobal + 0x04, 1);            // The number of ports.
  registers.store(kGlobal + 0x18, 0x0800'0000);  // The firmware's version, 8.0.0.0.

  constexpr u32 kPort = mailbox::kPort.address;
  registers.store(kPort + 0x210, 3);       // The medium is a direct-attach cable.
  registers.store(kPort + 0x598, 0x1401);  // The transceiver is present.

  constexpr u32 kFunction = mailbox::kFunction.address;
  registers.store(kFunction + 0x08, 1500);       // The MTU with which a driver starts.
  registers.store(kFunction + 0x28, 0x64'0100);  // Ethernet, with 1% to 100% of the bandwidth.
  registers.store(kFunction + 0x30, u32{mac[0]} << 8 | mac[1]);
  registers.store(kFunction + 0x34,
                  u32{mac[2]} << 24 | u32{mac[3]} << 16 | u32{mac[4]} << 8 | mac[5]);
  registers.store(kFunction + 0x48, 0xffff);  // There is no outer VLAN.
}

/// The driver finds the copy of the NVM's configuration through a pointer and an offset.
void copy_nvm_configuration(RegisterFile& registers, const StandardRate& rate) {
  constexpr u32 kPointer = mailbox::kScratch + 0x80;
  constexpr u32 kCopy = mailbox::kScratch + 0x3000;
  registers.store(grc::kNvmAddress, kPointer);
  registers.store(kPointer + 4, kCopy - mailbox::kScratch);
  registers.store(kCopy, 0x10);      // The port has a single function.
  registers.store(kCopy + 0x2c, 2);  // The board has a single port.
  registers.store(kCopy + 0x88, 9);  // It can do Ethernet and RDMA.
  registers.store(kCopy + 0x244, rate.capability);
}

mailbox::Answer answer_to(mailbox::Command command) {
  using enum mailbox::Command;
  using mailbox::Answer;
  switch (command) {
    // The function is the only one, so its driver always initializes the whole engine.
    case kLoad: return Answer::kLoadEngine;
    case kLoadDone: return Answer::kLoadDone;
    case kUnload: return Answer::kUnloadEngine;
    case kUnloadDone: return Answer::kUnloadDone;
    case kGetRdmaProtocol:
    case kResetFunction:
    case kCancelLoad:
    case kStartLink:
    case kStopLink: return Answer::kOk;
  }
  return Answer::kUnsupported;
}

}  // namespace

void Management::boot(RegisterFile& registers, bool is_iwarp, BitRate rate) {
  is_iwarp_ = is_iwarp;
  const StandardRate standard = standard_rate_for(rate);
  link_when_up_ = rate.bits_per_second != 0 ? mailbox::kLinkUp | standard.link_code << 1 : 0;
  describe_chip(registers, std::min(nvm.status_blocks, hsi::kStatusBlocks));
  list_sections(registers);
  describe_function(registers, nvm.mac);
  copy_nvm_configuration(registers, standard);
  registers.store(mailbox::kPortMbps, static_cast<u32>(rate.bits_per_second / 1'000'000));
  registers.store(mailbox::kLinkStatus, link_when_up_);
}

void Management::set_carrier(RegisterFile& registers, bool up) {
  const u32 status = up ? link_when_up_ : 0;
  if (status == registers.load(mailbox::kLinkStatus)) return;
  registers.store(mailbox::kLinkStatus, status);
  registers.store(kLinkChanges, registers.load(kLinkChanges) + kOneLinkChange);
}

void Management::serve_mailbox(RegisterFile& registers) {
  const u32 header = registers.load(mailbox::kCommand);
  const mailbox::Command command = mailbox::command_in(header);
  const u32 protocol = is_iwarp_ ? 2 : 1;
  registers.store(mailbox::kAnswerParameter,
                  command == mailbox::Command::kGetRdmaProtocol ? protocol : 0);
  for (u32 offset = 0; offset < mailbox::kData.bytes; offset += 4)
    registers.store(mailbox::kData.address + offset, 0);
  if (mailbox::resets_function(command)) {
    // The next driver starts with counts of zero.
    registers.store(kLinkChanges, 0);
    registers.store(kLinkChangesSeen, 0);
  }
  registers.store(mailbox::kAnswer, mailbox::header(answer_to(command), static_cast<u16>(header)));
}

bool Management::wants_attention(const RegisterFile& registers) const {
  return registers.load(kLinkChanges) != registers.load(kLinkChangesSeen);
}

}  // namespace qedsim::management
