#include "hal/wire/net/pfc.h"

namespace qedsim::wire {
namespace {

constexpr MacAddress kMacControlGroup{0x01, 0x80, 0xc2, 0x00, 0x00, 0x01};
constexpr u16 kPfcOpcode = 0x0101;

struct PfcHeader {
  u16 opcode;
  u8 priorities;

  static constexpr auto kLayout =
      wire_layout(field<16>("opcode", &PfcHeader::opcode), reserved<8>(),
                  field<8>("priorities", &PfcHeader::priorities));
};

struct PauseTime {
  u16 quanta;

  static constexpr auto kLayout = wire_layout(field<16>("quanta", &PauseTime::quanta));
};

}  // namespace

Frame build_pfc(const MacAddress& source, const PauseTimes& times) {
  PfcHeader header{.opcode = kPfcOpcode};
  for (unsigned priority = 0; priority < kPriorities; ++priority) {
    if (times[priority]) header.priorities |= static_cast<u8>(1U << priority);
  }
  Bytes<kMinFrameBytes> bytes{};
  ByteSpan out =
      encode_into(bytes, EthernetHeader{kMacControlGroup, source, EtherType::kMacControl});
  out = encode_into(out, header);
  for (const std::optional<u16>& quanta : times)
    out = encode_into(out, PauseTime{quanta.value_or(0)});
  return Frame::copy_of(bytes);
}

std::optional<PauseTimes> parse_pfc(ByteView frame) {
  EthernetHeader ethernet{};
  PfcHeader header{};
  if (!take(frame, ethernet) || ethernet.type != EtherType::kMacControl) return std::nullopt;
  if (!take(frame, header) || header.opcode != kPfcOpcode) return std::nullopt;
  PauseTimes times;
  for (unsigned priority = 0; priority < kPriorities; ++priority) {
    PauseTime time{};
    if (!take(frame, time)) return std::nullopt;
    if ((header.priorities >> priority & 1) != 0) times[priority] = time.quanta;
  }
  return times;
}

}  // namespace qedsim::wire
