#include "hal/wire/roce/roce.h"
#include "sim/faults/rule.h"

namespace qedsim::sim {
namespace {

/// Flips one bit that the ICRC, or the checksum of another transport, protects.
class Corrupt final : public FaultRule {
 public:
  void strike(Victim& victim) const override {
    victim.frame = Buffer::copy_of(victim.frame.bytes());
    const ByteView target = protected_part(victim.frame.bytes());
    // Only the FCS protects such a frame, so the MAC at the far end would discard it.
    if (target.empty()) victim.copies = 0;
    if (victim.copies == 0) return;
    const u64 bit = victim.random.below(8 * target.size());
    const auto start = static_cast<std::size_t>(target.data() - victim.frame.bytes().data());
    victim.frame.bytes()[start + bit / 8] ^= static_cast<u8>(1U << bit % 8);
  }

 private:
  /// The headers up to the BTH are spared: some of their bits are not covered, and a switch that
  /// had no FCS to check would send the frame astray.
  static ByteView protected_part(ByteView frame) {
    const auto link = wire::parse_link_layer(frame);
    const auto network = link ? wire::parse_network_layer(*link) : std::nullopt;
    if (!network) return {};
    std::size_t spared = network->protocol == wire::kProtocolUdp ? kSizeOf<wire::UdpHeader> : 0;
    if (wire::is_roce(*link, *network)) spared += kSizeOf<wire::Bth>;
    return network->payload.subspan(std::min(spared, network->payload.size()));
  }
};

const auto kCorruptAction = FaultAction::of<Corrupt>("corrupt");

}  // namespace
}  // namespace qedsim::sim
