#include "sim/programs/sockets/network.h"

#include <fcntl.h>

#include "sim/programs/host/identity.h"
#include "sim/programs/host/machine.h"
#include "sim/programs/host/world.h"
#include "sim/programs/sockets/tcp_socket.h"
#include "sim/programs/sockets/udp_socket.h"

namespace qedsim::programs {

int Network::open_socket(Syscall& call) {
  const int family = call.int_argument(0);
  const int flags = call.int_argument(1) & (SOCK_NONBLOCK | SOCK_CLOEXEC);
  const int type = call.int_argument(1) & ~flags;
  const int protocol = call.int_argument(2);
  if (type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP)) {
    return call.install(std::make_shared<TcpSocket>(*this, family), flags);
  }
  if (type == SOCK_DGRAM && (protocol == 0 || protocol == IPPROTO_UDP)) {
    return call.install(std::make_shared<UdpSocket>(*this, family), flags);
  }
  if (type < 0 || type > SOCK_PACKET) throw SyscallError(EINVAL);
  throw SyscallError(
      type == SOCK_STREAM || type == SOCK_DGRAM ? EPROTONOSUPPORT : ESOCKTNOSUPPORT,
      fmt::format("an IP socket of type {} and protocol {} is not supported; TCP and UDP are", type,
                  protocol));
}

sockets::Stack& Network::stack() const { return *machine_.adapter().sockets; }

bool Network::is_own(const wire::Gid& ip) const {
  return is_loopback(ip) || ip == stack().source_for(ip);
}

bool Network::is_broadcast(const wire::Gid& ip) const {
  const wire::Gid own = machine_.adapter().address.ip();
  if (ip == sockets::kBroadcast) return true;
  if (!wire::is_ipv4(ip) || !wire::is_ipv4(own) || ip.back() != 0xff) return false;
  if (machine_.world().host_at(ip) != nullptr) return false;
  const auto number = [](const wire::Gid& address) {
    return ntohl(std::bit_cast<u32>(wire::ipv4_of(address)));
  };
  return number(ip) == (number(own) | ~u32{0} >> prefix_length(own, machine_.world().cluster()));
}

bool Network::uses_management_network() const {
  return machine_.world().cluster().has_management_network;
}

sockets::Stack* Network::stack_at(const wire::Gid& ip) const {
  const sim::Adapter* adapter = machine_.world().adapter_at(ip);
  return adapter != nullptr ? adapter->sockets.get() : nullptr;
}

void Network::rouse(const wire::Gid& ip) const {
  try {
    if (sockets::Stack* other = stack_at(ip)) other->start();
  } catch (const verbs::Error& error) {
    throw SyscallError(EHOSTUNREACH, fmt::format("the NIC at {} has not started: {}",
                                                 wire::to_string(ip), error.what()));
  }
}

sockets::Route Network::route(const wire::Gid& bound, const wire::Gid& ip) const {
  const bool is_bound = is_own(bound);
  if (is_bound && wire::is_ipv4(bound) != wire::is_ipv4(ip)) throw SyscallError(ENETUNREACH);
  if (is_own(ip)) {
    return {is_bound ? bound : is_loopback(ip) ? loopback_like(ip) : ip, &stack()};
  }
  if (is_multicast(ip)) throw SyscallError(ENETUNREACH, "IP multicast is not supported");
  const std::optional<wire::Gid> source = stack().source_for(ip);
  if (!source) throw SyscallError(ENETUNREACH);
  if (is_loopback(bound)) throw SyscallError(EINVAL);
  return {*source, uses_management_network() ? stack_at(ip) : nullptr};
}

std::vector<sockets::Route> Network::broadcast_routes(const wire::Gid& bound) const {
  const wire::Gid source = route(bound, sockets::kBroadcast).source;
  if (!uses_management_network()) return {{source, &stack()}, {source}};
  std::vector<sockets::Route> routes;
  for (const auto& host : machine_.world().cluster().hosts) {
    for (const sim::Adapter& adapter : host->adapters()) {
      if (adapter.sockets) routes.push_back({source, adapter.sockets.get()});
    }
  }
  return routes;
}

}  // namespace qedsim::programs
