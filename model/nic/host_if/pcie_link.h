#pragma once

#include "hal/base/param.h"

namespace qedsim::nic {

/// The PCIe link's parameters, and the arithmetic of its TLPs.
struct PcieLink : ParamGroup {
  using ParamGroup::ParamGroup;

  /// Framing and sequence number (4) and LCRC (4), around a header of 16 bytes with a 64-bit
  /// address, or of 12 for a completion. Link-layer packets are not counted.
  static constexpr u32 kRequestOverhead = 24;
  static constexpr u32 kCompletionOverhead = 20;

  Param<Count> gen{this, "gen", 3, {1, 5}, "PCIe generation"};
  Param<Count> lanes{this, "lanes", 16, {1, 16, Steps::kPowersOfTwo}, "Link width"};
  Param<Size> max_payload{this,
                          "max_payload",
                          256,
                          {128, 4096, Steps::kPowersOfTwo},
                          "Most data in one write or completion TLP"};
  Param<Size> max_read_request{this,
                               "max_read_request",
                               512,
                               {128, 4096, Steps::kPowersOfTwo},
                               "Most data that one read TLP asks for"};
  Param<Count> tags{this, "tags", 128, {1, 1024}, "Read TLPs that may be outstanding"};
  Param<Duration> latency{
      this, "latency", 200ns, {1ns, 1ms}, "One way, between the NIC's blocks and the root complex"};

  /// The rate in each direction, after line coding.
  [[nodiscard]] BitRate rate() const {
    const u64 per_lane = *gen <= 2 ? 2'000'000'000ULL * *gen          // 8b/10b
                                   : 8'000'000'000ULL << (*gen - 3);  // 128b/130b
    return {*gen <= 2 ? per_lane * *lanes : per_lane * *lanes * 128 / 130};
  }

  /// TLPs end on multiples of their largest size, so that none crosses a 4 KiB boundary.
  static u32 tlps(u64 address, u32 length, u32 largest) {
    const auto start = static_cast<u32>(address & (largest - 1));
    return (start + length + largest - 1) >> std::countr_zero(largest);
  }

  [[nodiscard]] u32 read_requests(u64 address, u32 length) const {
    return tlps(address, length, *max_read_request);
  }
  [[nodiscard]] u32 write_bytes(u64 address, u32 length) const {
    return whole_words(address, length) + tlps(address, length, *max_payload) * kRequestOverhead;
  }
  [[nodiscard]] u32 completion_bytes(u64 address, u32 length) const {
    const u32 largest = std::min(*max_payload, *max_read_request);
    return whole_words(address, length) + tlps(address, length, largest) * kCompletionOverhead;
  }

 private:
  static u32 whole_words(u64 address, u32 length) {
    return round_up(static_cast<u32>(address % 4) + length, 4);
  }
};

}  // namespace qedsim::nic
