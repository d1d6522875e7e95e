#include "sim/scenario/hosts.h"

#include <random>

#include "sim/scenario/bind.h"
#include "sim/scenario/rtl/designs.h"

namespace qedsim::sim {
namespace {

constexpr wire::MacAddress kMacBase{0x02, 0, 0, 0, 0, 0};
constexpr wire::Gid kIpv4Base = wire::gid_of({10, 0, 0, 0});
constexpr wire::Gid kIpv6Base{0xfd};
/// The step between the addresses of one host's NICs. No group has more hosts than this.
constexpr u64 kNicStride = 1U << 16;
static_assert(kNicStride >= HostParams::kMaxHosts);

template <std::size_t N>
Bytes<N> advanced(Bytes<N> address, u64 steps) {
  for (std::size_t i = N; i-- > 0; steps >>= 8) {
    steps += address[i];
    address[i] = static_cast<u8>(steps);
  }
  return address;
}

wire::MacAddress mac_of(const Param<Text>& given, u64 steps) {
  const auto mac = wire::parse_mac(std::string(trim(*given)));
  if (!mac) given.refuse(fmt::format("'{}' is not an address such as 02:00:00:00:00:01", *given));
  if (wire::is_multicast(*mac)) given.refuse(fmt::format("'{}' is a multicast address", *given));
  return advanced(*mac, steps);
}

wire::Gid ip_of(const Param<Text>& given, u64 steps, wire::RoceMode mode) {
  if (mode == wire::RoceMode::kV1) given.refuse("RoCEv1 has no IP address; it uses the MAC");
  const auto ip = wire::parse_ip(std::string(trim(*given)));
  if (!ip) given.refuse(fmt::format("'{}' is not an IP address", *given));
  if (wire::is_ipv4(*ip) != (mode == wire::RoceMode::kV2Ipv4)) {
    given.refuse(fmt::format("'{}' does not suit nic.ip_version", *given));
  }
  const wire::Gid result = advanced(*ip, steps);
  if (wire::is_ipv4(result) != wire::is_ipv4(*ip)) given.refuse("the group runs out of addresses");
  return result;
}

verbs::PortAddress further_address(const verbs::PortAddress& first, u32 nic, const ParamBase& key) {
  verbs::PortAddress address = first;
  address.mac = advanced(first.mac, nic * kNicStride);
  address.gid = first.mode == wire::RoceMode::kV1 ? wire::link_local_gid(address.mac)
                                                  : advanced(first.gid, nic * kNicStride);
  if (wire::is_ipv4(address.gid) != wire::is_ipv4(first.gid) || wire::is_multicast(address.mac)) {
    key.refuse("the host runs out of addresses");
  }
  return address;
}

void claim(std::set<std::string>& taken, const std::string& value, const ParamBase& param) {
  if (!taken.insert(value).second) param.refuse(fmt::format("'{}' is used twice", value));
}

void claim_addresses(std::set<std::string>& taken, const HostSpec& host) {
  for (u32 nic = 0; nic < host.nics(); ++nic) {
    claim(taken, wire::to_string(host.address_of(nic).mac), host.params->mac);
    claim(taken, wire::to_string(host.address_of(nic).gid), host.params->ip);
  }
}

std::string too_many_hosts() {
  return fmt::format("more than the limit of {} hosts", HostParams::kMaxHosts);
}

class HostReader {
 public:
  HostReader(const Node* nic, std::filesystem::path folder)
      : nic_(nic), folder_(std::move(folder)) {}

  void read(const Node& entry) {
    entry.require(Node::Kind::kMapping, "a host, such as {name: a},");
    const std::shared_ptr<HostParams> params = read_params(entry, nullptr);
    require_name(params->name);
    const u32 count = params->count.has_value() ? *params->count : 1;
    if (list_.hosts.size() + count > HostParams::kMaxHosts) {
      params->count.refuse(too_many_hosts());
    }

    const Node* members = entry.find("members");
    const std::size_t first = list_.hosts.size();
    if (params->count.has_value()) claim(names_, *params->name, params->name);
    for (u32 index = 0; index < count; ++index) {
      const std::string name =
          *params->name + (params->count.has_value() ? std::to_string(index) : "");
      const Node* member = members != nullptr ? members->find(name) : nullptr;
      add(name, member != nullptr ? read_params(entry, member) : params, index, member);
    }
    if (members != nullptr) check_members(*members, std::span(list_.hosts).subspan(first));
    list_.resolved.children.push_back(resolve(entry, *params, first));
    const Node* design = entry.find("rtl");
    if (design != nullptr && !design->is_unset) make_design(*design, *params);
  }

  HostList take() {
    if (std::ranges::any_of(list_.hosts, &HostSpec::follows_wall_clock)) {
      std::random_device entropy;
      for (HostSpec& host : list_.hosts) host.address.boot_id = entropy();
    }
    return std::move(list_);
  }

 private:
  std::shared_ptr<HostParams> read_params(const Node& entry, const Node* member) {
    auto params = std::make_shared<HostParams>();
    if (nic_ != nullptr) bind(*nic_, params->nic);
    bind(entry, *params, {"members", "rtl"});
    if (member != nullptr) {
      for (const std::string_view key : {"name", "count"}) {
        if (const Node* found = member->find(key)) {
          throw InputError(found->key_origin, fmt::format("'{}' belongs to the whole group", key));
        }
      }
      bind(*member, *params);
    }
    params->nic.apply_model();
    validate_all(*params);
    params->nic.follow_algorithm();
    list_.params.push_back(params);
    if (params->socket.has_value()) resolve_socket(*params);
    if (*params->timed && !params->socket.has_value()) {
      params->timed.refuse("needs the key socket, on which the timed peer listens");
    }
    return params;
  }

  /// Makes the last host a user's design.
  void make_design(const Node& mapping, const HostParams& params) {
    if (params.count.has_value()) params.count.refuse("a design is one host, not a group");
    if (*params.nics > 1) params.nics.refuse("a design has one port");
    if (params.socket.has_value()) params.socket.refuse("a host has either a socket or rtl");
    auto [spec, resolved] = read_design(mapping, params.name, folder_);
    list_.hosts.back().design = std::move(spec);
    list_.resolved.children.back().children.push_back(std::move(resolved));
  }

  void resolve_socket(HostParams& params) {
    Param<Text>& socket = params.socket;
    if (params.count.has_value()) socket.refuse("belongs to one host, not to a group");
    if (*params.nics > 1) params.nics.refuse("a live peer has one port");
    if (socket->empty()) socket.refuse("is empty");
    // A path that was typed on the command line is relative to the working folder.
    const std::filesystem::path base = socket.origin().starts_with("--set") ? "" : folder_;
    socket = std::filesystem::absolute(base / *socket).lexically_normal().string();
    claim(addresses_, *socket, socket);
  }

  /// `number` counts all hosts from 1, and gives the default addresses. `ip_steps` and `mac_steps`
  /// are added to an address that the user gave.
  static verbs::PortAddress address_of(const HostParams& params, u64 number, u64 ip_steps,
                                       u64 mac_steps) {
    verbs::PortAddress address{.mode = params.nic.mode(),
                               .vlan = static_cast<u16>(*params.vlan),
                               .is_iwarp = params.nic.is_iwarp()};
    address.mac =
        params.mac.has_value() ? mac_of(params.mac, mac_steps) : advanced(kMacBase, number);
    if (params.ip.has_value()) {
      address.gid = ip_of(params.ip, ip_steps, address.mode);
    } else if (address.mode == wire::RoceMode::kV1) {
      address.gid = wire::link_local_gid(address.mac);
    } else {
      address.gid =
          advanced(address.mode == wire::RoceMode::kV2Ipv4 ? kIpv4Base : kIpv6Base, number);
    }
    return address;
  }

  void add(const std::string& name, const std::shared_ptr<HostParams>& params, u32 index,
           const Node* member) {
    const auto steps = [&](std::string_view key) {
      return member != nullptr && member->find(key) != nullptr ? 0 : index;
    };
    const verbs::PortAddress address =
        address_of(*params, list_.hosts.size() + 1, steps("ip"), steps("mac"));
    claim(names_, name, params->name);
    HostSpec host{name, params->count.has_value() ? *params->name : "", address, params};
    for (u32 nic = 1; nic < *params->nics; ++nic) {
      host.further_addresses.push_back(further_address(address, nic, params->nics));
    }
    claim_addresses(addresses_, host);
    list_.hosts.push_back(std::move(host));
  }

  static void check_members(const Node& members, std::span<const HostSpec> group) {
    members.require(Node::Kind::kMapping, "'members'");
    for (const Node& member : members.children) {
      if (std::ranges::find(group, member.key, &HostSpec::name) != group.end()) continue;
      throw InputError(member.key_origin,
                       fmt::format("unknown host '{}'; the group runs from {} to {}", member.key,
                                   group.front().name, group.back().name));
    }
  }

  /// Returns the host's entry with its defaults filled in. `nic` and `members` stay as written, so
  /// that they still act as overrides when the entry is read again.
  static Node resolve(const Node& entry, HostParams& params, std::size_t first) {
    const verbs::PortAddress address = address_of(params, first + 1, 0, 0);
    params.mac = wire::to_string(address.mac);
    // A member may use another protocol than its group, and would then refuse the group's address.
    if (address.mode != wire::RoceMode::kV1 && entry.find("members") == nullptr) {
      params.ip = wire::to_string(address.gid);
    }
    Node resolved = unbind(params);
    std::erase_if(resolved.children, [](const Node& child) { return child.key == "nic"; });
    for (const std::string_view key : {"nic", "members"}) {
      if (const Node* written = entry.find(key)) resolved.children.push_back(*written);
    }
    return resolved;
  }

  const Node* nic_;
  std::filesystem::path folder_;
  HostList list_{.resolved = {.kind = Node::Kind::kList, .key = "hosts"}};
  std::set<std::string> names_;
  std::set<std::string> addresses_;
};

}  // namespace

HostList read_hosts(const Node& hosts, const Node* nic, const std::filesystem::path& folder) {
  // Each entry has its own parameters, so reading too many would take gigabytes.
  if (hosts.children.size() > HostParams::kMaxHosts) {
    throw InputError(hosts.children[HostParams::kMaxHosts].origin, too_many_hosts());
  }
  HostReader reader(nic, folder);
  for (const Node& entry : hosts.children) reader.read(entry);
  return reader.take();
}

void give_nics(std::span<HostSpec> hosts, std::span<const u32> counts, const ParamBase& file) {
  std::set<std::string> addresses;
  for (std::size_t index = 0; index < hosts.size(); ++index) {
    HostSpec& host = hosts[index];
    const HostParams& params = *host.params;
    const u32 count = counts[index];
    const std::string links =
        fmt::format("gives '{}' {} link{}", host.name, count, count == 1 ? "" : "s");
    if (params.nics.has_value() && *params.nics != count) {
      params.nics.refuse(fmt::format("is {}, but the topology file {}", *params.nics, links));
    }
    if (count > 1 && host.is_peer())
      file.refuse(fmt::format("{}, but {} has one port", links, host.kind_of_peer()));
    if (count > HostParams::kMaxNics) {
      file.refuse(fmt::format("{}, and a host has at most {} NICs", links, HostParams::kMaxNics));
    }
    while (host.nics() < count)
      host.further_addresses.push_back(further_address(host.address, host.nics(), file));
    claim_addresses(addresses, host);
  }
}

}  // namespace qedsim::sim
