// Emulates TCP between programs. Each socket is a unix socket in the abstract namespace, named by
// the run, the simulated host and the port. No port of the real machine is opened or reachable.
#include <sys/un.h>
#include <unistd.h>

#include "sim/programs/preload/transfers.h"
#include "sim/programs/socket_address.h"

namespace qedsim::programs {
namespace {

/// `connect` waits this long for a listener, because a client and its server often start together.
constexpr Time kConnectTimeout = 1s;
constexpr u16 kFirstEphemeralPort = 32768;

struct UnixName {
  static UnixName of(const IpEndpoint& endpoint) {
    return {.network = Link::settings().network, .endpoint = endpoint};
  }
  [[nodiscard]] const sockaddr* address() const { return reinterpret_cast<const sockaddr*>(this); }

  sa_family_t family = AF_UNIX;
  std::array<char, 2> abstract{};
  decltype(Settings::network) network{};
  IpEndpoint endpoint{};
};

const wire::Gid& own_ip() { return Link::settings().ip; }

int bind_port(int socket, u16 port) {
  const auto attempt = [&](u16 candidate) {
    const UnixName name = UnixName::of({own_ip(), candidate});
    return raw_syscall(SYS_bind, socket, &name, sizeof name);
  };
  if (port != 0) return static_cast<int>(with_errno(attempt(port)));
  i64 result = -EADDRINUSE;
  for (port = kFirstEphemeralPort; port != 0 && result == -EADDRINUSE; ++port) {
    result = attempt(port);
  }
  return static_cast<int>(with_errno(result));
}

/// `call` is `getsockname` or `getpeername`.
int report_name(long call, int socket, sockaddr* address, socklen_t* size) {
  UnixName name;
  socklen_t name_size = sizeof name;
  const i64 result = raw_syscall(call, socket, &name, &name_size);
  const bool is_named = name_size == sizeof name && name.network == Link::settings().network;
  if (result < 0 || (!is_named && !is_tcp(socket))) {
    return static_cast<int>(with_errno(raw_syscall(call, socket, address, size)));
  }
  const bool is_ipv6 = role_of(socket) == Role::kIpv6Socket;
  if (!is_named && !is_ipv6) name.endpoint.ip = wire::gid_of({});
  const sockaddr_in6 found = name.endpoint.to_socket_address(is_ipv6);
  const socklen_t found_size = found.sin6_family == AF_INET ? sizeof(sockaddr_in) : sizeof found;
  std::memcpy(address, &found, std::min(*size, found_size));
  *size = found_size;
  return 0;
}

/// Abstract socket names have no permissions, so connections from other users are rejected here.
int accept_own(int listener, int flags) {
  while (true) {
    const int socket = REAL(accept4)(listener, nullptr, nullptr, flags);
    ucred peer{};
    socklen_t size = sizeof peer;
    if (socket < 0 || !is_tcp(listener)) return socket;
    raw_syscall(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    if (peer.uid == geteuid()) return socket;
    raw_syscall(SYS_close, socket);
  }
}

/// Returns 0 or an errno value.
int await_connection(int socket, const sockaddr* address, socklen_t size, Time deadline) {
  i64 result = 0;
  const int error = await({"connect", kDescriptors, deadline}, [&] {
    result =
        without_blocking(socket, [&] { return raw_syscall(SYS_connect, socket, address, size); });
    return result != -EAGAIN && (result != -ECONNREFUSED || deadline == kForever);
  });
  if (result == 0) Link::own().notify_threads(kDescriptors);
  return error == EINTR ? EINTR : static_cast<int>(-result);
}

}  // namespace

INTERPOSE(int, socket, int family, int type, int protocol) {
  if (family == AF_UNIX) return REAL(socket)(family, type, protocol);
  // The RDMA libraries first query netlink, which would list the real machine's devices. They work
  // without it, so this failure is not logged.
  if (family == AF_NETLINK) return fail_with(EAFNOSUPPORT);
  const bool is_ip = family == AF_INET || family == AF_INET6;
  if (!is_ip || (type & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) != SOCK_STREAM) {
    return unsupported("socket, other than TCP or unix", EAFNOSUPPORT);
  }
  const int socket = REAL(socket)(AF_UNIX, type, 0);
  set_role(socket, family == AF_INET ? Role::kIpv4Socket : Role::kIpv6Socket);
  return socket;
}

INTERPOSE(int, bind, int socket, const sockaddr* address, socklen_t size) {
  const auto endpoint = IpEndpoint::of(address, size);
  if (!endpoint) return REAL(bind)(socket, address, size);
  if (!endpoint->is_local_to(own_ip())) return fail_with(EADDRNOTAVAIL);
  return bind_port(socket, endpoint->port);
}

INTERPOSE(int, listen, int socket, int backlog) {
  // Bind to an ephemeral port. This fails harmlessly if the socket is already bound.
  if (is_tcp(socket)) bind_port(socket, 0);
  const i64 result = raw_syscall(SYS_listen, socket, backlog);
  Link::own().notify_threads(kDescriptors);
  return static_cast<int>(with_errno(result));
}

INTERPOSE(int, connect, int socket, const sockaddr* address, socklen_t size) {
  int error = 0;
  if (auto endpoint = IpEndpoint::of(address, size)) {
    if (endpoint->is_local_to(own_ip())) endpoint->ip = own_ip();
    bind_port(socket, 0);
    const UnixName name = UnixName::of(*endpoint);
    error =
        await_connection(socket, name.address(), sizeof name, Link::own().now() + kConnectTimeout);
  } else {
    error = await_connection(socket, address, size, kForever);
  }
  return error == 0 ? 0 : fail_with(error == EAGAIN ? ETIMEDOUT : error);
}

INTERPOSE(int, getsockname, int socket, sockaddr* address, socklen_t* size) {
  return report_name(SYS_getsockname, socket, address, size);
}

INTERPOSE(int, getpeername, int socket, sockaddr* address, socklen_t* size) {
  return report_name(SYS_getpeername, socket, address, size);
}

INTERPOSE(int, accept4, int listener, sockaddr* peer, socklen_t* size, int flags) {
  const Transfer transfer{"accept", listener, SO_RCVTIMEO};
  const auto socket = static_cast<int>(transfer([&] { return accept_own(listener, flags); }));
  if (socket < 0) return -1;
  set_role(socket, role_of(listener));
  if (peer != nullptr) interposed_getpeername(socket, peer, size);
  return socket;
}

INTERPOSE(int, accept, int listener, sockaddr* peer, socklen_t* size) {
  return interposed_accept4(listener, peer, size, 0);
}

INTERPOSE(int, shutdown, int socket, int how) {
  const i64 result = raw_syscall(SYS_shutdown, socket, how);
  Link::own().notify_threads(kDescriptors);
  return static_cast<int>(with_errno(result));
}

/// TCP and IP options are accepted and have no effect.
INTERPOSE(int, setsockopt, int socket, int level, int option, const void* value, socklen_t size) {
  const i64 result = raw_syscall(SYS_setsockopt, socket, level, option, value, size);
  return result == -EOPNOTSUPP && is_tcp(socket) ? 0 : static_cast<int>(with_errno(result));
}

INTERPOSE(int, getsockopt, int socket, int level, int option, void* value, socklen_t* size) {
  if (level == SOL_SOCKET || !is_tcp(socket)) {
    return REAL(getsockopt)(socket, level, option, value, size);
  }
  std::memset(value, 0, *size);
  return 0;
}

}  // namespace qedsim::programs
