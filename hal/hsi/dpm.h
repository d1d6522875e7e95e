// Direct packet mode (DPM). Instead of ringing the SQ doorbell, the driver writes the work request
// as a burst of 8-byte stores from offset 0 of a DPI. The driver still writes the WQE to the ring.
#pragma once

#include <vector>

#include "hal/hsi/doorbell.h"
#include "hal/hsi/wqe.h"

namespace qedsim::hsi {

enum class DpmType : u8 { kLegacy, kEnhanced };

struct DpmHeader {
  ProducerDoorbell producer;
  u8 words;  ///< The burst's length in 8-byte words, including this header.
  DpmType type;
  u8 opcode;
  u16 body_bytes;
  bool ack_request;
  bool solicited;
  bool signalled;
  bool iwarp;

  using H = DpmHeader;
  static constexpr auto kLayout = host_layout(
      nested("producer", &H::producer), field<6>("words", &H::words), field<2>("type", &H::type),
      field<8>("opcode", &H::opcode), field<11>("body_bytes", &H::body_bytes), reserved<1>(),
      field<1>("ack_request", &H::ack_request), field<1>("solicited", &H::solicited),
      field<1>("signalled", &H::signalled), field<1>("iwarp", &H::iwarp));
};

/// Builds a legacy burst, which carries the WQE with each group of 8 bytes reversed.
std::vector<u8> legacy_dpm_burst(ProducerDoorbell producer, const WqeImage& wqe);

/// Builds an enhanced burst for an inline send or write. It carries the part of the packet that
/// follows the BTH, in wire order.
std::vector<u8> enhanced_dpm_burst(ProducerDoorbell producer, const SendRequest& request);

/// Converts a complete burst to the equivalent WQE, in the ring's format. Returns nothing if the
/// burst is malformed.
std::optional<WqeImage> wqe_of_burst(ByteView burst);

}  // namespace qedsim::hsi
