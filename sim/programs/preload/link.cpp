#include "sim/programs/preload/link.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "sim/programs/preload/descriptors.h"
#include "sim/programs/preload/environment.h"
#include "sim/programs/preload/processes.h"
#include "sim/programs/preload/signals.h"
#include "sim/programs/preload/spins.h"
#include "sim/programs/preload/traps.h"

namespace qedsim::programs {
namespace {

thread_local constinit Link own_link;
bool process_has_started = false;
Settings host_settings;

struct Alias {
  int simulated;
  int real;
};
/// Maps simulated pids to real ones. A forked child inherits the table and adds its own entry.
std::array<Alias, 16> pid_aliases;

[[noreturn]] void die() {
  raw_syscall(SYS_kill, raw_syscall(SYS_getpid), SIGKILL);
  __builtin_trap();
}

bool send_message(int socket, ByteView bytes, int passed) {
  iovec part{const_cast<u8*>(bytes.data()), bytes.size()};
  alignas(cmsghdr) Bytes<CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1};
  if (passed >= 0) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    auto* header = reinterpret_cast<cmsghdr*>(control.data());
    *header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), &passed, sizeof(int));
  }
  return raw_syscall(SYS_sendmsg, socket, &message, MSG_NOSIGNAL) > 0;
}

Request start_request(Call call) {
  return {.call = call,
          .pid = static_cast<i32>(raw_syscall(SYS_getpid)),
          .tid = static_cast<i32>(raw_syscall(SYS_gettid))};
}

[[gnu::constructor]] void join_simulation() {
  Link::own();
  remember_environment();
  // Line buffering keeps the output of a program that is killed, crashes or stalls.
  setlinebuf(stdout);
}

/// Sends the deferred actions at exit, so that the last doorbells are not lost.
[[gnu::destructor]] void leave_simulation() { Link::own().synchronise(); }

}  // namespace

Link& Link::own() {
  if (!process_has_started) {
    process_has_started = true;
    install_traps();
    follow_forks();
    own_link.start_process();
  }
  return own_link;
}

const Settings& Link::settings() {
  own();
  return host_settings;
}

int Link::spawn() {
  std::array<int, 2> ends{};
  if (!is_attached() ||
      raw_syscall(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) < 0) {
    return -1;
  }
  call({.call = Call::kSpawn}, "", ends[0]);
  // Move the socket to a high number, because programs expect the low descriptors to be free.
  const auto socket =
      static_cast<int>(raw_syscall(SYS_fcntl, ends[1], F_DUPFD_CLOEXEC, kLinkDescriptor));
  for (const int end : ends) raw_syscall(SYS_close, end);
  set_role(socket, Role::kLink);
  return socket;
}

void Link::start_process() {
  socket_ = kLinkDescriptor;
  set_role(socket_, Role::kLink);
  begin_watching_spins();
  // A process can always open its own memory, whatever the machine's ptrace restrictions are.
  const auto memory = static_cast<int>(raw_syscall(SYS_open, "/proc/self/mem", O_RDWR | O_CLOEXEC));
  Request request = start_request(Call::kStartProcess);
  request.address = reinterpret_cast<u64>(&host_settings);
  call(request, "", memory);
  raw_syscall(SYS_close, memory);
  std::ranges::rotate(pid_aliases, pid_aliases.end() - 1);
  pid_aliases.front() = {host_settings.pid, request.pid};
}

void Link::start_forked_process(int socket) {
  deferred_count_ = 0;
  raw_syscall(SYS_dup2, socket, kLinkDescriptor);
  close_links_but(kLinkDescriptor);
  start_process();
}

void Link::start_thread(int socket) {
  socket_ = socket;
  begin_watching_spins();
  call(start_request(Call::kStartThread));
}

void Link::end_thread() {
  // Letting time pass gives the threads that this one has just created a chance to register. The
  // simulator would otherwise mistake this thread for the last of its process.
  spend(kTick);
  call({.call = Call::kEndThread});
  end_watching_spins();
  // The main thread's socket stays open, because children and `check_simulator` need it.
  if (socket_ != kLinkDescriptor) close_link(socket_);
  socket_ = -1;
}

void Link::notify_threads(Causes causes) {
  if (deferred_count_ != 0) {
    DeferredAction& last = message_.deferred[deferred_count_ - 1];
    if (last.causes != 0 && last.time == now_) {
      last.causes |= causes;
      return;
    }
  }
  add({.time = now_, .causes = causes});
}

void Link::ring(int descriptor, u16 offset, ByteView bytes) {
  DeferredAction action{now_, 0, static_cast<u8>(bytes.size()), offset, descriptor};
  std::ranges::copy(bytes, action.bytes.begin());
  add(action);
}

void Link::add(DeferredAction action) {
  if (!is_attached()) return;
  message_.deferred[deferred_count_++] = action;
  if (deferred_count_ == message_.deferred.size()) synchronise();
}

i64 Link::call(Request request, const char* name, int passed) {
  if (!is_attached()) return -EACCES;
  // A signal handler must not run while the simulator or another thread is running.
  const SignalHold hold;
  pause_watching_spins();
  std::strncpy(request.name.data(), name, request.name.size() - 1);
  request.time = now_;
  message_.request = request;
  const Reply reply = exchange(passed);
  deferred_count_ = 0;
  resumed_at_ = now_ = reply.time;
  const bool alarm_rang = ring_alarm_if_due(now_);
  const bool was_signalled = request.call == Call::kWait && (reply.result & kSignals) != 0;
  interruption_ = alarm_rang || was_signalled ? hold.pending() : Interruption::kNone;
  resume_watching_spins();
  return reply.result;
}

Reply Link::exchange(int passed) {
  const ByteView bytes(reinterpret_cast<const u8*>(&message_),
                       sizeof(Request) + deferred_count_ * sizeof(DeferredAction));
  if (!send_message(socket_, bytes, passed)) die();
  Reply reply{};
  i64 size = -EINTR;
  while (size == -EINTR) size = raw_syscall(SYS_read, socket_, &reply, sizeof reply);
  if (size != sizeof reply) die();
  return reply;
}

Causes Link::wait(const char* name, Causes causes, Time deadline) {
  if (!is_attached()) {
    constexpr timespec kSleep{0, std::chrono::nanoseconds(1ms).count()};
    raw_syscall(SYS_nanosleep, &kSleep, nullptr);
    resumed_at_ = now_ += 1ms;
    return causes;
  }
  return static_cast<Causes>(call({.call = Call::kWait,
                                   .causes = static_cast<Causes>(causes | kSignals),
                                   .deadline = std::min(deadline, alarm_time())},
                                  name));
}

void Link::synchronise() { call({.call = Call::kWait, .causes = 0, .deadline = now_}); }

int unsupported(const char* name, int error) {
  Link::own().call({.call = Call::kUnsupported}, name);
  return fail_with(error);
}

int real_pid(int pid) {
  const auto* alias = std::ranges::find(pid_aliases, pid, &Alias::simulated);
  return alias != pid_aliases.end() ? alias->real : pid;
}

void check_simulator() {
  pollfd link{kLinkDescriptor};
  if (raw_syscall(SYS_poll, &link, 1, 0) > 0 && (link.revents & POLLHUP) != 0) die();
}

}  // namespace qedsim::programs
