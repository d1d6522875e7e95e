// The memory that the driver shares with the management firmware, and the commands of its mailbox.
// The vendor fixes the layout of each section. Where the sections lie is the firmware's choice,
// and a table at the start tells the driver.
#pragma once

#include "hal/base/types.h"

namespace qedsim::hsi::mailbox {

/// The internal addresses of the management processor, and of its scratch memory.
inline constexpr u32 kProcessor = 0xe0'0000;
inline constexpr u32 kScratch = 0xe2'0000;

struct Section {
  u32 address;
  u32 bytes;
};

inline constexpr u32 kSectionTable = kScratch + 0x100;
inline constexpr Section kDriverMailbox{kScratch + 0x200, 56};
inline constexpr Section kFirmwareMailbox{kScratch + 0x300, 60};
inline constexpr Section kGlobal{kScratch + 0x400, 104};
inline constexpr Section kPath{kScratch + 0x500, 40};
inline constexpr Section kPort{kScratch + 0x1000, 3488};
inline constexpr Section kFunction{kScratch + 0x2000, 136};

/// The driver writes a command and a sequence number here, after the command's data. The answer
/// has the same sequence number.
inline constexpr u32 kCommand = kDriverMailbox.address;
inline constexpr u32 kAnswer = kDriverMailbox.address + 8;
inline constexpr u32 kAnswerParameter = kDriverMailbox.address + 12;
inline constexpr Section kData{kDriverMailbox.address + 24, 32};

/// Bit 0 is the carrier, and bits 1 to 4 name one of the standard rates.
inline constexpr u32 kLinkStatus = kPort.address + 4;
inline constexpr u32 kLinkUp = 1;
/// An extension: the cable's exact rate in Mb/s, or 0 if none is plugged in.
inline constexpr u32 kPortMbps = kScratch + 0x2100;

enum class Command : u16 {
  kGetRdmaProtocol = 0x002b,
  kResetFunction = 0x0201,
  kLoad = 0x1000,
  kLoadDone = 0x1100,
  kCancelLoad = 0x1300,
  kUnload = 0x2000,
  kUnloadDone = 0x2100,
  kStartLink = 0x2200,
  kStopLink = 0x2300,
};

enum class Answer : u16 {
  kUnsupported = 0,
  kOk = 0x0016,
  kLoadEngine = 0x1010,
  kLoadDone = 0x1110,
  kUnloadEngine = 0x2011,
  kUnloadDone = 0x2110,
};

/// The word that holds a command or an answer.
template <class Code>
constexpr u32 header(Code code, u16 sequence) {
  return u32{static_cast<u16>(code)} << 16 | sequence;
}
constexpr Command command_in(u32 header) { return Command{static_cast<u16>(header >> 16)}; }

constexpr bool resets_function(Command command) {
  return command == Command::kResetFunction || command == Command::kCancelLoad ||
         command == Command::kUnloadDone;
}

}  // namespace qedsim::hsi::mailbox
