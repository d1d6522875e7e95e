#include "hal/wire/roce/telemetry.h"

#include "hal/base/crc.h"
#include "hal/base/random.h"
#include "hal/wire/roce/icrc.h"

namespace qedsim::wire {

Hop::Hop(Time time, u64 sent_bytes, u32 queue_bytes, BitRate rate)
    : record_{.time_ns =
                  static_cast<u32>(time / 1ns) & static_cast<u32>(low_bits(HopRecord::kTimeBits)),
              .sent_bytes =
                  static_cast<u32>(sent_bytes) & static_cast<u32>(low_bits(HopRecord::kSentBits)),
              .queue = std::min<u32>(queue_bytes / HopRecord::kQueueUnit,
                                     low_bits(HopRecord::kQueueBits)),
              .rate_mbps = static_cast<u32>(rate.bits_per_second / 1'000'000)} {}

Time Hop::time_since(const Hop& earlier) const {
  constexpr unsigned kUnusedBits = 32 - HopRecord::kTimeBits;
  const u32 difference = record_.time_ns - earlier.record_.time_ns;
  return Time{1ns} * (static_cast<i32>(difference << kUnusedBits) >> kUnusedBits);
}

u32 Hop::bytes_since(const Hop& earlier) const {
  return (record_.sent_bytes - earlier.record_.sent_bytes) &
         static_cast<u32>(low_bits(HopRecord::kSentBits));
}

std::vector<Hop> hops_in(const Telemetry& telemetry, ByteView slots) {
  std::vector<Hop> hops;
  hops.reserve(telemetry.hops);
  for (HopRecord record{}; hops.size() < telemetry.hops && take(slots, record);) {
    hops.emplace_back(record);
  }
  return hops;
}

Stamping stamp_telemetry(Frame& frame, const Hop& hop, u32 port_id) {
  const auto link = parse_link_layer(frame.bytes());
  const auto network = link ? parse_network_layer(*link) : std::nullopt;
  const auto packet = network && is_roce(*link, *network) ? parse_roce(*network) : std::nullopt;
  if (!packet || !packet->headers.bth.has(own_header::kTelemetry) ||
      !is_reliable_connection(packet->headers.bth.service)) {
    return Stamping::kNotWanted;
  }
  Telemetry telemetry = packet->headers.telemetry;
  if (telemetry.hops >= telemetry.slots) return Stamping::kNoSlot;

  // Captures may hold the same bytes, so they are never changed in place.
  Frame copy = Frame::copy_of(frame.bytes());
  const u8* const begin = frame.bytes().data();
  const auto first = static_cast<std::size_t>(packet->slots.data() - begin) - kSizeOf<Telemetry>;
  const auto icrc = static_cast<std::size_t>(network->payload.last(kIcrcBytes).data() - begin);
  const ByteSpan rest = copy.bytes().subspan(first, icrc - first);
  const u32 crc_before = crc32_of(rest);

  const std::size_t slot = telemetry.hops++;
  telemetry.path = static_cast<u32>(Random::mix(u64{telemetry.path} << 32 | port_id)) & 0xffffff;
  encode_into(encode_into(rest, telemetry).subspan(slot * kSizeOf<HopRecord>), hop.record());

  // A CRC is linear, so the bytes before the change play no part in the difference.
  const ByteSpan field = copy.bytes().subspan(icrc, kIcrcBytes);
  encode_into(field, IcrcField{decode_whole<IcrcField>(field).value ^ crc_before ^ crc32_of(rest)});
  frame = std::move(copy);
  return Stamping::kStamped;
}

}  // namespace qedsim::wire
