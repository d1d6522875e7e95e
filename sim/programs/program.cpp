#include "sim/programs/program.h"

#include <sys/wait.h>

#include <cstring>

#include "hal/base/file.h"
#include "sim/drivers/sockets/stack.h"
#include "sim/programs/debug/gdb.h"
#include "sim/programs/debug/post_mortem.h"
#include "sim/programs/interrupts.h"
#include "sim/programs/sockets/socket_address.h"
#include "sim/programs/thread.h"

namespace qedsim::programs {
namespace {

void start_drivers(sim::Adapter& adapter) {
  const cm::EventChannel starts_the_manager(*adapter.cm);
  adapter.sockets->start();
}

void complete_environment(std::map<std::string, std::string>& variables) {
  // Programs name their temporary files by host and process id, which parallel runs have in common.
  variables.emplace("TMPDIR", kTemporaryFolder);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  // A host has no display. hwloc would try ten, and each refused connection takes a second.
  variables.emplace("HWLOC_COMPONENTS", "-gl");
  variables.emplace("HYDRA_CONFIG_FILE", kMpichOptions);
  const auto put_first = [&](const char* name, const std::string& item) {
    std::string& list = variables[name];
    list = list.empty() ? item : item + ":" + list;
  };
  variables.emplace("PATH", kUsualPath);
  put_first("PATH", kToolFolder);
  // By default, a program built with ASan requires ASan's runtime to be the first library loaded.
  // At exit, its leak check would also wait for a helper thread that is outside the simulation.
  put_first("ASAN_OPTIONS", "verify_asan_link_order=0:detect_leaks=0");
  put_first("LSAN_OPTIONS", "detect_leaks=0");
}

}  // namespace

Program::Program(sim::Adapter& adapter, const Cluster& cluster, const std::string& name,
                 ProgramOptions options)
    : Component(adapter.index == 0 ? static_cast<Component*>(&adapter.host) : &adapter.nic,
                "program_" + name),
      adapter_(adapter),
      cpu_(adapter.device->cpu()),
      options_(options),
      world_(World::shared(cluster)) {}

Program::~Program() = default;

void Program::prepare_host() {
  watch_for_interrupts();
  try {
    start_drivers(adapter_);
  } catch (const verbs::Error& error) {
    if (cpu_.halted()) return;
    log(LogLevel::kError, "{}", error.what());
    end("driver_error");
  }
}

void Program::run(Invocation invocation) {
  if (ending_) return;
  invocation_ = std::move(invocation);
  complete_environment(invocation_.variables);
  create_for_child(invocation_.output);
  create_for_child(invocation_.errors);
  RealProcess initial = start_command(adapter_, invocation_);
  initial_pid_ = initial.pid;
  start_process(std::move(initial));
  // The library has made its first request, and none of the program's own code has run.
  if (options_.debug && !living_.empty()) await_debugger(*living_.front());
  std::ignore = cpu_.wait_until(thread_ended_, [&] { return threads_.empty(); });
  for (Machine* machine : machines_) machine->on_process_ended();
}

RealProcess Program::start_command(sim::Adapter& adapter, const Invocation& invocation) {
  Machine& machine = world_->machine_of(adapter);
  if (std::ranges::find(machines_, &machine) == machines_.end()) machines_.push_back(&machine);
  const int pid = machine.namespaces().start(invocation);
  return {machine, pid, machine.namespaces().open_pidfd(pid)};
}

void Program::await_debugger(const RealProcess& real) const {
  await_gdb(fmt::format("{} on '{}'", invocation_.executable.filename().string(), adapter_.name()),
            real.outer_pid(), write_gdb_script(real.machine.namespaces().root()));
}

void Program::log_in(Syscall& call) {
  const auto endpoint_at = [&](std::size_t argument) {
    const auto address = call.read<sockaddr_in6>(call.argument(argument));
    const auto endpoint = IpEndpoint::of(&address, sizeof address);
    if (!endpoint) throw SyscallError(EAFNOSUPPORT);
    return *endpoint;
  };
  const IpEndpoint target = endpoint_at(0);
  const IpEndpoint client = endpoint_at(1);
  sim::Adapter& own = call.process().adapter();
  sim::Adapter* adapter =
      target.is_local_to(own.address.ip()) ? &own : world_->adapter_at(target.ip);
  if (adapter == nullptr) {
    const sim::Host* host = world_->host_at(target.ip);
    if (host == nullptr) throw SyscallError(EHOSTUNREACH);
    throw SyscallError(ECONNREFUSED,
                       fmt::format("ssh: '{}' is no host that programs can run on", host->label()));
  }
  start_drivers(*adapter);
  if (ending_ || cpu_.halted()) return;
  Invocation server = invocation_;
  server.executable = std::filesystem::path(kToolFolder) / "sshd";
  server.words = {"sshd", wire::to_string(own.address.ip()), std::to_string(client.port)};
  start_process(start_command(*adapter, server));
}

void Program::start_process(RealProcess real) {
  const int pid = real.pid;
  living_.push_back(std::make_shared<RealProcess>(std::move(real)));
  start_thread(living_.back(), nullptr, pid);
}

void Program::start_thread(std::shared_ptr<RealProcess> real, std::shared_ptr<Process> process,
                           int tid) {
  const auto thread =
      threads_.emplace(threads_.end(), *this, std::move(real), std::move(process), tid);
  cpu_.spawn([this, thread] {
    thread->run();
    threads_.erase(thread);
    cpu_.wake_all(thread_ended_);
  });
}

void Program::on_process_ended(const RealProcess& real) {
  if (std::erase_if(living_, [&](const auto& other) { return other.get() == &real; }) == 0) return;
  const int status = real.machine.namespaces().reap(real.pid);
  if (&real.machine.adapter() != &adapter_ || real.pid != initial_pid_) return;
  if (WIFSIGNALED(status)) {
    log(LogLevel::kError, "the program crashed: {}{}", strsignal(WTERMSIG(status)),
        last_error_line(invocation_.errors));
    return end("crashed");
  }
  const int code = WEXITSTATUS(status);
  if (code != 0) {
    log(LogLevel::kError, "the program ended with {}{}", code, last_error_line(invocation_.errors));
  }
  end(code == 0 ? "ok" : "exited", code);
}

void Program::on_crash(const RealProcess& real, int tid, const Crash& crash) {
  for (const std::string& line : describe_crash(real, tid, crash))
    log(LogLevel::kError, "{}", line);
}

void Program::on_hang(const RealProcess& real, int tid, const std::string& cause) {
  log(LogLevel::kError, "{}the program {}", place_of(real.machine.adapter()), cause);
  for (const std::string& line : describe_hang(real, tid)) log(LogLevel::kError, "{}", line);
  end("hung");
}

void Program::end(std::string status, std::optional<int> exit_code) {
  if (ending_) return;
  ending_ = {std::move(status), exit_code, cpu_.now()};
  kill();
  for (Machine* machine : machines_) machine->threads().notify(kSignals);
}

void Program::kill() {
  for (const auto& real : std::exchange(living_, {})) {
    real->kill();
    real->machine.namespaces().reap(real->pid);
  }
}

std::string Program::place_of(const sim::Adapter& adapter) const {
  return &adapter == &adapter_ ? "" : fmt::format("on {}: ", adapter.name());
}

void Program::warn_once(const sim::Adapter& adapter, const std::string& text) {
  if (text.empty() || cpu_.halted() || !warnings_.insert(text).second) return;
  log(LogLevel::kWarning, "{}{}", place_of(adapter), text);
}

void Program::list_waits(std::vector<Wait>& waits) const {
  if (ending_) return;
  for (const Thread& thread : threads_) {
    if (thread.waits_in().empty()) continue;
    waits.push_back({place_of(thread.real().machine.adapter()) + "waits in " + thread.waits_in()});
  }
}

}  // namespace qedsim::programs
