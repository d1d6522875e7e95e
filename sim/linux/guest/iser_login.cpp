// iser-login ADDRESS TARGET: logs in to an iSER target that asks for no authentication, and scans
// its LUNs. The kernel's initiator leaves this to user space. Nothing stays behind, so a session
// whose connection fails is not recovered.
#include <arpa/inet.h>
#include <linux/netlink.h>

#include <array>
#include <deque>
#include <stdexcept>

#include "sim/linux/guest/netlink.h"
#include "sim/linux/guest/tools.h"

namespace qedsim::uml::guest {
namespace {

constexpr std::uint16_t kIscsiPort = 3260;
constexpr std::uint32_t kConnectMilliseconds = 30'000;
constexpr std::size_t kPduHeaderBytes = 48;

/// The messages of NETLINK_ISCSI, as numbered in Linux's include/scsi/iscsi_if.h. That header is
/// not among those that are installed for programs.
enum class IscsiMessage : std::uint32_t {
  kCreateConnection = 13,
  kBindConnection = 15,
  kSetParameter = 16,
  kStartConnection = 17,
  kSendPdu = 19,
  kConnectEndpoint = 22,
  kPollEndpoint = 23,
  kCreateBoundSession = 28,
  kPduReceived = 101,
  kConnectionError = 102,
  kRequestFailed = 103,
};

/// The start of each such message. What the numbers mean depends on its type.
struct IscsiEvent {
  using Arguments = std::array<std::uint32_t, 6>;

  IscsiMessage type;
  std::int32_t error;
  std::uint64_t transport;
  Arguments arguments;
  std::array<std::uint32_t, 4> results;
};

/// A key of the login (RFC 7143, section 13).
struct LoginKey {
  const char* name;
  const char* offer;
  /// The number under which the kernel takes the agreed value, or -1.
  int parameter = -1;
};

constexpr std::array<LoginKey, 17> kLoginKeys{{
    {"InitiatorName", "iqn.2025-01.invalid.qedsim:initiator"},
    {"SessionType", "Normal"},
    {"HeaderDigest", "None"},
    {"DataDigest", "None"},
    {"RDMAExtensions", "Yes"},
    {"InitiatorRecvDataSegmentLength", "8192"},
    {"TargetRecvDataSegmentLength", "8192", 1},
    {"InitialR2T", "Yes", 4},
    {"MaxOutstandingR2T", "1", 5},
    {"ImmediateData", "Yes", 6},
    {"FirstBurstLength", "65536", 7},
    {"MaxBurstLength", "262144", 8},
    {"DataPDUInOrder", "Yes", 9},
    {"DataSequenceInOrder", "Yes", 10},
    {"ErrorRecoveryLevel", "0", 11},
    {"DefaultTime2Wait", "0"},
    {"DefaultTime2Retain", "0"},
}};

class Initiator {
 public:
  Initiator() {
    // The target's PDUs and the connection's errors are sent to multicast group 1.
    const sockaddr_nl own{.nl_family = AF_NETLINK, .nl_groups = 1};
    checked(bind(*link_, reinterpret_cast<const sockaddr*>(&own), sizeof own), "bind");
  }

  void connect(const std::string& ip) {
    using enum IscsiMessage;
    // The 1 asks not to block, since the kernel's blocking connect waits with a lock held.
    const std::uint32_t endpoint =
        call(kConnectEndpoint, {1}, bytes_of(socket_address(ip, kIscsiPort)))[0];
    if (call(kPollEndpoint, {endpoint, 0, kConnectMilliseconds})[0] != 1) {
      throw std::runtime_error("cannot connect to " + ip);
    }
    constexpr std::uint32_t kCommands = 128;
    constexpr std::uint32_t kQueueDepth = 32;
    const auto made = call(kCreateBoundSession, {endpoint, 0, 1, kCommands | kQueueDepth << 16});
    session_ = made[0];
    scsi_host_ = made[1];
    call(kCreateConnection, {session_});
    require(kBindConnection, {session_, 0, endpoint, 0, 1});
  }

  /// Goes from operational negotiation to the full-feature phase in one exchange (RFC 7143, 11.12).
  void log_in(const std::string& target) {
    std::string text = "TargetName=" + target + '\0';
    for (const LoginKey& key : kLoginKeys) text += std::string(key.name) + "=" + key.offer + '\0';
    std::string header = "\x43\x87" + bytes_of(std::uint16_t{}) +
                         bytes_of(htonl(static_cast<std::uint32_t>(text.size()))) + "\x80";
    header.resize(kPduHeaderBytes);
    require(IscsiMessage::kSendPdu,
            {session_, 0, kPduHeaderBytes, static_cast<std::uint32_t>(text.size())}, header + text);

    while (pdus_.empty()) receive();
    const std::string& response = pdus_.front();
    const std::uint16_t status = ntohs(value_at<std::uint16_t>(response, 36));
    if (status != 0 || value_at<std::uint8_t>(response, 1) != 0x87) {
      throw std::runtime_error("the login failed with status class " + std::to_string(status >> 8) +
                               ", detail " + std::to_string(status & 0xff));
    }
    for (const LoginKey& key : kLoginKeys) {
      if (key.parameter >= 0) set(key.parameter, agreed(key, response.substr(kPduHeaderBytes)));
    }
    constexpr int kTargetName = 15;
    set(kTargetName, target);
    require(IscsiMessage::kStartConnection, {session_});
  }

  void scan() const {
    write_text("/sys/class/scsi_host/host" + std::to_string(scsi_host_) + "/scan", "- - -");
  }

 private:
  /// The value in the target's answer, as a number. A key that it leaves out keeps the offer.
  static std::string agreed(const LoginKey& key, const std::string& answer) {
    const std::string start = '\0' + std::string(key.name) + "=";
    const std::string text = '\0' + answer;
    const std::size_t at = text.find(start);
    const std::string value = at == std::string::npos ? key.offer : &text[at + start.size()];
    return value == "Yes" ? "1" : value == "No" ? "0" : value;
  }

  void set(int parameter, const std::string& value) {
    call(IscsiMessage::kSetParameter,
         {session_, 0, static_cast<std::uint32_t>(parameter),
          static_cast<std::uint32_t>(value.size() + 1)},
         value + '\0');
  }

  IscsiEvent receive() {
    const std::string message = receive_netlink(link_);
    const auto event = value_at<IscsiEvent>(message, 0);
    if (event.type == IscsiMessage::kPduReceived) pdus_.push_back(message.substr(sizeof event));
    if (event.type == IscsiMessage::kConnectionError) {
      throw std::runtime_error("the connection failed");
    }
    errno = -event.error;
    if (event.type == IscsiMessage::kRequestFailed) fail("the kernel's initiator");
    return event;
  }

  std::array<std::uint32_t, 4> call(IscsiMessage type, const IscsiEvent::Arguments& arguments,
                                    const std::string& data = {}) {
    send_netlink(link_, static_cast<std::uint16_t>(type),
                 bytes_of(IscsiEvent{type, 0, transport_, arguments}) + data);
    while (true) {
      const IscsiEvent event = receive();
      if (event.type == type) return event.results;
    }
  }

  /// For a request whose first result is an error number.
  void require(IscsiMessage type, const IscsiEvent::Arguments& arguments,
               const std::string& data = {}) {
    const auto error = -static_cast<int>(call(type, arguments, data)[0]);
    errno = error;
    if (error != 0) fail("the kernel's initiator");
  }

  Descriptor link_{checked(socket(AF_NETLINK, SOCK_RAW, NETLINK_ISCSI), "netlink")};
  std::uint64_t transport_ = std::stoull(read_text("/sys/class/iscsi_transport/iser/handle"));
  std::uint32_t session_ = 0;
  std::uint32_t scsi_host_ = 0;
  std::deque<std::string> pdus_;
};

}  // namespace

void iser_login(const Words& words) {
  if (words.size() != 2) throw std::runtime_error("usage: iser-login ADDRESS TARGET");
  Initiator initiator;
  initiator.connect(words[0]);
  initiator.log_in(words[1]);
  initiator.scan();
}

}  // namespace qedsim::uml::guest
