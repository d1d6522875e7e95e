// SMC-R's connection layer control (CLC): the messages that two peers exchange over TCP before they
// switch to RDMA (RFC 7609, A.2). Of version 2, only the part that it shares with version 1 is
// parsed.
#pragma once

#include <variant>
#include <vector>

#include "hal/base/layout.h"
#include "hal/wire/net/address.h"

namespace qedsim::wire::smc {

/// "SMCR" and "SMCD" in EBCDIC. Every message begins and ends with one of these eye catchers.
inline constexpr u32 kSmcrEyeCatcher = 0xe2d4c3d9;
inline constexpr u32 kSmcdEyeCatcher = 0xe2d4c3c4;

enum class ClcType : u8 { kClcProposal = 1, kClcAccept, kClcConfirm, kClcDecline };

/// SMC-R, SMC-D (memory that two guests of one machine share), neither or both.
enum class Modes : u8 { kR, kD, kNone, kBoth };

struct ClcHeader {
  u32 eye_catcher = kSmcrEyeCatcher;
  ClcType type;
  u16 length;
  u8 version = 1;
  /// `flag` means first contact in an Accept or a Confirm, and out of sync in a Decline. In a
  /// Proposal, `flag` and `second_flag` together are the Modes that are offered for version 2.
  bool flag;
  bool second_flag;
  Modes modes;  ///< The modes for version 1.

  static constexpr auto kLayout = wire_layout(
      field<32>("eye_catcher", &ClcHeader::eye_catcher), field<8>("type", &ClcHeader::type),
      field<16>("length", &ClcHeader::length), field<4>("version", &ClcHeader::version),
      field<1>("flag", &ClcHeader::flag), field<1>("second_flag", &ClcHeader::second_flag),
      field<2>("modes", &ClcHeader::modes));
};

/// Identifies one instance of a host's stack: two bytes that it chooses, and one of its MAC
/// addresses.
using PeerId = Bytes<8>;

/// The peer ID of a message's sender, and the addresses of its RoCE port.
struct Sender {
  PeerId id;
  Gid gid;
  MacAddress mac;

  static constexpr auto kLayout =
      wire_layout(field<64>("id", &Sender::id), field<128>("gid", &Sender::gid),
                  field<48>("mac", &Sender::mac));
};

struct Ipv6Prefix {
  Gid prefix;
  u8 length;

  static constexpr auto kLayout = wire_layout(field<128>("prefix", &Ipv6Prefix::prefix),
                                              field<8>("length", &Ipv6Prefix::length));
};

struct Proposal {
  /// The subnets of the interface that carries the TCP connection.
  struct Subnets {
    Ipv4Address ipv4;
    u8 ipv4_length;
    std::vector<Ipv6Prefix> ipv6;
  };

  Sender sender;
  std::vector<u8> growth_area;     ///< Later versions put their SMC-D fields here.
  std::optional<Subnets> subnets;  ///< Absent if no mode is offered for version 1.
};

/// An Accept or a Confirm: the sender's end of a link, and the RMB element for this connection.
struct Terms {
  static constexpr u32 kSmallestElement = 16 * 1024;

  Sender sender;
  u32 qp_number;
  u32 rmb_key;
  u8 element;  ///< The element's index in the RMB, counted from 1.
  u32 token;
  u8 size_code;
  u8 mtu;
  u64 rmb_address;
  u32 first_psn;

  [[nodiscard]] constexpr u32 element_bytes() const { return kSmallestElement << size_code; }

  static constexpr auto kLayout =
      wire_layout(nested("sender", &Terms::sender), field<24>("sender_qp", &Terms::qp_number),
                  field<32>("rmb_key", &Terms::rmb_key), field<8>("element", &Terms::element),
                  field<32>("token", &Terms::token), field<4>("size_code", &Terms::size_code),
                  field<4>("mtu_code", &Terms::mtu), reserved<8>(),
                  field<64>("rmb_address", &Terms::rmb_address), reserved<8>(),
                  field<24>("first_psn", &Terms::first_psn));
};

/// The reason in a Decline. The RFC leaves the codes to each implementation; these are Linux's.
enum class Diagnosis : u32 {
  kNoMemory = 0x0101'0000,
  kConfirmLinkTimeout = 0x0201'0000,
  kPeerNoSmc = 0x0301'0000,
  kNoDevice = 0x0303'0000,
  kModeUnsupported = 0x0304'0000,
  kRmbEyeCatcher = 0x0305'0000,
  kDifferentPrefix = 0x0307'0000,
  kNoActiveLink = 0x030a'0000,
  kUnknownLink = 0x030b'0000,
  kVersionMismatch = 0x030c'0000,
  kOutOfSync = 0x0400'0000,
  kKeyTableFull = 0x0999'0001,
  kLinkNotReady = 0x0999'0002,
  kRmbNotConfirmed = 0x0999'0003,
};

/// Returns a name such as `no_device`, or the number in hexadecimal if the code is unknown.
std::string to_string(Diagnosis diagnosis);

struct Decline {
  PeerId id;
  Diagnosis diagnosis;
  u8 operating_system;  ///< Used only in version 2.

  static constexpr auto kLayout =
      wire_layout(field<64>("id", &Decline::id), field<32>("diagnosis", &Decline::diagnosis),
                  field<4>("operating_system", &Decline::operating_system), reserved<28>());
};

struct Clc {
  ClcHeader header;
  std::variant<Proposal, Terms, Decline> body;
  std::vector<u8> extension;  ///< What later versions put before the closing eye catcher.

  /// Whether a Proposal offers SMC-R version 1, whatever later versions it also offers.
  [[nodiscard]] bool offers_smc_r_version_1() const {
    return header.modes == Modes::kR || header.modes == Modes::kBoth;
  }
};

/// Encodes the message, and computes the header's length field.
std::vector<u8> build_clc(const Clc& message);
/// Returns the length of the message that starts with `bytes`, or nothing if they are not a CLC
/// header.
std::optional<u16> clc_length(ByteView bytes);
/// Returns nothing unless `bytes` are exactly one message.
std::optional<Clc> parse_clc(ByteView bytes);

}  // namespace qedsim::wire::smc
