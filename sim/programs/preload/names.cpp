// Interposes the functions that report the host's name and address.
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include <cstdlib>

#include "sim/programs/preload/link.h"
#include "sim/programs/socket_address.h"

namespace qedsim::programs {

INTERPOSE(int, gethostname, char* name, size_t room) {
  const char* own = Link::settings().host_name.data();
  std::strncpy(name, own, room);
  return std::strlen(own) < room ? 0 : fail_with(ENAMETOOLONG);
}

/// Resolves only numeric addresses and the host's own name, so that no DNS query leaves the
/// simulation.
INTERPOSE(int, getaddrinfo, const char* node, const char* service, const addrinfo* given,
          addrinfo** found) {
  addrinfo hints = given != nullptr ? *given : addrinfo{};
  hints.ai_flags = (hints.ai_flags & ~AI_ADDRCONFIG) | AI_NUMERICHOST;
  if (node != nullptr && (std::strcmp(node, "localhost") == 0 ||
                          std::strcmp(node, Link::settings().host_name.data()) == 0)) {
    node = nullptr;
    hints.ai_flags &= ~(AI_PASSIVE | AI_CANONNAME);
    if (service == nullptr) service = "0";
  }
  if (node == nullptr && hints.ai_family == AF_UNSPEC) {
    hints.ai_family = wire::is_ipv4(Link::settings().ip) ? AF_INET : AF_INET6;
  }
  return REAL(getaddrinfo)(node, service, &hints, found);
}

/// Reports one interface. It is a single allocation, as `freeifaddrs` expects.
INTERPOSE(int, getifaddrs, ifaddrs** list) {
  struct Interface {
    ifaddrs entry;
    sockaddr_in6 address;
    sockaddr_in6 netmask;
  };
  auto* interface = static_cast<Interface*>(std::malloc(sizeof(Interface)));
  if (interface == nullptr) return -1;
  const wire::Gid& ip = Link::settings().ip;
  constexpr wire::Gid kIpv6Mask{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
  const wire::Gid mask = wire::is_ipv4(ip) ? wire::gid_of({0xff}) : kIpv6Mask;
  *interface = {{.ifa_name = const_cast<char*>("eth0"),
                 .ifa_flags = IFF_UP | IFF_RUNNING,
                 .ifa_addr = reinterpret_cast<sockaddr*>(&interface->address),
                 .ifa_netmask = reinterpret_cast<sockaddr*>(&interface->netmask)},
                IpEndpoint{ip}.to_socket_address(),
                IpEndpoint{mask}.to_socket_address()};
  *list = &interface->entry;
  return 0;
}

}  // namespace qedsim::programs
