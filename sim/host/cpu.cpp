#include "sim/host/cpu.h"

#include <unistd.h>

#include "model/kernel/agenda.h"

namespace qedsim::sim {

Cpu::Cpu(const sc_core::sc_module_name& name, u64 later_stack_bytes)
    : sc_module(name), later_stack_bytes_(later_stack_bytes) {
  SC_METHOD(dispatch);
  sensitive << dispatch_;
}

Time Cpu::now() const { return agenda::now(); }

void Cpu::spawn(std::function<void()> body) {
  if (halted_) return;
  // SystemC never frees all the state of a finished process, so threads are reused.
  if (spare_.empty()) {
    spare_.insert(static_cast<u32>(threads_.size()));
    threads_.push_back(std::make_unique<Thread>());
  }
  const u32 id = spare_.extract(spare_.begin()).value();
  threads_[id]->body = std::move(body);
  threads_[id]->birth = births_++;
  make_due(id, now());
}

/// Creates the thread's SystemC process. This is deferred until the thread first runs, so that a
/// guard page which a canary will replace is mapped only briefly.
void Cpu::make_process(u32 id) {
  sc_core::sc_spawn_options options;
  options.set_stack_size(static_cast<int>(stack_bytes_of(id)));
  options.set_sensitivity(&threads_[id]->resume);
  options.dont_initialize();
  try {
    sc_core::sc_spawn([this, id] { run_thread(id); }, nullptr, &options);
  } catch (const sc_core::sc_report&) {
    // A SystemC build that maps its own stacks reports a failure without calling the new-handler.
    if (const std::new_handler out_of_memory = std::get_new_handler()) out_of_memory();
    throw;
  }
}

u64 Cpu::stack_bytes_of(u32 id) const {
  const u64 page = static_cast<u64>(sysconf(_SC_PAGESIZE));
  // The guard page and its alignment take two pages, which matters on systems with large pages.
  return id < kThreadsWithLargeStacks ? kLargeStackBytes : std::max(later_stack_bytes_, 4 * page);
}

void Cpu::run_thread(u32 id) {
  Thread& thread = *threads_[id];
  while (true) {
    try {
      if (id >= kThreadsWithGuardPages && !thread.canary) thread.canary.emplace(stack_bytes_of(id));
      thread.body();
    } catch (const std::exception&) {
      // SystemC would keep only the exception's message, but its type decides the exit status.
      if (!failure_) failure_ = std::current_exception();
      if (!halted_) agenda::pause();
    }
    thread.body = nullptr;
    spare_.insert(id);
    block_until(kForever);
  }
}

void Cpu::spend(Time duration) {
  if (!halted_ && duration > Time{}) block_until(now() + duration);
}

bool Cpu::wait(platform::WaitQueue& queue, Time deadline) {
  if (halted_ || deadline <= now()) return false;
  const u32 id = *running_;
  Thread& thread = *threads_[id];
  thread.woken = false;
  queue.threads.push_back(id);
  block_until(deadline);
  if (!thread.woken && !halted_) std::erase(queue.threads, id);
  return thread.woken && !halted_;
}

void Cpu::wake_all(platform::WaitQueue& queue) {
  if (halted_) return;
  for (const u32 id : queue.threads) {
    threads_[id]->woken = true;
    make_due(id, now());
  }
  queue.threads.clear();
}

void Cpu::halt_threads() {
  halted_ = true;
  if (!sc_core::sc_start_of_simulation_invoked()) return;
  due_.clear();
  for (u32 id = 0; id < threads_.size(); ++id) {
    if (!threads_[id]->body) continue;
    make_due(id, now());
    while (threads_[id]->body) sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }
}

void Cpu::rethrow_failure() {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Cpu::block_until(Time due) {
  if (const auto& canary = threads_[*running_]->canary) canary->check();
  const u32 id = *std::exchange(running_, std::nullopt);
  make_due(id, due);
  sc_module::wait();
}

void Cpu::make_due(u32 id, Time due) {
  Thread& thread = *threads_[id];
  due_.erase({thread.due, thread.birth});
  thread.due = due;
  if (due != kForever) due_.emplace(std::pair(due, thread.birth), id);
  if (!running_) schedule_dispatch();
}

void Cpu::schedule_dispatch() {
  if (!due_.empty()) agenda::notify_at(dispatch_, due_.begin()->first.first);
}

void Cpu::dispatch() {
  if (running_ || due_.empty()) return;
  // DMA happens in the first delta cycle of an instant, so threads start from the second.
  if (due_.begin()->first.first > now() || std::exchange(settled_at_, now()) != now()) {
    return schedule_dispatch();
  }
  running_ = due_.extract(due_.begin()).mapped();
  last_activity_ = now();
  Thread& thread = *threads_[*running_];
  if (!std::exchange(thread.has_process, true)) make_process(*running_);
  thread.due = kForever;
  thread.resume.notify();
}

}  // namespace qedsim::sim
