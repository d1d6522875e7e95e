#include "sim/programs/preload/devices.h"

#include <fcntl.h>
#include <rdma/ib_user_verbs.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <optional>

#include "sim/programs/preload/descriptors.h"
#include "sim/programs/preload/traps.h"
#include "sim/programs/preload/waiting.h"

namespace qedsim::programs {
namespace {

/// libibverbs and librdmacm check that a device file is a character device with the number that
/// sysfs gives. This file's status is reported in its place.
constexpr const char* kStandInDevice = "/dev/null";

std::optional<DeviceFile> device_at(const char* path) {
  if (path == nullptr) return std::nullopt;
  if (std::strcmp(path, "/dev/infiniband/uverbs0") == 0) return DeviceFile::kVerbs;
  if (std::strcmp(path, "/dev/infiniband/rdma_cm") == 0) return DeviceFile::kCm;
  return std::nullopt;
}

/// A device file is backed by an eventfd, which can be polled. An eventfd also fails every ioctl
/// with ENOTTY, which makes libibverbs fall back to sending its commands with write().
int open_device(DeviceFile file, int flags) {
  const int descriptor = eventfd(0, EFD_CLOEXEC | (flags & O_NONBLOCK));
  if (descriptor < 0) return -1;
  constexpr std::array kRoles{Role::kVerbs, Role::kCm, Role::kEvents};
  const Request request{.call = Call::kOpen, .file = file, .descriptor = descriptor};
  const i64 result = set_role(descriptor, kRoles[static_cast<std::size_t>(file)])
                         ? Link::own().call(request, "open", descriptor)
                         : -EMFILE;
  if (result == 0) return descriptor;
  close(descriptor);
  return fail_with(static_cast<int>(-result));
}

bool makes_event_file(int descriptor, const void* bytes, size_t size) {
  if (role_of(descriptor) != Role::kVerbs || size < sizeof(ib_uverbs_cmd_hdr)) return false;
  const u32 command = static_cast<const ib_uverbs_cmd_hdr*>(bytes)->command;
  return command == IB_USER_VERBS_CMD_GET_CONTEXT ||
         command == IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL;
}

/// The simulator answers EAGAIN if there is no event yet, so a blocking call waits here and
/// retries.
ssize_t call_device(const Request& request, const char* name) {
  i64 result = 0;
  const auto attempt = [&] { return (result = Link::own().call(request, name)) != -EAGAIN; };
  const Wait wait{name, request.call == Call::kRead ? kVerbsEvent : kCmEvent};
  Link::own().spend(kSystemCallCost);
  if (is_nonblocking(request.descriptor)) {
    attempt();
  } else if (const int error = await(wait, attempt); error != 0) {
    result = -error;
  }
  if (result == -EAGAIN) {
    note_empty_poll(name, static_cast<u64>(request.descriptor));
  } else {
    note_progress();
  }
  return with_errno(result);
}

}  // namespace

ssize_t read_device(int descriptor, void* bytes, size_t size) {
  return call_device({.call = Call::kRead,
                      .descriptor = descriptor,
                      .address = reinterpret_cast<u64>(bytes),
                      .size = size},
                     "a read of verbs events");
}

ssize_t write_device(int descriptor, const void* bytes, size_t size) {
  int made = -1;
  if (makes_event_file(descriptor, bytes, size)) {
    made = open_device(DeviceFile::kEvents, 0);
    if (made < 0) return -1;
  }
  const ssize_t result = call_device({.call = Call::kWrite,
                                      .descriptor = descriptor,
                                      .new_descriptor = made,
                                      .address = reinterpret_cast<u64>(bytes),
                                      .size = size},
                                     "rdma_get_cm_event");
  if (result < 0 && made >= 0) close(made);
  return result;
}

INTERPOSE(int, open, const char* path, int flags, mode_t mode) {
  const auto device = device_at(path);
  return device ? open_device(*device, flags) : REAL(open)(path, flags, mode);
}

INTERPOSE(int, open64, const char* path, int flags, mode_t mode) {
  return interposed_open(path, flags, mode);
}

INTERPOSE(int, stat, const char* path, struct stat* status) {
  return REAL(stat)(device_at(path) ? kStandInDevice : path, status);
}

INTERPOSE(int, stat64, const char* path, struct stat* status) {
  return interposed_stat(path, status);
}

INTERPOSE(int, fstat, int descriptor, struct stat* status) {
  return is_device(descriptor) ? REAL(stat)(kStandInDevice, status)
                               : REAL(fstat)(descriptor, status);
}

INTERPOSE(int, fstat64, int descriptor, struct stat* status) {
  return interposed_fstat(descriptor, status);
}

INTERPOSE(void*, mmap, void* address, size_t size, int protection, int flags, int descriptor,
          off_t offset) {
  if (role_of(descriptor) == Role::kVerbs) return map_doorbells(descriptor, size);
  // This cannot use REAL: `dlsym` calls the allocator, which calls `mmap`.
  return std::bit_cast<void*>(
      with_errno(raw_syscall(SYS_mmap, address, size, protection, flags, descriptor, offset)));
}

INTERPOSE(void*, mmap64, void* address, size_t size, int protection, int flags, int descriptor,
          off_t offset) {
  return interposed_mmap(address, size, protection, flags, descriptor, offset);
}

/// Redirects /proc/cpuinfo, from which benchmarks read the rate of the time stamp counter.
INTERPOSE(FILE*, fopen, const char* path, const char* mode) {
  const bool is_cpuinfo = path != nullptr && std::strcmp(path, "/proc/cpuinfo") == 0;
  return REAL(fopen)(is_cpuinfo ? Link::settings().cpuinfo_path.data() : path, mode);
}

INTERPOSE(FILE*, fopen64, const char* path, const char* mode) {
  return interposed_fopen(path, mode);
}

}  // namespace qedsim::programs
