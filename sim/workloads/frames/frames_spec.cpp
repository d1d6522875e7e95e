#include "sim/workloads/frames/frames_spec.h"

#include "hal/base/file.h"
#include "hal/wire/net/traffic.h"
#include "hal/wire/roce/icrc.h"
#include "sim/output/decode/capture_reader.h"
#include "sim/workloads/frames/frames_half.h"

namespace qedsim::sim {
namespace {

const WorkloadKind kFramesKind("frames", []() -> std::unique_ptr<WorkloadSpec> {
  return std::make_unique<FramesSpec>();
});

bool survives_sealing(ByteView frame) {
  std::vector<u8> sealed(frame.begin(), frame.end());
  wire::seal_icrc(sealed);
  return std::ranges::equal(sealed, frame);
}

CaptureReader open_frames(const Param<Text>& file) {
  try {
    return CaptureReader(*file);
  } catch (const InputError& error) {
    file.refuse(error.what());
  }
}

}  // namespace

void FramesSpec::plan(Plan& plan) {
  const std::vector<u32> senders = nics_named(host, plan);
  if (!file.has_value()) file.refuse("is required");
  plan.memory_bytes +=
      static_cast<double>(plan.read_input(file, physical_memory_bytes() / 4).size());
  read_records();
  if (std::ranges::any_of(senders, [&](u32 at) { return !plan.host_of(at).address.is_iwarp; })) {
    check_icrcs();
  }
  for (const Record& record : records_) {
    plan.priorities.insert(wire::priority_of(wire::traffic_class_of(record.bytes)));
  }
  for (const u32 sender : senders) {
    // The LL2 queue belongs to the verbs driver, and a claim keeps that driver on the host.
    plan.claim_qps(sender, 1, host);
    halves_.add(sender, HalfPlan::Role::kSource);
  }
  plan.threads += senders.size() - 1;
  plan.require_memory(file, "use a shorter capture");
}

void FramesSpec::read_records() {
  constexpr std::chrono::nanoseconds kLongestSpan = 24h;
  CaptureReader reader = open_frames(file);
  std::optional<i64> first;
  while (const auto record = reader.next()) {
    const std::size_t index = records_.size();
    const ByteView bytes = record->captured;
    if (!reader.is_ethernet()) {
      refuse_frame(index, "is not Ethernet; capture on an Ethernet interface, and not on 'any'");
    }
    if (record->missing != 0) {
      refuse_frame(index, fmt::format("is truncated to {} of its {} bytes; capture with a larger "
                                      "snapshot length",
                                      bytes.size(), bytes.size() + record->missing));
    }
    if (!wire::parse_link_layer(bytes)) {
      refuse_frame(index, fmt::format("has {} bytes, which is less than its header", bytes.size()));
    }
    if (!first) first = record->nanoseconds;
    // A frame whose time is before that of the last one follows it at once.
    const std::chrono::nanoseconds due{std::max<i64>(record->nanoseconds - *first, 0)};
    if (due > kLongestSpan) refuse_frame(index, "comes more than 24 hours after the first");
    records_.push_back({due, {bytes.begin(), bytes.end()}});
  }
  if (!reader.damage().empty()) {
    refuse_frame(records_.size(), fmt::format("cannot be read: {}", reader.damage()));
  }
  if (records_.empty()) file.refuse("has no frames");
}

void FramesSpec::check_icrcs() {
  for (std::size_t index = 0; index < records_.size(); ++index) {
    std::vector<u8>& bytes = records_[index].bytes;
    if (survives_sealing(bytes)) continue;
    // The shortest RoCE frame has 58 bytes, and the MAC adds its pad after the ICRC is in place.
    constexpr u32 kShortest = 58;
    const bool is_padded =
        bytes.size() == wire::kMinFrameBytes && bytes[kShortest] == 0 && bytes.back() == 0;
    if (is_padded) bytes.resize(kShortest);
    if (is_padded && survives_sealing(bytes)) continue;
    refuse_frame(index,
                 "is RoCE and does not end in its ICRC, so the NIC would change it; for a wrong "
                 "ICRC, send the right one and add a fault that corrupts the frame");
  }
}

void FramesSpec::refuse_frame(std::size_t index, std::string_view cause) const {
  file.refuse(fmt::format("frame {} {}", index + 1, cause));
}

void FramesSpec::report_usage(Usage& usage) const {
  // The MTU is known only once all workloads are planned.
  for (std::size_t index = 0; index < records_.size(); ++index) {
    const std::size_t payload = wire::parse_link_layer(records_[index].bytes)->payload.size();
    if (payload <= usage.ethernet_mtu()) continue;
    refuse_frame(index, fmt::format("is too long: it needs a fabric.link.mtu of {}, and that is {}",
                                    payload, usage.ethernet_mtu()));
  }
}

std::unique_ptr<Workload> FramesSpec::instantiate(const Site& site) const {
  return std::make_unique<FramesHalf>(*this, site);
}

}  // namespace qedsim::sim
