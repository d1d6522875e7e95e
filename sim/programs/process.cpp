#include "sim/programs/process.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "sim/programs/cm/cm_file.h"
#include "sim/programs/files/timer_file.h"
#include "sim/programs/program.h"
#include "sim/programs/verbs/verbs_file.h"

namespace qedsim::programs {

Process::Process(Program& program, Machine& machine, int pid)
    : program_(program), machine_(machine), pid_(pid), threads_(machine.cpu()), memory_(*this) {
  machine.processes.push_back(this);
}

Process::~Process() {
  std::erase(machine_.processes, this);
  release_devices();
}

void Process::end() {
  has_ended_ = true;
  threads_.notify(kSignals);
}

void Process::release_devices() {
  std::vector<std::shared_ptr<File>> files;
  for (const u32 inode : std::exchange(devices_, {})) files.push_back(machine_.files().take(inode));
  with_devices_locked([&] {
    // Connections are closed first, so that peers see a disconnect as when a real process dies.
    if (cm_ids_) cm_ids_->clear();
    for (std::shared_ptr<File>& file : files) file.reset();
  });
}

void Process::with_devices_locked(const std::function<void()>& action) {
  platform::Cpu& cpu = machine_.cpu();
  std::ignore = cpu.wait_until(devices_unlocked_, [&] { return !devices_are_locked_; });
  devices_are_locked_ = true;
  const auto unlock = [&](Process*) {
    devices_are_locked_ = false;
    cpu.wake_all(devices_unlocked_);
  };
  const std::unique_ptr<Process, decltype(unlock)> lock(this, unlock);
  action();
}

void Process::warn_once(const std::string& text) const { program_.warn_once(adapter(), text); }

void Process::log(LogLevel level, const std::string& text) const {
  program_.log(level, "{}{}", program_.place_of(adapter()), text);
}

i64 Process::attempt(const std::function<i64()>& action) const {
  try {
    return action();
  } catch (const SyscallError& failure) {
    warn_once(failure.what());
    return -failure.error;
  } catch (const verbs::Error& error) {
    warn_once(error.what());
    return -EINVAL;
  }
}

i64 Process::serve(Syscall& call, FileTag file) {
  return attempt([&] { return dispatch(call, file); });
}

i64 Process::dispatch(Syscall& call, FileTag tag) {
  if (tag) {
    const std::shared_ptr<File> file = machine_.files().find(tag.inode);
    if (!file) throw SyscallError(EACCES, "an RDMA device was used after its process had ended");
    file->note_use(pid_, call.int_argument(0));
    return file->serve(call);
  }
  switch (call.number()) {
    case SYS_socket: return machine_.network().open_socket(call);
    case SYS_timerfd_create: return TimerFile::create(call);
    case kLoginSystemCall: program_.log_in(call); return 0;
    default: throw SyscallError(ENOSYS);
  }
}

i64 Process::open_device(Syscall& call) {
  return attempt([&] {
    std::shared_ptr<File> file;
    if (static_cast<FileKind>(call.argument(0)) == FileKind::kVerbs) {
      file = std::make_shared<VerbsFile>(*this);
    } else {
      if (!cm_ids_) cm_ids_ = std::make_unique<CmIds>(*adapter().cm);
      file = std::make_shared<CmFile>(*this, *cm_ids_);
    }
    std::erase_if(devices_, [&](u32 inode) { return !machine_.files().find(inode); });
    devices_.push_back(file->tag().inode);
    return call.install(std::move(file), call.int_argument(1));
  });
}

void Process::ring(const DeferredAction& doorbell) {
  auto* context = dynamic_cast<VerbsFile*>(machine_.files().find(doorbell.inode).get());
  if (context == nullptr || doorbell.size > doorbell.bytes.size()) return;
  context->ring(doorbell.offset, ByteView(doorbell.bytes).first(doorbell.size));
}

UserQp* Process::find_qp(u32 number) const {
  for (const u32 inode : devices_) {
    const auto* context = dynamic_cast<const VerbsFile*>(machine_.files().find(inode).get());
    if (UserQp* qp = context != nullptr ? context->find_qp(number) : nullptr) return qp;
  }
  return nullptr;
}

UserQp& Process::qp(u32 number) const {
  if (UserQp* found = find_qp(number)) return *found;
  throw SyscallError(EINVAL, fmt::format("the process has no QP with the number {:#x}", number));
}

}  // namespace qedsim::programs
