#pragma once

#include "hal/base/param.h"
#include "sim/drivers/cm/ece.h"

namespace qedsim::cm {

struct VendorId {
  using Value = u32;
  static constexpr std::string_view kUnit = "number";
  static u64 parse(std::string_view text) {
    return lower_case(trim(text)) == "none" ? 0 : parse_count(text);
  }
  static std::string format(u64 value) { return value == 0 ? "none" : fmt::format("{:#x}", value); }
};

struct EceParams : ParamGroup {
  using ParamGroup::ParamGroup;
  Param<VendorId> vendor_id{
      this,
      "vendor_id",
      kOwnVendorId,
      {0, 0xffffff},
      "The peers agree on options only if their vendor IDs match; none turns ECE off"};
  Param<Flag> dcqcn{this, "dcqcn", true, "Offer and grant DCQCN, if nic.dcqcn is enabled"};
  Param<Flag> flush{this, "flush", true, "Offer and grant FLUSH and ATOMIC WRITE"};
  Param<Choice<EcePolicy>> policy{
      this, "policy", EcePolicy::kNegotiate,
      "Rejection with reason 35: negotiate never rejects an offer, strict rejects one that it "
      "cannot grant in full, and refuse rejects all"};
};

struct CmParams : ParamGroup {
  using ParamGroup::ParamGroup;
  Param<Duration> response_timeout{
      this,
      "response_timeout",
      250ms,
      {4us, 1h},
      "The wait before a CM or ARP message is resent; rounded up to 4.096us times a power of two"};
  Param<Count> retries{this, "retries", 15, {0, 15}, "Times that a message is sent again"};
  Param<Count> backlog{
      this, "backlog", 1024, {1, 1 << 20}, "The most requests that may wait at a listener"};
  Param<Duration> processing{
      this, "processing", 1us, {0ns, 1s}, "CPU time for each CM message that arrives"};
  EceParams ece{this, "ece"};
};

}  // namespace qedsim::cm
