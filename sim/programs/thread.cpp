#include "sim/programs/thread.h"

#include <sys/socket.h>

#include "sim/programs/interrupts.h"
#include "sim/programs/program.h"

namespace qedsim::programs {
namespace {

std::string name_in(const Request& request) {
  return {request.name.data(), strnlen(request.name.data(), request.name.size())};
}

}  // namespace

Thread::Thread(Program& program, Descriptor socket, const std::shared_ptr<Process>& parent, int pid)
    : program_(program),
      cpu_(program.cpu()),
      socket_(std::move(socket)),
      pid_(pid),
      tid_(pid),
      parent_(parent) {
  constexpr timeval kTimeout{0, Watchdog::kInterval / 1us};
  setsockopt(*socket_, SOL_SOCKET, SO_RCVTIMEO, &kTimeout, sizeof kTimeout);
  program_.thread_group().add(inbox_);
  program_.world().threads.add(inbox_);
}

Thread::~Thread() {
  program_.thread_group().remove(inbox_);
  program_.world().threads.remove(inbox_);
}

void Thread::run() {
  while (!is_over() && receive()) {
    replay_deferred();
    if (is_over()) break;
    if (message_.request.call == Call::kEndThread) {
      finish();
      break;
    }
    const i64 result = serve(message_.request);
    if (!is_over()) reply(result);
  }
  move_to(nullptr);
}

bool Thread::is_over() const {
  return cpu_.halted() || program_.ending() || (process_ && process_->has_ended());
}

Watchdog Thread::watchdog() const { return {pid_, tid_, program_.options().spin_limit}; }

bool Thread::receive() {
  Watchdog hang_check = watchdog();
  while (!was_interrupted()) {
    iovec part{&message_, sizeof message_};
    alignas(cmsghdr) Bytes<CMSG_SPACE(sizeof(int))> control{};
    msghdr header{nullptr, 0, &part, 1, control.data(), control.size()};
    const ssize_t size = recvmsg(*socket_, &header, MSG_CMSG_CLOEXEC);
    if (std::cmp_greater_equal(size, sizeof(Request))) {
      int passed = -1;
      if (header.msg_controllen != 0) std::memcpy(&passed, &control[CMSG_LEN(0)], sizeof passed);
      passed_ = Descriptor(passed);
      deferred_count_ = (static_cast<std::size_t>(size) - sizeof(Request)) / sizeof(DeferredAction);
      return true;
    }
    if (size >= 0 || (errno != EAGAIN && errno != EINTR)) {
      on_process_lost();
      return false;
    }
    if (const auto cause = hang_check.check()) {
      program_.on_hang(*cause);
      return false;
    }
  }
  await_halt();
  return false;
}

/// Blocks until the run halts. This lets the run reach its check for interrupts, which then sets
/// the program's status.
void Thread::await_halt() {
  platform::WaitQueue never;
  std::ignore = cpu_.wait_until(never, [] { return false; });
}

/// Errors are ignored here: if the thread has died, the next `receive` detects that.
void Thread::reply(i64 result) {
  for (ProcessMemory* memory : program_.world().memories) memory->flush_caches();
  const Reply reply{cpu_.now(), result};
  send(*socket_, &reply, sizeof reply, MSG_NOSIGNAL);
}

/// Performs the thread's deferred actions, each at its timestamp, and then advances to the time of
/// the request.
void Thread::replay_deferred() {
  for (const DeferredAction& action : std::span(message_.deferred).first(deferred_count_)) {
    sleep_until(action.time);
    if (is_over()) return;
    if (action.causes == 0 && process_) process_->ring(action);
    if ((action.causes & kLocks) != 0) program_.thread_group().notify(kLocks, &inbox_);
    if (const Causes causes = action.causes & (kDescriptors | kSignals); causes != 0) {
      program_.world().threads.notify(causes, &inbox_);
    }
  }
  sleep_until(message_.request.time);
}

void Thread::sleep_until(Time time) {
  if (time > cpu_.now()) cpu_.spend(time - cpu_.now());
}

i64 Thread::serve(const Request& request) {
  switch (request.call) {
    case Call::kStartProcess: return start_process(request);
    case Call::kStartThread:
      pid_ = request.pid;
      tid_ = request.tid;
      move_to(parent_.lock());
      if (!process_) socket_ = {};
      return 0;
    case Call::kSpawn: program_.start_thread(std::move(passed_), process_); return 0;
    case Call::kWait: return wait(request);
    case Call::kUnsupported:
      program_.warn_once(SyscallError::unsupported(name_in(request)).what());
      return 0;
    default: return process_ ? process_->serve(request, std::move(passed_)) : -EINVAL;
  }
}

i64 Thread::start_process(const Request& request) {
  // `exec` has ended the process's other threads and closed its device files.
  if (process_) process_->end();
  pid_ = request.pid;
  tid_ = request.tid;
  move_to(std::make_shared<Process>(program_, pid_, std::move(passed_)));
  try {
    process_->memory().write(request.address,
                             bytes_of(program_.world().settings_for(program_.host())));
  } catch (const SyscallError&) {
    program_.log(LogLevel::kError, "this machine denies access to /proc/self/mem");
    program_.end("driver_error");
  }
  return 0;
}

i64 Thread::wait(const Request& request) {
  if (request.causes == 0) return 0;
  inbox_.awaited = request.causes;
  waits_in_ = name_in(request);
  std::ignore = cpu_.wait_until(
      inbox_.woken, [&] { return (inbox_.arrived & inbox_.awaited) != 0; }, request.deadline);
  waits_in_.clear();
  inbox_.awaited = 0;
  return std::exchange(inbox_.arrived, 0);
}

/// Waits until the real thread has exited, so that a pthread_join that is woken will succeed.
void Thread::finish() {
  if (!process_) return;
  reply(0);
  if (process_->threads().size() == 1) return on_process_lost();
  watchdog().await_end(false);
  if (tid_ == pid_) process_->keep(std::move(socket_));
  program_.thread_group().notify(kLocks);
}

void Thread::on_process_lost() {
  // The socket closes shortly before the parent can see that its child has exited, so wait for
  // that.
  watchdog().await_end(true);
  if (was_interrupted()) return await_halt();
  if (process_) process_->end();
  program_.on_process_ended(pid_);
}

/// Moves this thread to `process`. The last thread to leave a process destroys it, which blocks.
void Thread::move_to(std::shared_ptr<Process> process) {
  if (process_) process_->threads().remove(inbox_);
  if (process) process->threads().add(inbox_);
  std::swap(process_, process);
}

}  // namespace qedsim::programs
