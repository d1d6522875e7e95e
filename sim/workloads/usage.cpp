#include "sim/workloads/usage.h"

#include "hal/wire/roce/roce.h"

namespace qedsim::sim {

void Usage::use(u32 node, HostPart part) {
  // Linux has its own software for every part but the NIC's.
  if (host(node).runs_linux && part != HostPart::kQueuePairs) return;
  if (!host(node).is_peer()) used_.emplace(host(node).params.get(), part);
}

void Usage::use(u32 node, std::initializer_list<HostPart> parts) {
  for (const HostPart part : parts) use(node, part);
}

bool Usage::uses(const HostParams& params, HostPart part) const {
  return uses_all_ || used_.contains({&params, part});
}

void Usage::ignore(const ParamBase& key, std::string_view cause) {
  if (key.is_given() && !key.is_default()) ignored_.emplace(&key, cause);
}

void Usage::ignore(std::initializer_list<const ParamBase*> keys, std::string_view cause) {
  for (const ParamBase* key : keys) ignore(*key, cause);
}

void Usage::ignore(const ParamGroup& keys, std::string_view cause) {
  for (const ParamBase* key : keys.params()) ignore(*key, cause);
  for (const ParamGroup* part : keys.groups()) ignore(*part, cause);
}

void Usage::ignore_on_iwarp(const HostSpec& host, const Param<Size>& mtu,
                            std::initializer_list<const ParamBase*> rc_keys) {
  ignore(rc_keys, "on iWARP, where TCP recovers from loss; see nic.tcp_offload");
  // All that a path MTU can do here is to raise the default of the Ethernet MTU.
  if (wire::ethernet_mtu_for(host.address.mode, *mtu) != ethernet_mtu_) {
    ignore(mtu, "on iWARP, where fabric.link.mtu decides the size of a packet");
  }
}

void Usage::ignore_after_version(u32 version, const ParamBase& key, std::string_view cause) {
  if (!ignored_.contains(&key)) last_versions_[&key] = version;
  ignore(key, cause);
}

u32 Usage::last_version_with(const ParamBase& key) const {
  const auto found = last_versions_.find(&key);
  return found != last_versions_.end() ? found->second : 1;
}

std::optional<std::string_view> Usage::why_ignored(const ParamBase& key) const {
  const auto found = ignored_.find(&key);
  if (found == ignored_.end() || exempt_.contains(&key)) return std::nullopt;
  return found->second;
}

}  // namespace qedsim::sim
