#include "sim/app/batch/processes.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "hal/base/file.h"
#include "hal/base/text.h"

namespace qedsim::batch {
namespace {

/// For a child to close its files after an interrupt.
constexpr auto kGrace = 700ms;
constexpr off_t kOutputKept = 16_KiB;

/// It is left unreaped, so that the number of its process group cannot pass to another.
bool has_ended(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

std::string tail_of(int file) {
  const off_t size = lseek(file, 0, SEEK_END);
  std::string text(static_cast<std::size_t>(kOutputKept), '\0');
  const ssize_t count =
      pread(file, text.data(), text.size(), std::max<off_t>(size - kOutputKept, 0));
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return std::string(trim(text));
}

}  // namespace

void exit_on_interrupt(int status) {
  static volatile std::sig_atomic_t exit_status = 0;
  exit_status = status;
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { _exit(exit_status); });
}

Processes::Processes() {
  sigemptyset(&awaited_);
  for (const int number : {SIGCHLD, SIGINT, SIGTERM}) sigaddset(&awaited_, number);
  sigprocmask(SIG_BLOCK, &awaited_, &mask_before_);
}

Processes::~Processes() {
  for (const Child& child : children_) reap(child);
  std::fflush(stdout);
  sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
}

void Processes::run_all(std::span<const Command> commands, u32 at_once, Time limit,
                        const Done& done) {
  sleep(Time{});
  for (std::size_t index = 0; index < commands.size(); ++index) {
    while (children_.size() >= at_once) attend(done);
    if (interrupted()) break;
    start(index, commands[index], limit);
  }
  while (!children_.empty()) attend(done);
}

Exit Processes::run(const Command& command, Time limit) {
  Exit result;
  start(0, command, limit);
  while (!children_.empty()) attend([&](std::size_t, const Exit& exit) { result = exit; });
  return result;
}

void Processes::sleep(Time duration) {
  const auto deadline = Clock::now() + std::chrono::ceil<Clock::duration>(duration);
  do {
    await_signal(deadline);
  } while (!interrupted() && Clock::now() < deadline);
}

void Processes::start(std::size_t index, const Command& command, Time limit) {
  const int output = memfd_create("output", MFD_CLOEXEC);
  if (output < 0) throw_file_error("start", command.front());
  const auto prepare = [this] {
    return setpgid(0, 0) == 0 && sigprocmask(SIG_SETMASK, &mask_before_, nullptr) == 0;
  };
  const pid_t pid = spawn_process({.program = command.front(),
                                   .words = command,
                                   .output = output,
                                   .errors = output,
                                   .prepare = prepare});
  const auto now = Clock::now();
  children_.push_back({index, pid, output, now, now + std::chrono::ceil<Clock::duration>(limit)});
}

void Processes::attend(const Done& done) {
  await_signal(std::ranges::min(children_, {}, &Child::deadline).deadline);
  for (auto next = children_.begin(); next != children_.end();) {
    const auto child = next++;
    if (!has_ended(child->pid)) {
      if (Clock::now() < child->deadline) continue;
      child->overran = !interrupted();
    }
    const std::size_t index = child->index;
    const Exit exit = reap(*child);
    children_.erase(child);
    done(index, exit);
  }
}

void Processes::await_signal(Clock::time_point deadline) {
  const auto left = std::max(deadline - Clock::now(), Clock::duration{});
  const timespec timeout{left / 1s, left % 1s / 1ns};
  const int number = sigtimedwait(&awaited_, nullptr, &timeout);
  if (number != SIGINT && number != SIGTERM) return;
  ++interrupts_;
  for (Child& child : children_) {
    kill(child.pid, SIGINT);
    child.deadline = std::min(child.deadline, Clock::now() + kGrace);
  }
}

Exit Processes::reap(const Child& child) {
  kill(-child.pid, SIGKILL);
  const int status = reap_process(child.pid);
  Exit exit{.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
            .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
            .overran = child.overran,
            .seconds = std::chrono::duration<double>(Clock::now() - child.started).count(),
            .output = tail_of(child.output)};
  close(child.output);
  return exit;
}

}  // namespace qedsim::batch
