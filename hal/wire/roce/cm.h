// Whole MADs of the connection manager, and the codes that their fields use.
#pragma once

#include <bit>
#include <variant>

#include "hal/base/units.h"
#include "hal/wire/roce/cm_messages.h"
#include "hal/wire/roce/mad.h"

namespace qedsim::wire {

inline constexpr u8 kCmClassVersion = 2;

// CmType and CmMessage are both in the order of the attribute IDs.
enum class CmType : u8 {
  kCmReq,
  kCmMra,
  kCmRej,
  kCmRep,
  kCmRtu,
  kCmDreq,
  kCmDrep,
  kCmSidrReq,
  kCmSidrRep,
};
using CmMessage =
    std::variant<CmReq, CmMra, CmRej, CmRep, CmRtu, CmDreq, CmDrep, CmSidrReq, CmSidrRep>;

/// Enhanced Connection Establishment. Each vendor gives the options their meaning.
struct Ece {
  u32 vendor_id = 0;  ///< 24 bits; 0 if the sender has no ECE.
  u32 options = 0;
  bool operator==(const Ece&) const = default;
};

struct CmMad {
  u64 transaction = 0;
  CmMessage message;
  u32 attribute_modifier = 0;
  u8 class_version = kCmClassVersion;

  [[nodiscard]] CmType type() const { return static_cast<CmType>(message.index()); }
  /// Whether the message answers another, as all do except REQ, DREQ and SIDR_REQ.
  [[nodiscard]] bool is_reply() const;

  // Only REQ, REP and SIDR_REP carry ECE. For other messages, `ece` returns zeros and `set_ece`
  // does nothing.
  [[nodiscard]] Ece ece() const;
  void set_ece(Ece ece);
};

/// Returns nothing unless `payload` is a whole MAD that holds one of the nine CM messages.
std::optional<CmMad> parse_cm(ByteView payload);
Bytes<kMadBytes> build_cm(const CmMad& mad);
/// Formats the type and the fields on one line.
std::string describe_cm(const CmMad& mad);

/// Decodes a timeout. Code n means 4.096 us * 2^n.
constexpr Time cm_time_of(u8 code) { return Time{4096ns} * (i64{1} << (code & 31)); }
/// Returns the code of the shortest timeout that is at least `time`, or else of the longest
/// timeout.
constexpr u8 cm_time_code(Time time) {
  u8 code = 0;
  while (code < 31 && cm_time_of(code) < time) ++code;
  return code;
}

/// Codes 1 to 5 are 256 to 4096 bytes.
constexpr u32 cm_mtu_of(u8 code) { return u32{128} << code; }
constexpr u8 cm_mtu_code(u32 bytes) { return static_cast<u8>(std::countr_zero(bytes / 128)); }

/// A service ID of the RDMA IP CM service (IBTA vol. 1, A11.3) holds an IP protocol and a port.
constexpr u64 ip_service_id(u8 protocol, u16 port) {
  return u64{1} << 24 | u64{protocol} << 16 | port;
}
constexpr bool is_ip_service(u64 service_id) { return service_id >> 24 == 1; }

/// The header that the RDMA IP CM service puts at the front of a request's private data (A11.4).
struct IpCmHeader {
  u8 major_version;
  u8 minor_version;
  u8 ip_version;
  u16 source_port;
  Gid source;  ///< An IPv4 address is stored in the last four bytes, after zeros.
  Gid destination;

  static IpCmHeader between(const Gid& source, u16 source_port, const Gid& destination);
  /// Whether the header has a supported version, and its destination is `address`.
  [[nodiscard]] bool is_for(const Gid& address) const;

  using H = IpCmHeader;
  static constexpr auto kLayout = wire_layout(
      field<4>("major_version", &H::major_version), field<4>("minor_version", &H::minor_version),
      field<4>("ip_version", &H::ip_version), reserved<4>(),
      field<16>("source_port", &H::source_port), field<128>("source", &H::source),
      field<128>("destination", &H::destination));
};

}  // namespace qedsim::wire
