// Enhanced Connection Establishment (ECE): the options that two ends negotiate while they connect.
#pragma once

#include "hal/wire/roce/cm.h"
#include "hal/wire/roce/extensions.h"

namespace qedsim::cm {

/// The device's PCI vendor ID, which its provider also reports as the ECE vendor ID.
inline constexpr u32 kOwnVendorId = 0x1077;

/// The options are this model's own; no vendor publishes its bits.
struct EceOptions {
  bool dcqcn = false;
  /// The FLUSH and ATOMIC WRITE operations.
  bool flush = false;
  wire::Extensions extensions;

  static constexpr EceOptions of(u32 bits) {
    return {(bits & 1) != 0, (bits & 2) != 0, {(bits & 4) != 0, (bits & 8) != 0}};
  }
  [[nodiscard]] constexpr u32 bits() const {
    return (dcqcn ? 1U : 0U) | (flush ? 2U : 0U) | (extensions.selective_repeat ? 4U : 0U) |
           (extensions.feedback ? 8U : 0U);
  }
  bool operator==(const EceOptions&) const = default;
};

enum class EcePolicy : u8 { kNegotiate, kStrict, kRefuse };

/// Returns the answer to the peer's offer, given the options that this end supports in `own`. An
/// empty result means that the offer must be rejected with reason 35.
constexpr std::optional<wire::Ece> answer_ece(wire::Ece own, EcePolicy policy, wire::Ece offer) {
  if (own.vendor_id == 0 || offer.vendor_id == 0) return wire::Ece{};
  if (policy == EcePolicy::kRefuse) return std::nullopt;
  // An offer from another vendor gets the answer of a host without ECE, because our own vendor ID
  // would make the peer fail the connection.
  const wire::Ece answer = offer.vendor_id == own.vendor_id
                               ? wire::Ece{own.vendor_id, own.options & offer.options}
                               : wire::Ece{};
  if (policy == EcePolicy::kStrict && answer != offer) return std::nullopt;
  return answer;
}

/// Returns the options in force after an offer and its answer, or nothing if the connection must
/// fail.
constexpr std::optional<EceOptions> conclude_ece(wire::Ece offer, wire::Ece answer) {
  if (offer.vendor_id == 0 || answer.vendor_id == 0) return EceOptions{};
  if (answer.vendor_id != offer.vendor_id) return std::nullopt;
  return EceOptions::of(offer.options & answer.options);
}

}  // namespace qedsim::cm
