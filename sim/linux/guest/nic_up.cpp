// nic-up: gives each NIC the scenario's settings, and waits until it can be used. Init does this
// at boot. A command does it after it has bound the driver again.
#include <net/if.h>
#include <net/route.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
// The kernel's headers leave out what the C library has defined, so they must come second.
#include <linux/devlink.h>
#include <linux/if_vlan.h>
#include <linux/ipv6.h>
#include <linux/sockios.h>

#include <stdexcept>

#include "sim/linux/guest/netlink.h"
#include "sim/linux/guest/tools.h"

namespace qedsim::uml::guest {
namespace {

/// These are the prefixes that qedsim's own SMC-R hosts announce by default.
constexpr std::uint32_t kIpv4Mask = 0xffff'ff00;
constexpr std::uint32_t kIpv6PrefixLength = 64;
constexpr useconds_t kPollMicroseconds = 1000;

/// It is no error if the thing to be added exists already.
void control(int family, unsigned long request, void* argument, const std::string& what) {
  const Descriptor any(checked(socket(family, SOCK_DGRAM, 0), "socket"));
  if (ioctl(*any, request, argument) != 0 && errno != EEXIST) fail(what);
}

ifreq request_for(const std::string& interface) {
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  return request;
}

void set_up(const std::string& interface) {
  ifreq request = request_for(interface);
  control(AF_INET, SIOCGIFFLAGS, &request, interface);
  request.ifr_flags |= IFF_UP;
  control(AF_INET, SIOCSIFFLAGS, &request, "opening " + interface);
}

std::string add_vlan(const std::string& interface, const std::string& id) {
  vlan_ioctl_args request{.cmd = ADD_VLAN_CMD};
  interface.copy(request.device1, sizeof request.device1 - 1);
  request.u.VID = std::stoi(id);
  control(AF_INET, SIOCSIFVLAN, &request, "VLAN " + id);
  return interface + "." + id;
}

sockaddr ipv4_address(std::uint32_t number) {
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(number)}};
  return value_at<sockaddr>(bytes_of(address), 0);
}

/// The fabric has no routers, so the default route leads straight to the wire.
void add_ipv4(std::string interface, const sockaddr& address, bool is_default) {
  ifreq request = request_for(interface);
  request.ifr_addr = address;
  control(AF_INET, SIOCSIFADDR, &request, "the address of " + interface);
  request.ifr_netmask = ipv4_address(kIpv4Mask);
  control(AF_INET, SIOCSIFNETMASK, &request, "the netmask of " + interface);
  rtentry route{.rt_dst = ipv4_address(0),
                .rt_genmask = ipv4_address(0),
                .rt_flags = RTF_UP,
                .rt_dev = interface.data()};
  if (is_default) control(AF_INET, SIOCADDRT, &route, "the default route");
}

void add_ipv6(const std::string& interface, const sockaddr_in6& address, bool is_default) {
  const auto index = static_cast<int>(if_nametoindex(interface.c_str()));
  in6_ifreq request{address.sin6_addr, kIpv6PrefixLength, index};
  control(AF_INET6, SIOCSIFADDR, &request, "the address of " + interface);
  in6_rtmsg route{.rtmsg_flags = RTF_UP, .rtmsg_ifindex = index};
  if (is_default) control(AF_INET6, SIOCADDRT, &route, "the default route");
}

/// Where IPv6 is not used, its announcements would only clutter the captures.
void set_ipv6(const std::string& interface) {
  const std::string folder = "/proc/sys/net/ipv6/conf/" + interface;
  write_text(folder + "/accept_dad", "0");
  write_text(folder + "/router_solicitations", "0");
  if (setting("ipv6").empty()) write_text(folder + "/disable_ipv6", "1");
}

/// After a fatal error, such as a ramrod that is never answered, devlink would have qed dump the
/// registers. The dump needs the debug tables of the vendor's firmware file, and crashes without.
void disable_register_dump(const std::string& pci_address) {
  call_generic_netlink(DEVLINK_GENL_NAME, DEVLINK_CMD_HEALTH_REPORTER_SET,
                       {{DEVLINK_ATTR_BUS_NAME, std::string("pci") + '\0'},
                        {DEVLINK_ATTR_DEV_NAME, pci_address + '\0'},
                        {DEVLINK_ATTR_HEALTH_REPORTER_NAME, std::string("fw_fatal") + '\0'},
                        {DEVLINK_ATTR_HEALTH_REPORTER_AUTO_DUMP, {'\0'}},
                        {DEVLINK_ATTR_HEALTH_REPORTER_AUTO_RECOVER, {'\0'}}});
}

/// The name of the one device that `driver` has made in a folder of the PCI function.
std::string device_in(const std::string& folder, const std::string& driver) {
  const Words names = access(folder.c_str(), F_OK) == 0 ? list_folder(folder) : Words();
  if (names.empty()) throw std::runtime_error(driver + " has made no device in " + folder);
  return names.front();
}

void use_roce_v1(const std::string& rdma_device) {
  const std::string folder = "/sys/kernel/config/rdma_cm/" + rdma_device;
  make_folder(folder);
  write_text(folder + "/ports/1/default_roce_mode", "IB/RoCE v1");
}

void bring_up(std::size_t nic, const std::string& ip) {
  const std::string pci_address = "0000:00:0" + std::to_string(nic) + ".0";
  const std::string function = "/sys/bus/pci/devices/" + pci_address;
  const std::string port = device_in(function + "/net", "qede");
  disable_register_dump(pci_address);
  write_text("/sys/class/net/" + port + "/mtu", setting("mtu"));
  set_ipv6(port);
  set_up(port);

  const std::string vlan = setting("vlan");
  const std::string interface = vlan.empty() ? port : add_vlan(port, vlan);
  set_ipv6(interface);
  set_up(interface);
  const std::string address = bytes_of(socket_address(ip, 0));
  if (value_at<sockaddr>(address, 0).sa_family == AF_INET) {
    add_ipv4(interface, value_at<sockaddr>(address, 0), nic == 0);
  } else {
    add_ipv6(interface, value_at<sockaddr_in6>(address, 0), nic == 0);
  }

  const std::string rdma_device = device_in(function + "/infiniband", "qedr");
  if (!setting("roce_v1").empty()) use_roce_v1(rdma_device);
  // The first sleep also lets the kernel's workers fill the GID table.
  do {
    usleep(kPollMicroseconds);
  } while (read_text("/sys/class/net/" + port + "/carrier") != "1\n");
}

}  // namespace

void nic_up(const Words& words) {
  if (!words.empty()) throw std::runtime_error("takes no arguments");
  set_up("lo");
  const Words addresses = settings("address");
  for (std::size_t nic = 0; nic < addresses.size(); ++nic) bring_up(nic, addresses[nic]);
}

}  // namespace qedsim::uml::guest
