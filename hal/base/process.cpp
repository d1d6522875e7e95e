#include "hal/base/process.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "hal/base/file.h"
#include "hal/base/units.h"

namespace qedsim {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

bool set_up_child(const ProcessOptions& options) {
  if (dup2(options.output, STDOUT_FILENO) < 0 || dup2(options.errors, STDERR_FILENO) < 0) {
    return false;
  }
  close(STDIN_FILENO);
  return open("/dev/null", O_RDONLY) == STDIN_FILENO &&
         (options.folder.empty() || chdir(options.folder.c_str()) == 0) &&
         (!options.prepare || options.prepare());
}

}  // namespace

int spawn_process(const ProcessOptions& options) {
  const std::vector<char*> words = pointers_to(options.words);
  const std::vector<char*> variables =
      options.environment ? pointers_to(*options.environment) : std::vector<char*>();
  const int parent = getpid();
  auto child = [&] {
    prctl(PR_SET_PDEATHSIG, options.orphan_signal);
    if (getppid() != parent) return kCannotExecute;
    if (set_up_child(options)) {
      // Only a search of the PATH uses `execvpe`, which hands a file that it cannot run to the
      // shell.
      const auto execute = options.program.has_parent_path() ? execve : execvpe;
      execute(options.program.c_str(), words.data(),
              options.environment ? variables.data() : environ);
    }
    dprintf(STDERR_FILENO, "cannot run '%s': %s\n", options.program.c_str(), std::strerror(errno));
    return kCannotExecute;
  };
  // If it was inherited as ignored, the child's status would be lost.
  std::signal(SIGCHLD, SIG_DFL);

  // `posix_spawn` cannot run code in the child, and `fork` would copy the page tables of the whole
  // simulation. With these flags the two share their memory, and the parent waits for the exec.
  std::vector<std::max_align_t> stack(64_KiB / sizeof(std::max_align_t) + words.size());
  const auto enter = [](void* body) { return (*static_cast<decltype(child)*>(body))(); };
  const int pid =
      clone(enter, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &child);
  if (pid < 0) throw_file_error("start", options.program);
  return pid;
}

int reap_process(int pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

}  // namespace qedsim
