#include "sim/programs/child.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstddef>

#include "hal/base/file.h"
#include "hal/base/units.h"
#include "sim/programs/protocol.h"

namespace qedsim::programs {
namespace {

/// As a shell reports a command that it could not run.
constexpr int kCannotExecute = 126;

Descriptor open_file(const std::filesystem::path& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC));
  if (!file) throw_file_error("open", path);
  return file;
}

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// The preloaded library makes only unix sockets. This holds what goes around it to the same: the
/// C library's resolver, raw system calls, and children that are statically linked.
void forbid_network_sockets() {
  std::array<sock_filter, 6> rules{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AF_UNIX, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAFNOSUPPORT),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter{rules.size(), rules.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

void reset_signals() {
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

/// Runs `body` in a new process, and returns when that has called exec or has ended. Until then
/// they share their memory: `fork` would copy the page tables of the whole simulation.
template <class Body>
int start_process(Body body) {
  std::vector<std::max_align_t> stack(64_KiB / sizeof(std::max_align_t));
  const auto enter = [](void* argument) { return (*static_cast<Body*>(argument))(); };
  return clone(enter, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &body);
}

}  // namespace

Child::Child(const Invocation& invocation, const Descriptor& link) {
  create_for_child(invocation.output);
  create_for_child(invocation.errors);
  const std::array streams{open_file("/dev/null", O_RDONLY), open_file(invocation.output, O_WRONLY),
                           open_file(invocation.errors, O_WRONLY)};
  std::vector<std::string> assignments;
  for (const auto& [name, value] : invocation.variables) assignments.push_back(name + "=" + value);
  const std::vector<char*> words = pointers_to(invocation.words);
  const std::vector<char*> variables = pointers_to(assignments);
  const int simulator = getpid();
  // If it was inherited as ignored, the child's status would be lost.
  std::signal(SIGCHLD, SIG_DFL);

  pid_ = start_process([&] {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != simulator) return kCannotExecute;
    reset_signals();
    const bool has_link =
        dup2(*link, kLinkDescriptor) >= 0 && fcntl(kLinkDescriptor, F_SETFD, 0) == 0;
    for (std::size_t i = 0; i < streams.size(); ++i) dup2(*streams[i], static_cast<int>(i));
    close_range(streams.size(), kLinkDescriptor - 1, 0);
    close_range(kLinkDescriptor + 1, ~0U, 0);
    // Addresses reach the wire, and decide where buffers cross pages.
    personality(ADDR_NO_RANDOMIZE);
    forbid_network_sockets();
    if (has_link && chdir(invocation.folder.c_str()) == 0) {
      execve(invocation.executable.c_str(), words.data(), variables.data());
    }
    perror(has_link ? invocation.executable.c_str() : "the limit on open files is too low");
    return kCannotExecute;
  });
  if (pid_ < 0) throw_file_error("start", invocation.executable);
}

int Child::kill() {
  if (std::exchange(is_reaped_, true)) return status_;
  // Until the leader is reaped, its number cannot come to mean another group.
  ::kill(pid_, SIGKILL);
  ::kill(-pid_, SIGKILL);
  while (waitpid(pid_, &status_, 0) < 0 && errno == EINTR) continue;
  return status_;
}

}  // namespace qedsim::programs
