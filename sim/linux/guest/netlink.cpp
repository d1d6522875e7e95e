#include "sim/linux/guest/netlink.h"

#include <linux/genetlink.h>

#include <stdexcept>

namespace qedsim::uml::guest {
namespace {

constexpr std::size_t aligned(std::size_t size) { return (size + 3) / 4 * 4; }

std::string generic_message(std::uint8_t command, std::initializer_list<Attribute> attributes) {
  std::string body = bytes_of(genlmsghdr{.cmd = command, .version = 1});
  for (const auto& [type, value] : attributes) {
    body += bytes_of(nlattr{static_cast<std::uint16_t>(sizeof(nlattr) + value.size()), type});
    body += value;
    body.resize(aligned(body.size()));
  }
  return body;
}

std::uint16_t find_family(const Descriptor& socket, const std::string& name) {
  send_netlink(socket, GENL_ID_CTRL,
               generic_message(CTRL_CMD_GETFAMILY, {{CTRL_ATTR_FAMILY_NAME, name + '\0'}}));
  const std::string answer = receive_netlink(socket);
  for (std::size_t at = sizeof(genlmsghdr); at < answer.size();) {
    const auto attribute = value_at<nlattr>(answer, at);
    if (attribute.nla_type == CTRL_ATTR_FAMILY_ID) {
      return value_at<std::uint16_t>(answer, at + sizeof attribute);
    }
    at += aligned(attribute.nla_len);
  }
  throw std::runtime_error("the kernel has no netlink family " + name);
}

}  // namespace

void send_netlink(const Descriptor& socket, std::uint16_t type, const std::string& body,
                  std::uint16_t flags) {
  const nlmsghdr header{.nlmsg_len = static_cast<std::uint32_t>(sizeof(nlmsghdr) + body.size()),
                        .nlmsg_type = type,
                        .nlmsg_flags = static_cast<std::uint16_t>(NLM_F_REQUEST | flags)};
  const std::string message = bytes_of(header) + body;
  checked(send(*socket, message.data(), message.size(), 0), "netlink");
}

std::string receive_netlink(const Descriptor& socket) {
  std::string message(16384, '\0');
  const ssize_t size = checked(recv(*socket, message.data(), message.size(), 0), "netlink");
  message.resize(static_cast<std::size_t>(size));
  if (value_at<nlmsghdr>(message, 0).nlmsg_type == NLMSG_ERROR) {
    errno = -value_at<nlmsgerr>(message, sizeof(nlmsghdr)).error;
    if (errno != 0) fail("netlink");
  }
  return message.substr(sizeof(nlmsghdr));
}

void call_generic_netlink(const std::string& family, std::uint8_t command,
                          std::initializer_list<Attribute> attributes) {
  const Descriptor link(checked(socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC), "netlink"));
  send_netlink(link, find_family(link, family), generic_message(command, attributes), NLM_F_ACK);
  receive_netlink(link);
}

}  // namespace qedsim::uml::guest
