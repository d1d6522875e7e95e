#include "sim/programs/host/machine.h"

#include "sim/programs/host/identity.h"
#include "sim/programs/process.h"
#include "sim/programs/watchdog.h"

namespace qedsim::programs {

Machine::Machine(World& world, sim::Adapter& adapter)
    : world_(world),
      adapter_(adapter),
      random_(world.cluster().seed, "programs on " + adapter.name()),
      namespaces_(identity_of(adapter, world.cluster())),
      threads_(cpu()),
      futexes_(cpu()),
      network_(*this),
      files_(threads_) {
  write_system_files(namespaces_.root(), adapter, world.cluster(), random_);
}

Machine::~Machine() = default;

Settings Machine::next_settings() {
  const verbs::CpuCosts& costs = host().params().cpu;
  return {.post_cost = *costs.post,
          .batched_post_cost = *costs.batched_post,
          .poll_cost = *costs.poll,
          .start = cpu().now(),
          .random_seed = random_.next()};
}

void Machine::await_killed_processes() const {
  for (const Process* process : processes) {
    const Watchdog watchdog(process->pid(), process->pid(), kForever, proc());
    if (watchdog.was_killed()) watchdog.await_end(true);
  }
}

void Machine::on_process_ended() {
  files_.release_closed();
  futexes_.wake_all_shared();
  threads_.notify(kSignals | kDescriptors);
}

}  // namespace qedsim::programs
