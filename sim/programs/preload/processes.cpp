// Interposes the functions that create processes and wait for them.
#include "sim/programs/preload/processes.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <utility>

#include "sim/programs/preload/descriptors.h"
#include "sim/programs/preload/environment.h"
#include "sim/programs/preload/signals.h"
#include "sim/programs/preload/spins.h"
#include "sim/programs/preload/traps.h"
#include "sim/programs/preload/waiting.h"

namespace qedsim::programs {
namespace {

thread_local int childs_link = -1;

/// Runs `exec`. The new program inherits the socket at kLinkDescriptor, and registers with the
/// simulator again.
template <class Exec>
int replace_program(char* const* variables, Exec exec) {
  const Environment environment(variables);
  Link::own().synchronise();
  pause_watching_spins();
  trap_time_stamps(false);
  const int result = exec(environment.variables());
  trap_time_stamps(true);
  resume_watching_spins();
  return result;
}

/// `posix_spawn` runs none of this library's code in the child before `exec`, so the parent
/// temporarily puts the child's socket at kLinkDescriptor.
template <class Spawn>
int spawn_program(char* const* variables, Spawn spawn) {
  const Environment environment(variables);
  const int socket = Link::own().spawn();
  if (socket < 0) return EAGAIN;
  const i64 own = raw_syscall(SYS_fcntl, kLinkDescriptor, F_DUPFD_CLOEXEC, kLinkDescriptor);
  raw_syscall(SYS_dup2, socket, kLinkDescriptor);
  trap_time_stamps(false);
  const int error = spawn(environment.variables());
  trap_time_stamps(true);
  raw_syscall(SYS_dup2, own, kLinkDescriptor);
  raw_syscall(SYS_close, own);
  close_link(socket);
  return error;
}

/// The arguments of `execl`, `execlp` or `execle`, up to the terminating null.
using ArgumentList = std::array<char*, 1024>;
ArgumentList collect_arguments(const char* first, va_list rest) {
  ArgumentList arguments{const_cast<char*>(first)};
  for (std::size_t i = 1; arguments[i - 1] != nullptr && i + 1 < arguments.size(); ++i) {
    arguments[i] = va_arg(rest, char*);
  }
  return arguments;
}

/// `attempt` must not block, and returns 0 while no child has changed state.
template <class Attempt>
int await_child(int options, Attempt attempt) {
  int result = attempt();
  if (result != 0) return result;
  if ((options & WNOHANG) != 0) {
    note_empty_poll("wait", 0);
    return 0;
  }
  const int error = await({"wait", kSignals}, [&] { return (result = attempt()) != 0; });
  // The interrupting signal may have been the awaited child's SIGCHLD, so try once more.
  return error == 0 || (result = attempt()) != 0 ? result : fail_with(error);
}

}  // namespace

void follow_forks() {
  pthread_atfork([] { childs_link = Link::own().spawn(); }, [] { close_link(childs_link); },
                 [] {
                   cancel_alarm();
                   Link::own().start_forked_process(childs_link);
                 });
}

INTERPOSE(pid_t, getpid) { return Link::settings().pid; }

/// A real `vfork` would suspend the parent, which must be able to run before the child calls
/// `exec`.
INTERPOSE(pid_t, vfork) { return fork(); }

INTERPOSE(int, execve, const char* path, char* const* arguments, char* const* variables) {
  return replace_program(variables, [&](char** all) { return REAL(execve)(path, arguments, all); });
}

INTERPOSE(int, execvpe, const char* file, char* const* arguments, char* const* variables) {
  return replace_program(variables,
                         [&](char** all) { return REAL(execvpe)(file, arguments, all); });
}

INTERPOSE(int, execv, const char* path, char* const* arguments) {
  return interposed_execve(path, arguments, environ);
}

INTERPOSE(int, execvp, const char* file, char* const* arguments) {
  return interposed_execvpe(file, arguments, environ);
}

// NOLINTBEGIN(modernize-avoid-variadic-functions): the C library has fixed their form.
INTERPOSE(int, execl, const char* path, const char* first, ...) {
  va_list rest;
  va_start(rest, first);
  const ArgumentList arguments = collect_arguments(first, rest);
  va_end(rest);
  return interposed_execv(path, arguments.data());
}

INTERPOSE(int, execlp, const char* file, const char* first, ...) {
  va_list rest;
  va_start(rest, first);
  const ArgumentList arguments = collect_arguments(first, rest);
  va_end(rest);
  return interposed_execvp(file, arguments.data());
}

INTERPOSE(int, execle, const char* path, const char* first, ...) {
  va_list rest;
  va_start(rest, first);
  const ArgumentList arguments = collect_arguments(first, rest);
  char* const* variables = va_arg(rest, char* const*);
  va_end(rest);
  return interposed_execve(path, arguments.data(), variables);
}
// NOLINTEND(modernize-avoid-variadic-functions)

INTERPOSE(int, posix_spawn, pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
          const posix_spawnattr_t* attributes, char* const* arguments, char* const* variables) {
  return spawn_program(variables, [&](char** all) {
    return REAL(posix_spawn)(pid, path, actions, attributes, arguments, all);
  });
}

INTERPOSE(int, posix_spawnp, pid_t* pid, const char* file,
          const posix_spawn_file_actions_t* actions, const posix_spawnattr_t* attributes,
          char* const* arguments, char* const* variables) {
  return spawn_program(variables, [&](char** all) {
    return REAL(posix_spawnp)(pid, file, actions, attributes, arguments, all);
  });
}

INTERPOSE(pid_t, wait4, pid_t pid, int* status, int options, rusage* usage) {
  return await_child(options, [&] { return REAL(wait4)(pid, status, options | WNOHANG, usage); });
}

INTERPOSE(pid_t, wait3, int* status, int options, rusage* usage) {
  return interposed_wait4(-1, status, options, usage);
}

INTERPOSE(pid_t, waitpid, pid_t pid, int* status, int options) {
  return interposed_wait4(pid, status, options, nullptr);
}

INTERPOSE(pid_t, wait, int* status) { return interposed_waitpid(-1, status, 0); }

INTERPOSE(int, waitid, idtype_t type, id_t id, siginfo_t* info, int options) {
  return std::min(0, await_child(options, [&] {
                    return REAL(waitid)(type, id, info, options | WNOHANG) < 0 ? -1 : info->si_pid;
                  }));
}

INTERPOSE(int, system, const char* command) {
  if (command == nullptr) return 1;
  const std::array<const char*, 4> arguments{"sh", "-c", command, nullptr};
  pid_t pid = 0;
  const int error = interposed_posix_spawn(&pid, "/bin/sh", nullptr, nullptr,
                                           const_cast<char* const*>(arguments.data()), environ);
  if (error != 0) return fail_with(error);
  int status = 0;
  while (interposed_waitpid(pid, &status, 0) < 0) {
    if (errno != EINTR) return -1;
  }
  return status;
}

INTERPOSE(FILE*, popen, const char* command, const char* mode) {
  FILE* stream = nullptr;
  const int error = spawn_program(environ, [&](char** all) {
    char** const own = std::exchange(environ, all);
    stream = REAL(popen)(command, mode);
    environ = own;
    return stream != nullptr ? 0 : errno;
  });
  if (error != 0) errno = error;
  return stream;
}

}  // namespace qedsim::programs
