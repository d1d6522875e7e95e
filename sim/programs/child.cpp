#include "sim/programs/child.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/seccomp.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <fstream>

#include "hal/base/file.h"
#include "hal/base/process.h"
#include "sim/programs/protocol.h"

namespace qedsim::programs {
namespace {

Descriptor open_file(const std::filesystem::path& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC));
  if (!file) throw_file_error("open", path);
  return file;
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
  filter_system_calls(rules);
}

/// Leaves the child only its standard streams and `link`, in a session of its own.
bool isolate(int link) {
  detach_from_simulator();
  if (dup2(link, kLinkDescriptor) < 0 || fcntl(kLinkDescriptor, F_SETFD, 0) != 0) {
    errno = EMFILE;  // The limit on open files is below the link's number.
    return false;
  }
  close_range(STDERR_FILENO + 1, kLinkDescriptor - 1, 0);
  close_range(kLinkDescriptor + 1, ~0U, 0);
  forbid_network_sockets();
  return true;
}

}  // namespace

void detach_from_simulator() {
  setsid();
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  // Addresses reach the wire, and decide where buffers cross pages.
  personality(ADDR_NO_RANDOMIZE);
}

bool filter_system_calls(std::span<sock_filter> rules) {
  const sock_fprog filter{static_cast<u16>(rules.size()), rules.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

std::string last_error_line(const std::filesystem::path& errors) {
  constexpr std::streamoff kTail = 400;
  std::ifstream file(errors, std::ios::ate);
  file.seekg(std::max<std::streamoff>(0, file.tellg() - kTail));
  std::string last;
  for (std::string line; std::getline(file, line);) {
    if (!line.empty()) last = line;
  }
  std::erase_if(last, [](unsigned char letter) { return std::isprint(letter) == 0; });
  return last.empty() ? "" : fmt::format("; {} ends: {}", errors.filename().string(), last);
}

Child::Child(const Invocation& invocation, const Descriptor& link) {
  create_for_child(invocation.output);
  create_for_child(invocation.errors);
  const Descriptor output = open_file(invocation.output, O_WRONLY);
  const Descriptor errors = open_file(invocation.errors, O_WRONLY);
  std::vector<std::string> assignments;
  for (const auto& [name, value] : invocation.variables) assignments.push_back(name + "=" + value);
  pid_ = spawn_process({.program = invocation.executable,
                        .words = invocation.words,
                        .environment = std::move(assignments),
                        .folder = invocation.folder,
                        .output = *output,
                        .errors = *errors,
                        .orphan_signal = SIGKILL,
                        .prepare = [&link] { return isolate(*link); }});
}

int Child::kill() {
  if (std::exchange(is_reaped_, true)) return status_;
  // Until the leader is reaped, its number cannot come to mean another group.
  ::kill(pid_, SIGKILL);
  ::kill(-pid_, SIGKILL);
  return status_ = reap_process(pid_);
}

}  // namespace qedsim::programs
