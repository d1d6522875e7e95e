#include "model/transport/congestion_params.h"

#include <fmt/format.h>

#include "model/transport/congestion.h"

namespace qedsim::transport {

CongestionParams::CongestionParams(ParamGroup* nic, std::string_view name)
    : ParamGroup(nic, name), nic_(*nic) {
  for (const AnyControllerKind* kind : AnyControllerKind::all()) {
    keys_.push_back(kind->declare_keys(nic));
  }
}

void CongestionParams::validate() const {
  std::vector<std::string> choices{"none", "dcqcn"};
  for (const AnyControllerKind* kind : AnyControllerKind::all()) {
    const std::string& added = kind->name();
    if (added == "none" || std::ranges::count(nic_.groups(), added, &ParamGroup::name) != 1 ||
        std::ranges::count(nic_.params(), added, &ParamBase::name) != 0) {
      algorithm.refuse(
          fmt::format("an algorithm was added as '{}', but that name is taken", added));
    }
    choices.push_back(added);
  }
  const auto is_named = [&](const std::string& choice) { return names(choice); };
  if (!algorithm.has_value() || std::ranges::any_of(choices, is_named)) return;
  if (std::ranges::any_of(CongestionAlgorithm::names(), is_named)) {
    algorithm.refuse(fmt::format("'{}' is a variant of dcqcn; see nic.dcqcn.variant", *algorithm));
  }
  algorithm.refuse(fmt::format("'{}' is not one of: {}", *algorithm, fmt::join(choices, ", ")));
}

bool CongestionParams::names(std::string_view choice) const {
  return algorithm.has_value() && lower_case(trim(*algorithm)) == lower_case(choice);
}

const AnyControllerKind* CongestionParams::controller() const {
  for (const AnyControllerKind* kind : AnyControllerKind::all()) {
    if (names(kind->name())) return kind;
  }
  return nullptr;
}

const ControllerParams& CongestionParams::keys_of(const AnyControllerKind& kind) const {
  return **std::ranges::find(keys_, kind.name(), &ParamGroup::name);
}

Signals CongestionParams::signals() const {
  const AnyControllerKind* kind = controller();
  return kind != nullptr ? kind->signals() : Signals{};
}

u8 CongestionParams::slots() const {
  return signals().telemetry ? static_cast<u8>(*telemetry_slots) : 0;
}

u32 CongestionParams::header_bytes() const {
  if (controller() == nullptr) return 0;
  const std::size_t telemetry =
      slots() == 0 ? 0 : kSizeOf<wire::Telemetry> + slots() * kSizeOf<wire::HopRecord>;
  return static_cast<u32>(kSizeOf<wire::Probe> + telemetry);
}

}  // namespace qedsim::transport
