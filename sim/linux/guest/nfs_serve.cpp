// nfs-serve FOLDER: exports the folder to all clients, with the kernel's NFSv3 server on RDMA. A
// child stays behind to do the little that the server needs of rpcbind and mountd.
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/nfsd/export.h>
#include <poll.h>
#include <sys/mount.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "sim/linux/guest/tools.h"

namespace qedsim::uml::guest {
namespace {

constexpr std::uint16_t kRpcbindPort = 111;
constexpr std::uint16_t kMountPort = 20048;
constexpr std::uint32_t kRpcbindProgram = 100000;
constexpr std::uint32_t kMountProgram = 100005;
constexpr std::uint32_t kLastFragment = 0x8000'0000;

// The server asks about clients and exports through caches, whose entries expire at a time of day.
const std::string kCaches = "/proc/net/rpc/";
const std::string kNeverExpires = " 2147483647 ";

struct Export {
  std::string path;
  std::string root_handle;
};

std::string xdr(std::initializer_list<std::uint32_t> numbers) {
  std::string bytes;
  for (const std::uint32_t number : numbers) bytes += bytes_of(htonl(number));
  return bytes;
}

std::uint32_t take_number(std::string_view& bytes) {
  const std::uint32_t number = ntohl(value_at<std::uint32_t>(bytes, 0));
  bytes.remove_prefix(std::min<std::size_t>(bytes.size(), 4));
  return number;
}

std::string_view take_opaque(std::string_view& bytes) {
  const std::size_t length = take_number(bytes);
  const std::string_view value = bytes.substr(0, length);
  bytes.remove_prefix(std::min(bytes.size(), (length + 3) / 4 * 4));
  return value;
}

/// Returns the reply from its accept_stat on (RFC 5531, section 9; RFC 1813, section 5.2).
std::string results_of(std::uint32_t program, std::uint32_t procedure, std::string_view arguments,
                       const Export& exported) {
  constexpr std::uint32_t kSuccess = 0;
  constexpr std::uint32_t kProcedureUnavailable = 3;
  constexpr std::uint32_t kNoSuchFolder = 2;
  constexpr std::uint32_t kAuthSys = 1;
  const bool is_unmount = program == kMountProgram && procedure == 3;
  if (procedure == 0 || is_unmount) return xdr({kSuccess});
  // The server registers and unregisters its programs, and only needs to hear that it has.
  if (program == kRpcbindProgram && procedure <= 2) return xdr({kSuccess, 1});
  if (program != kMountProgram || procedure != 1) return xdr({kProcedureUnavailable});
  if (take_opaque(arguments) != exported.path) return xdr({kSuccess, kNoSuchFolder});
  const std::string& handle = exported.root_handle;
  return xdr({kSuccess, 0, static_cast<std::uint32_t>(handle.size())}) + handle +
         xdr({1, kAuthSys});
}

/// Returns false once the connection has ended.
bool answer_call(int connection, const Export& exported) {
  constexpr std::uint32_t kLongestCall = 4096;
  std::uint32_t mark = 0;
  if (recv(connection, &mark, sizeof mark, MSG_WAITALL) != sizeof mark) return false;
  std::string record(std::min(ntohl(mark) & ~kLastFragment, kLongestCall), '\0');
  if (recv(connection, record.data(), record.size(), MSG_WAITALL) <= 0) return false;

  std::string_view call = record;
  std::array<std::uint32_t, 6> header{};
  for (std::uint32_t& number : header) number = take_number(call);
  const auto [xid, direction, rpc_version, program, version, procedure] = header;
  // The credential and the verifier each have a flavour and a body.
  for (int part = 0; part < 2; ++part) {
    take_number(call);
    take_opaque(call);
  }
  std::string reply = xdr({xid, 1, 0, 0, 0}) + results_of(program, procedure, call, exported);
  reply.insert(0, xdr({kLastFragment | static_cast<std::uint32_t>(reply.size())}));
  return send(connection, reply.data(), reply.size(), MSG_NOSIGNAL) > 0;
}

/// The question is a line with a class and an address. The answer repeats it, and adds the domain.
void admit_client(int channel) {
  std::string line(256, '\0');
  if (read(channel, line.data(), line.size()) <= 0) return;
  line = line.substr(0, line.find('\n')) + kNeverExpires + "*\n";
  checked(write(channel, line.data(), line.size()), "auth.unix.ip");
}

Descriptor listen_on(std::uint16_t port) {
  Descriptor listener(checked(socket(AF_INET6, SOCK_STREAM, 0), "socket"));
  const sockaddr_storage any = socket_address("::", port);
  checked(bind(*listener, reinterpret_cast<const sockaddr*>(&any), sizeof any), "bind");
  checked(listen(*listener, SOMAXCONN), "listen");
  return listener;
}

[[noreturn]] void answer_for_ever(int clients, int rpcbind, int mountd, const Export& exported) {
  std::vector<pollfd> watched{{clients, POLLIN}, {rpcbind, POLLIN}, {mountd, POLLIN}};
  while (true) {
    checked(poll(watched.data(), watched.size(), -1), "poll");
    const auto ready = std::ranges::find_if(watched, &pollfd::revents);
    if (ready->fd == clients) {
      admit_client(clients);
    } else if (ready->fd == rpcbind || ready->fd == mountd) {
      watched.push_back({checked(accept(ready->fd, nullptr, nullptr), "accept"), POLLIN});
    } else if (!answer_call(ready->fd, exported)) {
      close(ready->fd);
      watched.erase(ready);
    }
  }
}

/// Exports the folder to the domain `*`, as file system 0, and returns the handle of its root.
std::string export_folder(const std::string& path) {
  constexpr int kOptions = NFSEXP_INSECURE_PORT | NFSEXP_NOSUBTREECHECK | NFSEXP_FSID;
  // A domain exists only while a client belongs to it.
  write_text(kCaches + "auth.unix.ip/channel", "nfsd 127.0.0.1" + kNeverExpires + "*\n");
  write_text(kCaches + "nfsd.export/channel",
             "* " + path + kNeverExpires + std::to_string(kOptions) + " 65534 65534 0\n");
  write_text(kCaches + "nfsd.fh/channel", "* 1 \\x00000000" + kNeverExpires + path + "\n");

  const Descriptor file = open_file("/proc/fs/nfsd/filehandle", O_RDWR);
  std::string text = "* " + path + " 64\n";
  checked(write(*file, text.data(), text.size()), "the handle of " + path);
  text.assign(256, '\0');
  checked(read(*file, text.data(), text.size()), "the handle of " + path);
  std::string handle;
  // The answer is \x, and then two hexadecimal digits for each byte.
  for (std::size_t at = 2; text.at(at) != '\n'; at += 2) {
    handle += static_cast<char>(std::stoi(text.substr(at, 2), nullptr, 16));
  }
  return handle;
}

}  // namespace

void nfs_serve(const Words& words) {
  if (words.size() != 1 || !words[0].starts_with('/')) {
    throw std::runtime_error("usage: nfs-serve /FOLDER");
  }
  checked(mount("nfsd", "/proc/fs/nfsd", "nfsd", 0, nullptr), "mount nfsd");
  const Export exported{words[0], export_folder(words[0])};
  const Descriptor clients = open_file(kCaches + "auth.unix.ip/channel", O_RDWR);
  const Descriptor rpcbind = listen_on(kRpcbindPort);
  const Descriptor mountd = listen_on(kMountPort);
  if (checked(fork(), "fork") == 0) answer_for_ever(*clients, *rpcbind, *mountd, exported);
  write_text("/proc/fs/nfsd/portlist", "rdma 20049\n");
  write_text("/proc/fs/nfsd/threads", "4\n");
}

}  // namespace qedsim::uml::guest
