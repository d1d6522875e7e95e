// Tools for SMC-R. Debian 12 has no smc-tools.
#include <linux/smc.h>
#include <netinet/in.h>
#include <sys/wait.h>

#include <csignal>
#include <stdexcept>

#include "sim/linux/guest/netlink.h"
#include "sim/linux/guest/tools.h"

namespace qedsim::uml::guest {
namespace {

/// The default `port` of the `smc` workload.
constexpr std::uint16_t kSmcPort = 7473;

void copy_stream(int from, int to) {
  std::vector<char> bytes(1 << 16);
  while (const ssize_t length = checked(read(from, bytes.data(), bytes.size()), "read")) {
    // Unlike TCP's, a blocking write returns as soon as the send buffer is full.
    for (ssize_t done = 0; done < length;) {
      done += checked(write(to, bytes.data() + done, static_cast<size_t>(length - done)), "write");
    }
  }
}

Descriptor smc_socket(const sockaddr_storage& address) {
  // SMC's protocol 1 has its handshake on IPv6.
  const int protocol = address.ss_family == AF_INET6 ? 1 : 0;
  return Descriptor(checked(socket(AF_SMC, SOCK_STREAM, protocol), "socket"));
}

void serve_smc(bool echoes) {
  const bool has_ipv6 = setting("address").find(':') != std::string::npos;
  const sockaddr_storage any = socket_address(has_ipv6 ? "::" : "0.0.0.0", kSmcPort);
  Descriptor listener = smc_socket(any);
  const int yes = 1;
  checked(setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes), "setsockopt");
  checked(bind(*listener, reinterpret_cast<const sockaddr*>(&any), sizeof any), "bind");
  checked(listen(*listener, SOMAXCONN), "listen");
  checked(daemon(1, 1), "daemon");
  std::signal(SIGCHLD, SIG_IGN);
  while (true) {
    const Descriptor connection(checked(accept(*listener, nullptr, nullptr), "accept"));
    if (checked(fork(), "fork") != 0) continue;
    listener = {};
    return copy_stream(*connection, echoes ? *connection : STDOUT_FILENO);
  }
}

/// A child sends while the parent receives, so that an echo of any length can come back.
void call_smc(const std::string& ip) {
  const sockaddr_storage server = socket_address(ip, kSmcPort);
  const Descriptor connection = smc_socket(server);
  checked(connect(*connection, reinterpret_cast<const sockaddr*>(&server), sizeof server), ip);
  const pid_t sender = checked(fork(), "fork");
  if (sender == 0) {
    copy_stream(STDIN_FILENO, *connection);
    checked(shutdown(*connection, SHUT_WR), "shutdown");
    return;
  }
  copy_stream(*connection, STDOUT_FILENO);
  int status = 0;
  checked(waitpid(sender, &status, 0), "wait");
  if (status != 0) throw std::runtime_error("not all was sent");
}

}  // namespace

void smc_cat(const Words& words) {
  if (words.size() != 1) throw std::runtime_error("usage: smc-cat ADDRESS | -l | -e");
  if (words[0] == "-l" || words[0] == "-e") return serve_smc(words[0] == "-e");
  call_smc(words[0]);
}

void smc_pnet(const Words& words) {
  if (words.size() != 3) throw std::runtime_error("usage: smc-pnet PNETID NETDEV IBDEV");
  call_generic_netlink(SMCR_GENL_FAMILY_NAME, SMC_PNETID_ADD,
                       {{SMC_PNETID_NAME, words[0] + '\0'},
                        {SMC_PNETID_ETHNAME, words[1] + '\0'},
                        {SMC_PNETID_IBNAME, words[2] + '\0'}});
}

}  // namespace qedsim::uml::guest
