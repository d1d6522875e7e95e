// SMC-R's messages on a link: link layer control (LLC) and connection data control (CDC). Each is
// one SEND of 44 bytes (RFC 7609, A.3 and A.4). The layouts below start after the type and length
// bytes.
#pragma once

#include <bit>
#include <variant>
#include <vector>

#include "hal/base/layout.h"
#include "hal/wire/net/address.h"

namespace qedsim::wire::smc {

inline constexpr u32 kLinkMessageBytes = 44;

enum class LlcType : u8 {
  kLlcConfirmLink = 1,
  kLlcAddLink,
  kLlcAddLinkCont,
  kLlcDeleteLink,
  kLlcRequestAddLink,  ///< Only version 2 has it.
  kLlcConfirmRkey,
  kLlcTestLink,
  kLlcConfirmRkeyCont,
  kLlcDeleteRkey,
};

/// Room for `N` entries in a message. A count beside it says how many are in use.
template <HasLayout Entry, std::size_t N>
struct Slots : Bytes<N * kSizeOf<Entry>> {
  static constexpr std::size_t kCapacity = N;

  /// Returns the first `count` entries, or all `N` if `count` is larger.
  [[nodiscard]] std::vector<Entry> first(std::size_t count) const {
    std::vector<Entry> entries(std::min(count, N));
    ByteView rest(this->data(), this->size());
    for (Entry& entry : entries) take(rest, entry);
    return entries;
  }

  /// Moves as many entries as fit from the front of `entries` into these slots.
  void fill_from(std::vector<Entry>& entries) {
    const std::size_t count = std::min(entries.size(), N);
    ByteSpan rest(this->data(), this->size());
    for (const Entry& entry : std::span(entries).first(count)) rest = encode_into(rest, entry);
    entries.erase(entries.begin(), entries.begin() + static_cast<std::ptrdiff_t>(count));
  }
};

/// IB's code for a path MTU: 1 is 256 bytes, and 5 is 4096.
constexpr u8 mtu_code(u32 bytes) { return static_cast<u8>(std::countr_zero(bytes) - 7); }
/// Returns 0 if the code is not 1 to 5.
constexpr u32 mtu_bytes(u8 code) { return code >= 1 && code <= 5 ? 128U << code : 0; }

struct ConfirmLink {
  static constexpr LlcType kType = LlcType::kLlcConfirmLink;
  /// Linux's RMBs lack the RFC's eye catcher. Linux announces that with this value of `rmb_format`,
  /// and declines a peer that does not send it.
  static constexpr u8 kBareRmbs = 3;

  bool reply;
  u8 rmb_format;
  MacAddress mac;
  Gid gid;
  u32 qp_number;
  u8 link;
  u32 user_id;
  u8 max_links;

  static constexpr auto kLayout = wire_layout(
      reserved<8>(), field<1>("reply", &ConfirmLink::reply), reserved<5>(),
      field<2>("rmb_format", &ConfirmLink::rmb_format), field<48>("mac", &ConfirmLink::mac),
      field<128>("gid", &ConfirmLink::gid), field<24>("sender_qp", &ConfirmLink::qp_number),
      field<8>("link", &ConfirmLink::link), field<32>("user_id", &ConfirmLink::user_id),
      field<8>("max_links", &ConfirmLink::max_links), reserved<72>());
};

/// An ADD LINK request from the client only asks the server to send its own ADD LINK request.
struct AddLink {
  static constexpr LlcType kType = LlcType::kLlcAddLink;
  static constexpr u8 kNoOtherPath = 1;

  u8 reason;
  bool reply;
  bool rejected;
  MacAddress mac;
  Gid gid;
  u32 qp_number;
  u8 link;
  u8 mtu;
  u32 first_psn;

  static constexpr auto kLayout = wire_layout(
      reserved<4>(), field<4>("reason", &AddLink::reason), field<1>("reply", &AddLink::reply),
      field<1>("rejected", &AddLink::rejected), reserved<6>(), field<48>("mac", &AddLink::mac),
      reserved<16>(), field<128>("gid", &AddLink::gid), field<24>("sender_qp", &AddLink::qp_number),
      field<8>("link", &AddLink::link), reserved<4>(), field<4>("mtu_code", &AddLink::mtu),
      field<24>("first_psn", &AddLink::first_psn), reserved<64>());
};

/// An RMB's rkey on the link that carries the message, and its rkey and address on the new link.
struct KeyPair {
  u32 known_key;
  u32 key;
  u64 address;

  static constexpr auto kLayout =
      wire_layout(field<32>("known_key", &KeyPair::known_key), field<32>("key", &KeyPair::key),
                  field<64>("address", &KeyPair::address));
};

struct AddLinkCont {
  static constexpr LlcType kType = LlcType::kLlcAddLinkCont;

  bool reply;
  u8 link;
  u8 left;  ///< How many RMBs the sender has left to list, including those in this message.
  Slots<KeyPair, 2> keys;

  static constexpr auto kLayout =
      wire_layout(reserved<8>(), field<1>("reply", &AddLinkCont::reply), reserved<7>(),
                  field<8>("link", &AddLinkCont::link), field<8>("left", &AddLinkCont::left),
                  reserved<16>(), field<256>("keys", &AddLinkCont::keys), reserved<32>());
};

struct DeleteLink {
  static constexpr LlcType kType = LlcType::kLlcDeleteLink;
  static constexpr u32 kLostPath = 0x0001'0000;
  static constexpr u32 kProgramEnds = 0x0003'0000;
  static constexpr u32 kProtocolViolation = 0x0004'0000;
  static constexpr u32 kAsymmetricNotNeeded = 0x0005'0000;
  static constexpr u32 kNoSuchLink = 0x0010'0000;

  bool reply;
  bool all;
  bool orderly;
  u8 link;
  u32 reason;

  static constexpr auto kLayout = wire_layout(
      reserved<8>(), field<1>("reply", &DeleteLink::reply), field<1>("all", &DeleteLink::all),
      field<1>("orderly", &DeleteLink::orderly), reserved<5>(), field<8>("link", &DeleteLink::link),
      field<32>("reason", &DeleteLink::reason), reserved<280>());
};

/// An RMB's rkey and address on a link other than the one that carries the message.
struct LinkKey {
  u8 link;
  u32 key;
  u64 address;

  static constexpr auto kLayout =
      wire_layout(field<8>("link", &LinkKey::link), field<32>("key", &LinkKey::key),
                  field<64>("address", &LinkKey::address));
};

struct ConfirmRkey {
  static constexpr LlcType kType = LlcType::kLlcConfirmRkey;

  bool reply;
  bool negative;
  bool retry;  ///< With `negative`: the links are changing, so retry afterwards.
  u8 left;     ///< The number of other links. Keys that do not fit are sent in a continuation.
  u32 key;
  u64 address;
  Slots<LinkKey, 2> keys;

  static constexpr auto kLayout = wire_layout(
      reserved<8>(), field<1>("reply", &ConfirmRkey::reply), reserved<1>(),
      field<1>("negative", &ConfirmRkey::negative), field<1>("retry", &ConfirmRkey::retry),
      reserved<4>(), field<8>("other_links", &ConfirmRkey::left),
      field<32>("rmb_key", &ConfirmRkey::key), field<64>("rmb_address", &ConfirmRkey::address),
      field<208>("keys", &ConfirmRkey::keys), reserved<8>());
};

struct TestLink {
  static constexpr LlcType kType = LlcType::kLlcTestLink;

  bool reply;
  Bytes<16> user_data;

  static constexpr auto kLayout =
      wire_layout(reserved<8>(), field<1>("reply", &TestLink::reply), reserved<7>(),
                  field<128>("user_data", &TestLink::user_data), reserved<192>());
};

struct ConfirmRkeyCont {
  static constexpr LlcType kType = LlcType::kLlcConfirmRkeyCont;

  bool reply;
  bool negative;
  bool retry;
  u8 left;
  Slots<LinkKey, 3> keys;

  static constexpr auto kLayout = wire_layout(
      reserved<8>(), field<1>("reply", &ConfirmRkeyCont::reply), reserved<1>(),
      field<1>("negative", &ConfirmRkeyCont::negative), field<1>("retry", &ConfirmRkeyCont::retry),
      reserved<4>(), field<8>("left", &ConfirmRkeyCont::left),
      field<312>("keys", &ConfirmRkeyCont::keys));
};

struct BareKey {
  u32 key;

  static constexpr auto kLayout = wire_layout(field<32>("key", &BareKey::key));
};

struct DeleteRkey {
  static constexpr LlcType kType = LlcType::kLlcDeleteRkey;

  bool reply;
  bool negative;
  u8 count;
  /// A bit for each key that the receiver did not know. The top bit is for the first key.
  u8 unknown;
  Slots<BareKey, 8> keys;

  static constexpr auto kLayout = wire_layout(
      reserved<8>(), field<1>("reply", &DeleteRkey::reply), reserved<1>(),
      field<1>("negative", &DeleteRkey::negative), reserved<5>(),
      field<8>("count", &DeleteRkey::count), field<8>("error_mask", &DeleteRkey::unknown),
      reserved<16>(), field<256>("keys", &DeleteRkey::keys), reserved<32>());
};

using Llc = std::variant<ConfirmLink, AddLink, AddLinkCont, DeleteLink, ConfirmRkey, TestLink,
                         ConfirmRkeyCont, DeleteRkey>;

/// An offset in an RMB, and how many times the stream has wrapped around.
struct Cursor {
  u16 wraps;
  u32 offset;

  bool operator==(const Cursor&) const = default;

  static constexpr auto kLayout = wire_layout(reserved<16>(), field<16>("wraps", &Cursor::wraps),
                                              field<32>("offset", &Cursor::offset));
};

struct Cdc {
  u16 sequence;
  u32 token;        ///< The alert token that the receiver chose for the connection.
  Cursor producer;  ///< The write position in the receiver's RMB.
  Cursor consumer;  ///< The read position in the sender's RMB.
  bool writer_blocked;
  bool urgent_pending;
  bool urgent_present;  ///< The last byte before `producer` ends the urgent data.
  bool update_requested;
  bool failover_validation;  ///< If set, the only other valid fields are `sequence` and `token`.
  bool done_writing;
  bool closed;
  bool aborted;

  static constexpr auto kLayout =
      wire_layout(field<16>("sequence", &Cdc::sequence), field<32>("token", &Cdc::token),
                  nested("producer", &Cdc::producer), nested("consumer", &Cdc::consumer),
                  field<1>("writer_blocked", &Cdc::writer_blocked),
                  field<1>("urgent_pending", &Cdc::urgent_pending),
                  field<1>("urgent_present", &Cdc::urgent_present),
                  field<1>("update_requested", &Cdc::update_requested),
                  field<1>("failover_validation", &Cdc::failover_validation), reserved<3>(),
                  field<1>("done_writing", &Cdc::done_writing), field<1>("closed", &Cdc::closed),
                  field<1>("aborted", &Cdc::aborted), reserved<5>(), reserved<144>());
};

using LinkMessage = Bytes<kLinkMessageBytes>;

LinkMessage build_llc(const Llc& message);
LinkMessage build_cdc(const Cdc& message);

// Each parser returns nothing unless `bytes` are exactly one version 1 message of its kind.
std::optional<Llc> parse_llc(ByteView bytes);
std::optional<Cdc> parse_cdc(ByteView bytes);

/// Why a SEND could be parsed neither as LLC nor as CDC.
enum class Unparsed : u8 {
  kMalformed,    ///< It is not 44 bytes long, or its header says otherwise.
  kOptional,     ///< Its type starts with the bits 10, so a receiver may discard it (A.3).
  kUnknownType,  ///< Any other type is a protocol error (C.7.1).
};
Unparsed classify_unparsed(ByteView bytes);

LlcType type_of(const Llc& message);
bool is_reply(const Llc& message);

}  // namespace qedsim::wire::smc
