#include "sim/programs/preload/transfers.h"

#include <sys/uio.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "sim/programs/preload/devices.h"

namespace qedsim::programs {
namespace {

/// Completes a partial transfer, of which `done` bytes have been moved, as a blocking call would.
template <class Part>
ssize_t finish(const Transfer& transfer, std::span<const iovec> parts, ssize_t done, Part move) {
  if (done <= 0) return done;
  auto skip = static_cast<size_t>(done);
  for (const iovec& part : parts) {
    size_t at = std::min(skip, part.iov_len);
    skip -= at;
    while (at < part.iov_len) {
      if (!transfer.may_block()) return done;
      const ssize_t more =
          transfer([&] { return move(static_cast<u8*>(part.iov_base) + at, part.iov_len - at); });
      if (more <= 0) return done;
      at += static_cast<size_t>(more);
      done += more;
    }
  }
  return done;
}

std::span<const iovec> parts_of(const msghdr& message) {
  return {message.msg_iov, message.msg_iovlen};
}

ssize_t size_of(const msghdr& message) {
  size_t size = 0;
  for (const iovec& part : parts_of(message)) size += part.iov_len;
  return static_cast<ssize_t>(size);
}

ssize_t send_all(int socket, const msghdr& message, int flags) {
  const Transfer transfer{"send", socket, SO_SNDTIMEO, flags};
  const ssize_t done = transfer([&] { return REAL(sendmsg)(socket, &message, flags); });
  return finish(transfer, parts_of(message), done, [&](const u8* bytes, size_t size) {
    return REAL(send)(socket, bytes, size, flags);
  });
}

bool is_stream(int socket) {
  int type = 0;
  socklen_t size = sizeof type;
  return raw_syscall(SYS_getsockopt, socket, SOL_SOCKET, SO_TYPE, &type, &size) == 0 &&
         type == SOCK_STREAM;
}

}  // namespace

Time timeout_of(int descriptor, int option) {
  timeval timeout{};
  socklen_t size = sizeof timeout;
  raw_syscall(SYS_getsockopt, descriptor, SOL_SOCKET, option, &timeout, &size);
  const timespec exact{timeout.tv_sec, timeout.tv_usec * 1000};
  return timeout.tv_sec == 0 && timeout.tv_usec == 0 ? kForever : deadline_after(&exact);
}

INTERPOSE(ssize_t, sendmsg, int socket, const msghdr* message, int flags) {
  if (!is_tcp(socket)) return send_all(socket, *message, flags);
  const msghdr data{.msg_iov = message->msg_iov, .msg_iovlen = message->msg_iovlen};
  const ssize_t result = send_all(socket, data, flags | MSG_NOSIGNAL);
  if (result >= 0 || errno != EPIPE) return result;
  if (allow_write_after_close(socket)) return size_of(data);
  if ((flags & MSG_NOSIGNAL) == 0) raise(SIGPIPE);
  return fail_with(EPIPE);
}

INTERPOSE(ssize_t, sendto, int socket, const void* bytes, size_t size, int flags,
          const sockaddr* to, socklen_t to_size) {
  iovec part{const_cast<void*>(bytes), size};
  const msghdr message{const_cast<sockaddr*>(to), to_size, &part, 1};
  return interposed_sendmsg(socket, &message, flags);
}

INTERPOSE(ssize_t, send, int socket, const void* bytes, size_t size, int flags) {
  return interposed_sendto(socket, bytes, size, flags, nullptr, 0);
}

INTERPOSE(ssize_t, writev, int descriptor, const iovec* parts, int count) {
  const msghdr message{.msg_iov = const_cast<iovec*>(parts),
                       .msg_iovlen = static_cast<size_t>(count)};
  if (is_tcp(descriptor)) return interposed_sendmsg(descriptor, &message, 0);
  const Transfer transfer{"write", descriptor, SO_SNDTIMEO};
  const ssize_t done = transfer([&] { return REAL(writev)(descriptor, parts, count); });
  return finish(transfer, parts_of(message), done,
                [&](const u8* bytes, size_t size) { return REAL(write)(descriptor, bytes, size); });
}

INTERPOSE(ssize_t, write, int descriptor, const void* bytes, size_t size) {
  if (is_device(descriptor)) return write_device(descriptor, bytes, size);
  const iovec part{const_cast<void*>(bytes), size};
  return interposed_writev(descriptor, &part, 1);
}

INTERPOSE(int, eventfd_write, int descriptor, u64 value) {
  return interposed_write(descriptor, &value, sizeof value) < 0 ? -1 : 0;
}

INTERPOSE(ssize_t, recvmsg, int socket, msghdr* message, int flags) {
  const Transfer transfer{"recv", socket, SO_RCVTIMEO, flags};
  const ssize_t done = transfer([&] { return REAL(recvmsg)(socket, message, flags); });
  if (is_tcp(socket)) message->msg_namelen = 0;
  if ((flags & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL || !is_stream(socket)) return done;
  return finish(transfer, parts_of(*message), done,
                [&](u8* bytes, size_t size) { return REAL(recv)(socket, bytes, size, flags); });
}

INTERPOSE(ssize_t, recvfrom, int socket, void* bytes, size_t size, int flags, sockaddr* from,
          socklen_t* from_size) {
  iovec part{bytes, size};
  msghdr message{from, from != nullptr ? *from_size : 0, &part, 1};
  const ssize_t result = interposed_recvmsg(socket, &message, flags);
  if (from != nullptr) *from_size = message.msg_namelen;
  return result;
}

INTERPOSE(ssize_t, recv, int socket, void* bytes, size_t size, int flags) {
  return interposed_recvfrom(socket, bytes, size, flags, nullptr, nullptr);
}

INTERPOSE(ssize_t, readv, int descriptor, const iovec* parts, int count) {
  return Transfer{"read", descriptor,
                  SO_RCVTIMEO}([&] { return REAL(readv)(descriptor, parts, count); });
}

INTERPOSE(ssize_t, read, int descriptor, void* bytes, size_t size) {
  if (is_device(descriptor)) return read_device(descriptor, bytes, size);
  const iovec part{bytes, size};
  return interposed_readv(descriptor, &part, 1);
}

INTERPOSE(int, eventfd_read, int descriptor, u64* value) {
  return interposed_read(descriptor, value, sizeof *value) < 0 ? -1 : 0;
}

// _FORTIFY_SOURCE replaces `read`, `recvfrom` and `recv` with these functions.

INTERPOSE(ssize_t, __read_chk, int descriptor, void* bytes, size_t size, size_t room) {
  if (size > room) std::abort();
  return interposed_read(descriptor, bytes, size);
}

INTERPOSE(ssize_t, __recvfrom_chk, int socket, void* bytes, size_t size, size_t room, int flags,
          sockaddr* from, socklen_t* from_size) {
  if (size > room) std::abort();
  return interposed_recvfrom(socket, bytes, size, flags, from, from_size);
}

INTERPOSE(ssize_t, __recv_chk, int socket, void* bytes, size_t size, size_t room, int flags) {
  if (size > room) std::abort();
  return interposed_recv(socket, bytes, size, flags);
}

}  // namespace qedsim::programs
