#include "hal/wire/roce/roce.h"
#include "sim/faults/rule.h"

namespace qedsim::sim {
namespace {

/// Flips one bit that is covered by the ICRC, or by the checksum of another transport.
class Corrupt final : public FaultRule {
 public:
  void apply(FaultTarget& target) const override {
    target.frame = Buffer::copy_of(target.frame.bytes());
    const ByteView corruptible = protected_part(target.frame.bytes());
    // Only the FCS protects such a frame, so the MAC at the far end would discard it.
    if (corruptible.empty()) target.copies = 0;
    if (target.copies == 0) return;
    const u64 bit = target.random.below(8 * corruptible.size());
    const auto start = static_cast<std::size_t>(corruptible.data() - target.frame.bytes().data());
    target.frame.bytes()[start + bit / 8] ^= static_cast<u8>(1U << bit % 8);
  }

 private:
  /// The bytes that may be corrupted. The headers up to and including the BTH are excluded: the
  /// ICRC does not cover all of their bits, and a switch, with no FCS to check, would misroute the
  /// frame.
  static ByteView protected_part(ByteView frame) {
    const auto link = wire::parse_link_layer(frame);
    const auto network = link ? wire::parse_network_layer(*link) : std::nullopt;
    if (!network) return {};
    std::size_t header_bytes =
        network->protocol == wire::kProtocolUdp ? kSizeOf<wire::UdpHeader> : 0;
    if (wire::is_roce(*link, *network)) header_bytes += kSizeOf<wire::Bth>;
    return network->payload.subspan(std::min(header_bytes, network->payload.size()));
  }
};

const auto kCorruptAction = FaultAction::of<Corrupt>("corrupt");

}  // namespace
}  // namespace qedsim::sim
