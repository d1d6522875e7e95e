// The vendor's data for RoCE's QP ramrods. A cid that is even names a QP's responder, and the next
// one its requester. Members whose names start with `x_` are extensions.
#pragma once

#include "hal/hsi/objects.h"

namespace qedsim::hsi {

/// A MAC address lies in ramrod data as three little-endian 16-bit numbers, and a GID as four
/// 32-bit numbers. This converts between that order and the wire's, in either direction.
template <std::size_t WordBytes, std::size_t Size>
constexpr Bytes<Size> swap_words(Bytes<Size> bytes) {
  for (std::size_t at = 0; at < Size; at += WordBytes)
    std::reverse(bytes.begin() + at, bytes.begin() + at + WordBytes);
  return bytes;
}

/// All fields of the four ramrods that create and modify the two halves. Each layout has some.
struct RoceQpFields {
  // Set when the half is created.
  u64 handle;
  u64 async_handle;
  u64 pbl_address;
  u16 pages;
  u16 pd;
  u16 dpi;
  u16 cq;
  u16 mtu;
  u32 remote_qp;
  u32 first_psn;
  u8 statistics_queue;
  bool privileged;
  bool signal_all;
  bool uses_srq;
  u16 srq;
  bool is_xrc;
  u16 xrc_domain;
  u8 x_max_sges;  ///< 0 for the device's limit.
  bool x_selective_repeat;
  bool x_feedback;

  // A modification changes a group of attributes only if the flag before the group is set.
  bool sets_path;
  u8 traffic_class;
  u8 hop_limit;
  u32 flow_label;
  wire::Gid source;  ///< An IPv4 address is the last word, after zeros.
  wire::Gid destination;
  bool sets_partition_key;
  u16 partition_key;
  bool sets_access;
  bool allow_read;
  bool allow_write;
  bool allow_atomic;
  bool sets_max_reads;
  u8 max_reads;
  bool sets_retry_count;
  u8 retry_count;
  bool sets_rnr_retry_count;
  u8 rnr_retry_count;
  bool sets_rnr_timer;
  u8 rnr_timer;
  bool sets_ack_timeout;
  u32 ack_timeout_ms;
  /// The vendor's ramrods cannot modify the last group.
  bool x_sets_rest;
  wire::RoceMode flavor;
  wire::MacAddress source_mac;
  wire::MacAddress destination_mac;
  u16 vlan;
  u16 udp_source_port;
  bool sends_credits;
  bool x_ignores_credits;
  bool x_refuse_flush;

  // The state to which a modification moves the half.
  bool to_error;
  bool x_fails_alone;  ///< With `to_error`: the other half keeps running.
  bool to_draining;
  bool notify_when_drained;

  /// Returns `attributes` with the changes that the flags ask for. It leaves the phase alone.
  [[nodiscard]] QpAttributes applied_to(QpAttributes attributes, u32 icid) const;

  using F = RoceQpFields;
};

struct CreateResponderData : RoceQpFields {
  static constexpr auto kLayout = host_layout(
      field<2>("flavor", &F::flavor), field<1>("allow_read", &F::allow_read),
      field<1>("allow_write", &F::allow_write), field<1>("allow_atomic", &F::allow_atomic),
      field<1>("uses_srq", &F::uses_srq), field<1>("sends_credits", &F::sends_credits),
      field<1>("privileged", &F::privileged), reserved<3>(), field<5>("rnr_timer", &F::rnr_timer),
      field<1>("is_xrc", &F::is_xrc), reserved<12>(),
      field<1>("x_selective_repeat", &F::x_selective_repeat),
      field<1>("x_feedback", &F::x_feedback), field<1>("x_refuse_flush", &F::x_refuse_flush),
      field<16>("xrc_domain", &F::xrc_domain), field<8>("max_reads", &F::max_reads),
      field<8>("traffic_class", &F::traffic_class), field<8>("hop_limit", &F::hop_limit),
      reserved<8>(), field<16>("pkey", &F::partition_key), field<32>("flow_label", &F::flow_label),
      field<32>("remote_qp", &F::remote_qp), field<8>("statistics_queue", &F::statistics_queue),
      reserved<8>(), field<16>("mtu", &F::mtu), field<32>("first_psn", &F::first_psn),
      field<16>("pd", &F::pd), field<16>("pages", &F::pages), field<16>("srq", &F::srq),
      reserved<16>(), field<64>("pbl_address", &F::pbl_address), reserved<64>(),
      field<48>("source_mac", &F::source_mac), field<48>("destination_mac", &F::destination_mac),
      field<16>("vlan", &F::vlan), field<16>("udp_source_port", &F::udp_source_port),
      field<128>("source", &F::source), field<128>("destination", &F::destination),
      field<64>("handle", &F::handle), field<64>("async_handle", &F::async_handle), reserved<32>(),
      field<16>("cq", &F::cq), reserved<32>(), field<16>("dpi", &F::dpi), reserved<64>());
};

struct CreateRequesterData : RoceQpFields {
  static constexpr auto kLayout = host_layout(
      field<2>("flavor", &F::flavor), field<1>("privileged", &F::privileged),
      field<1>("signal_all", &F::signal_all), reserved<3>(), field<1>("is_xrc", &F::is_xrc),
      field<4>("retry_count", &F::retry_count), field<4>("rnr_retry_count", &F::rnr_retry_count),
      field<8>("max_reads", &F::max_reads), field<8>("traffic_class", &F::traffic_class),
      field<8>("hop_limit", &F::hop_limit), reserved<8>(), field<16>("pkey", &F::partition_key),
      field<32>("flow_label", &F::flow_label), field<32>("remote_qp", &F::remote_qp),
      field<32>("ack_timeout_ms", &F::ack_timeout_ms), field<32>("first_psn", &F::first_psn),
      field<16>("mtu", &F::mtu), field<16>("pd", &F::pd), field<16>("pages", &F::pages),
      reserved<16>(), field<64>("pbl_address", &F::pbl_address), reserved<64>(),
      field<48>("source_mac", &F::source_mac), field<48>("destination_mac", &F::destination_mac),
      field<16>("vlan", &F::vlan), field<16>("udp_source_port", &F::udp_source_port),
      field<128>("source", &F::source), field<128>("destination", &F::destination),
      field<16>("cq", &F::cq), reserved<16>(), field<64>("handle", &F::handle),
      field<64>("async_handle", &F::async_handle),
      field<8>("statistics_queue", &F::statistics_queue), reserved<32>(),
      field<8>("x_max_sges", &F::x_max_sges), field<1>("x_ignores_credits", &F::x_ignores_credits),
      field<1>("x_selective_repeat", &F::x_selective_repeat),
      field<1>("x_feedback", &F::x_feedback), reserved<29>(), field<16>("dpi", &F::dpi));
};

struct ModifyResponderData : RoceQpFields {
  static constexpr auto kLayout = host_layout(
      field<1>("to_error", &F::to_error), field<1>("allow_read", &F::allow_read),
      field<1>("allow_write", &F::allow_write), field<1>("allow_atomic", &F::allow_atomic),
      field<1>("sets_pkey", &F::sets_partition_key), field<1>("sets_path", &F::sets_path),
      field<1>("sets_max_reads", &F::sets_max_reads), reserved<1>(),
      field<1>("sets_rnr_timer", &F::sets_rnr_timer), field<1>("sets_access", &F::sets_access),
      reserved<9>(), field<5>("rnr_timer", &F::rnr_timer), field<8>("max_reads", &F::max_reads),
      field<8>("traffic_class", &F::traffic_class), field<8>("hop_limit", &F::hop_limit),
      field<16>("pkey", &F::partition_key), field<32>("flow_label", &F::flow_label),
      field<16>("mtu", &F::mtu), reserved<80>(), field<128>("source", &F::source),
      field<128>("destination", &F::destination),
      // The rest follows the vendor's structure.
      field<1>("x_sets_rest", &F::x_sets_rest), field<2>("flavor", &F::flavor),
      field<1>("sends_credits", &F::sends_credits), field<4>("x_refuse_flush", &F::x_refuse_flush),
      field<48>("source_mac", &F::source_mac), field<48>("destination_mac", &F::destination_mac),
      field<16>("vlan", &F::vlan), field<16>("udp_source_port", &F::udp_source_port));
};

struct ModifyRequesterData : RoceQpFields {
  static constexpr auto kLayout = host_layout(
      field<1>("to_error", &F::to_error), field<1>("to_draining", &F::to_draining),
      field<1>("notify_when_drained", &F::notify_when_drained),
      field<1>("sets_pkey", &F::sets_partition_key), field<1>("sets_path", &F::sets_path),
      field<1>("sets_max_reads", &F::sets_max_reads),
      field<1>("sets_rnr_retry_count", &F::sets_rnr_retry_count),
      field<1>("sets_retry_count", &F::sets_retry_count),
      field<1>("sets_ack_timeout", &F::sets_ack_timeout), reserved<7>(),
      field<4>("retry_count", &F::retry_count), field<4>("rnr_retry_count", &F::rnr_retry_count),
      field<8>("max_reads", &F::max_reads), field<8>("traffic_class", &F::traffic_class),
      field<8>("hop_limit", &F::hop_limit), field<16>("pkey", &F::partition_key),
      field<32>("flow_label", &F::flow_label), field<32>("ack_timeout_ms", &F::ack_timeout_ms),
      field<16>("mtu", &F::mtu), reserved<112>(), field<128>("source", &F::source),
      field<128>("destination", &F::destination),
      // The rest follows the vendor's structure.
      field<1>("x_sets_rest", &F::x_sets_rest), field<2>("flavor", &F::flavor),
      field<1>("x_ignores_credits", &F::x_ignores_credits),
      field<4>("x_fails_alone", &F::x_fails_alone), field<48>("source_mac", &F::source_mac),
      field<48>("destination_mac", &F::destination_mac), field<16>("vlan", &F::vlan),
      field<16>("udp_source_port", &F::udp_source_port));
};

struct QueryQpOutput {
  u32 psn;
  bool in_error;
  bool draining;

  using O = QueryQpOutput;
  static constexpr auto kLayout =
      host_layout(field<32>("psn", &O::psn), field<1>("in_error", &O::in_error),
                  field<1>("draining", &O::draining), reserved<30>());
};

static_assert(kSizeOf<CreateResponderData> == 136 && kSizeOf<CreateRequesterData> == 128);

/// Decodes `data` with the layout of the half that `icid` names. Returns nothing if it is too
/// short.
template <class ResponderData, class RequesterData>
std::optional<RoceQpFields> decode_half(u32 icid, ByteView data) {
  if (is_requester(static_cast<u16>(icid))) return decode<RequesterData>(data);
  return decode<ResponderData>(data);
}

/// Returns the half that a CREATE_QP ramrod describes, or nothing if the device cannot have it.
std::optional<CreateQpData> roce_half_in(u32 icid, ByteView data);
/// Whether the half that `icid` names can have these attributes.
bool are_in_range(const QpAttributes& attributes, u32 icid);

}  // namespace qedsim::hsi
