#include "sim/app/run/port_waves.h"

#include "model/kernel/domain_waves.h"

namespace qedsim::sim {

std::vector<std::unique_ptr<Probes>> probe_ports(Component& root, const WaveOptions& options) {
  std::vector<std::unique_ptr<Probes>> all;
  if (auto* domain = dynamic_cast<ClockDomain*>(&root)) {
    all.push_back(std::make_unique<DomainWaves>(
        *domain, [&](const std::string& path) { return options.selects(path); }));
  } else {
    for (Component* part : root.parts()) {
      std::ranges::move(probe_ports(*part, options), std::back_inserter(all));
    }
  }
  return all;
}

}  // namespace qedsim::sim
