#include "sim/programs/program.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <cstring>

#include "hal/base/file.h"
#include "sim/programs/interrupts.h"
#include "sim/programs/thread.h"

namespace qedsim::programs {

Program::Program(sim::Host& host, platform::Cpu& cpu, const std::string& name,
                 ProgramOptions options)
    : Component(&host, "program_" + name),
      host_(host),
      cpu_(cpu),
      options_(options),
      thread_group_(cpu) {}

Program::~Program() = default;

void Program::prepare_host() {
  watch_for_interrupts();
  try {
    const cm::EventChannel starts_the_manager(host_.cm());
  } catch (const verbs::Error& error) {
    if (cpu_.halted()) return;
    log(LogLevel::kError, "{}", error.what());
    end("driver_error");
  }
}

void Program::run(Invocation invocation) {
  if (ending_) return;
  world_ = World::shared(cpu_);
  complete_environment(invocation.variables);
  errors_ = invocation.errors;

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_file_error("start", invocation.executable);
  }
  Descriptor own_end(ends[0]);
  child_.emplace(invocation, Descriptor(ends[1]));
  start_thread(std::move(own_end), nullptr, child_->pid());
  std::ignore = cpu_.wait_until(thread_ended_, [&] { return threads_.empty(); });
}

void Program::complete_environment(std::map<std::string, std::string>& variables) const {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  variables["SYSFS_PATH"] = world_->sysfs_of(host_);
  const auto put_first = [&](const char* name, const std::string& item) {
    std::string& list = variables[name];
    list = list.empty() ? item : item + ":" + list;
  };
  put_first("LD_PRELOAD", world_->preload_path());
  // By default, a program built with ASan requires ASan's runtime to be the first library loaded.
  // At exit, its leak check would also wait for a helper thread that is outside the simulation.
  put_first("ASAN_OPTIONS", "verify_asan_link_order=0:detect_leaks=0");
}

void Program::start_thread(Descriptor socket, const std::shared_ptr<Process>& parent, int pid) {
  const auto thread = threads_.emplace(threads_.end(), *this, std::move(socket), parent, pid);
  cpu_.spawn([this, thread] {
    thread->run();
    threads_.erase(thread);
    cpu_.wake_all(thread_ended_);
  });
}

void Program::on_process_ended(int pid) {
  world_->threads.notify(kSignals | kDescriptors);
  if (ending_ || pid != child_->pid()) return;
  const int status = child_->kill();
  if (WIFSIGNALED(status)) {
    log(LogLevel::kError, "the program crashed: {}{}", strsignal(WTERMSIG(status)),
        last_error_line(errors_));
    return end("crashed");
  }
  const int code = WEXITSTATUS(status);
  if (code != 0)
    log(LogLevel::kError, "the program ended with {}{}", code, last_error_line(errors_));
  end(code == 0 ? "ok" : "exited", code);
}

void Program::on_hang(const std::string& cause) {
  log(LogLevel::kError, "the program {}", cause);
  end("hung");
}

void Program::end(std::string status, std::optional<int> exit_code) {
  if (ending_) return;
  ending_ = {std::move(status), exit_code, cpu_.now()};
  kill();
  if (world_) world_->threads.notify(kSignals | kDescriptors);
}

void Program::kill() {
  if (child_) child_->kill();
}

void Program::warn_once(const std::string& text) {
  if (text.empty() || cpu_.halted() || !warnings_.insert(text).second) return;
  log(LogLevel::kWarning, "{}", text);
}

void Program::list_waits(std::vector<Wait>& waits) const {
  if (ending_) return;
  for (const Thread& thread : threads_) {
    if (!thread.waits_in().empty()) waits.push_back({"waits in " + thread.waits_in()});
  }
}

}  // namespace qedsim::programs
