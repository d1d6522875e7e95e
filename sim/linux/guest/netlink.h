#pragma once

#include <initializer_list>
#include <utility>

#include "sim/linux/guest/system.h"

namespace qedsim::uml::guest {

/// Sends a request on a netlink socket. `body` is what follows the netlink header.
void send_netlink(const Descriptor& socket, std::uint16_t type, const std::string& body,
                  std::uint16_t flags = 0);
/// Returns the body of the next message. Throws if that message reports an error.
std::string receive_netlink(const Descriptor& socket);

/// An attribute's type, and its value. Text must include its final zero byte.
using Attribute = std::pair<std::uint16_t, std::string>;

/// Gives a command to a family of generic netlink, and waits for the acknowledgement.
void call_generic_netlink(const std::string& family, std::uint8_t command,
                          std::initializer_list<Attribute> attributes);

}  // namespace qedsim::uml::guest
