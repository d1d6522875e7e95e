#include "sim/linux/link.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>

#include "hal/base/file.h"

namespace qedsim::uml {

void refuse_message(const std::string& what) {
  throw GuestFailure("kernel_fault", "the kernel has sent " + what);
}

Link::Link(const std::filesystem::path& folder, const std::string& name)
    : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  // The folder's own path may be too long for a socket's address.
  const Descriptor place(open(folder.c_str(), O_PATH | O_CLOEXEC));
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format("/proc/self/fd/{}/{}", *place, name).copy(address.sun_path, sizeof address.sun_path);
  if (bind(*socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(*socket_, 1) != 0) {
    throw_file_error("listen on", folder / name);
  }
}

void Link::accept() {
  socket_ = Descriptor(accept4(*socket_, nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket_) throw_file_error("accept", "the guest's connection");
  is_connected_ = true;
}

Descriptor Link::receive(ByteSpan bytes) const {
  Descriptor attached;
  while (!bytes.empty()) {
    iovec part{bytes.data(), bytes.size()};
    alignas(cmsghdr) Bytes<CMSG_SPACE(sizeof(int))> control{};
    msghdr header{nullptr, 0, &part, 1, control.data(), control.size()};
    const ssize_t size = recvmsg(*socket_, &header, MSG_CMSG_CLOEXEC);
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) throw LinkClosed();
    bytes = bytes.subspan(static_cast<std::size_t>(size));
    if (header.msg_controllen == 0) continue;
    int number = -1;
    std::memcpy(&number, &control[CMSG_LEN(0)], sizeof number);
    attached = Descriptor(number);
  }
  return attached;
}

/// The kernel answers each message before it gets another, so there is always room for a whole one.
void Link::send(ByteView bytes, int attached_descriptor) const {
  iovec part{const_cast<u8*>(bytes.data()), bytes.size()};
  msghdr header{nullptr, 0, &part, 1};
  alignas(cmsghdr) Bytes<CMSG_SPACE(sizeof(int))> control{};
  if (attached_descriptor >= 0) {
    const cmsghdr rights{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(control.data(), &rights, sizeof rights);
    std::memcpy(&control[CMSG_LEN(0)], &attached_descriptor, sizeof(int));
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  if (sendmsg(*socket_, &header, MSG_NOSIGNAL) != std::ssize(bytes)) throw LinkClosed();
}

}  // namespace qedsim::uml
