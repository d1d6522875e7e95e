#include "sim/programs/host/world.h"

#include "sim/programs/host/machine.h"

namespace qedsim::programs {

std::shared_ptr<World> World::shared(const Cluster& cluster) {
  static std::weak_ptr<World> in_use;
  std::shared_ptr<World> world = in_use.lock();
  if (!world) in_use = world = std::make_shared<World>(cluster);
  return world;
}

World::World(const Cluster& cluster) : cluster_(cluster) {}

/// Linux takes its time over the end of a namespace, so all hosts are ended together.
World::~World() {
  for (const auto& [name, machine] : machines_) machine->namespaces().shut_down();
}

sim::Host* World::host_at(const wire::Gid& ip) const {
  for (const auto& host : cluster_.hosts) {
    for (u32 nic = 0; nic < host->spec().nics(); ++nic) {
      if (host->spec().address_of(nic).ip() == ip) return host.get();
    }
  }
  return nullptr;
}

sim::Adapter* World::adapter_at(const wire::Gid& ip) const {
  sim::Host* host = host_at(ip);
  if (host == nullptr) return nullptr;
  for (sim::Adapter& adapter : host->adapters()) {
    if (adapter.device && adapter.address.ip() == ip) return &adapter;
  }
  return nullptr;
}

Machine& World::machine_of(sim::Adapter& adapter) {
  if (const auto found = machines_.find(adapter.name()); found != machines_.end())
    return *found->second;
  return *machines_.emplace(adapter.name(), std::make_unique<Machine>(*this, adapter))
              .first->second;
}

PathOwner World::use_path(const Machine& user, std::pair<u64, u64> device_and_inode, PathUse use) {
  if (use == PathUse::kMake) paths_[device_and_inode] = {&user, true};
  if (use == PathUse::kOpen) paths_.try_emplace(device_and_inode, Claim{&user, false});
  const auto found = paths_.find(device_and_inode);
  if (found == paths_.end()) return PathOwner::kMachine;
  if (found->second.owner != &user) return PathOwner::kOtherHost;
  return found->second.was_made_there ? PathOwner::kThisHost : PathOwner::kMachine;
}

}  // namespace qedsim::programs
