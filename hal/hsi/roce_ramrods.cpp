#include "hal/hsi/roce_ramrods.h"

#include <bit>

namespace qedsim::hsi {
namespace {

wire::Gid gid_in_words(const wire::Gid& words, wire::RoceMode mode) {
  const wire::Gid gid = swap_words<4>(words);
  return mode == wire::RoceMode::kV2Ipv4 ? wire::gid_of({gid[12], gid[13], gid[14], gid[15]}) : gid;
}

}  // namespace

QpAttributes RoceQpFields::applied_to(QpAttributes attributes, u32 icid) const {
  constexpr u16 kDynamicPorts = 0xc000;
  wire::Path& path = attributes.path;
  if (x_sets_rest) {
    path.mode = flavor;
    path.source_mac = swap_words<2>(source_mac);
    path.destination_mac = swap_words<2>(destination_mac);
    path.vlan = vlan;
    // Linux gives no port. One for each QP lets the switches spread the QPs over their paths.
    const auto own_port = static_cast<u16>(kDynamicPorts | qp_index_of(static_cast<u16>(icid)));
    path.udp_source_port = udp_source_port != 0 ? udp_source_port : own_port;
    attributes.use_credits =
        is_requester(static_cast<u16>(icid)) ? !x_ignores_credits : sends_credits;
    attributes.refuse_flush = x_refuse_flush;
  }
  if (sets_path) {
    path.source = gid_in_words(source, path.mode);
    path.destination = gid_in_words(destination, path.mode);
    path.traffic_class = traffic_class;
    path.hop_limit = hop_limit;
    path.flow_label = flow_label & 0xfffff;
  }
  if (sets_access) {
    attributes.allow_read = allow_read;
    attributes.allow_write = allow_write;
    attributes.allow_atomic = allow_atomic;
  }
  if (sets_partition_key) attributes.partition_key = partition_key;
  if (sets_max_reads) attributes.max_reads = max_reads;
  if (sets_retry_count) attributes.retry_count = retry_count;
  if (sets_rnr_retry_count) attributes.rnr_retry_count = rnr_retry_count;
  if (sets_rnr_timer) attributes.rnr_timer = rnr_timer;
  if (sets_ack_timeout) attributes.ack_timeout_ms = ack_timeout_ms;
  return attributes;
}

bool are_in_range(const QpAttributes& attributes, u32 icid) {
  const bool requester = is_requester(static_cast<u16>(icid));
  return is_named(attributes.path.mode) && attributes.retry_count <= 7 &&
         attributes.rnr_retry_count <= 7 &&
         attributes.max_reads <= (requester ? kMaxOutboundReads : kMaxInboundReads);
}

std::optional<CreateQpData> roce_half_in(u32 icid, ByteView data) {
  std::optional<RoceQpFields> in =
      decode_half<CreateResponderData, CreateRequesterData>(icid, data);
  if (!in) return std::nullopt;
  in->x_sets_rest = in->sets_path = in->sets_access = in->sets_partition_key = in->sets_max_reads =
      in->sets_retry_count = in->sets_rnr_retry_count = in->sets_rnr_timer = in->sets_ack_timeout =
          true;
  const bool sends = is_requester(static_cast<u16>(icid));
  const QpPhase phase = sends ? QpPhase::kRunning : QpPhase::kReceiving;
  const wire::Extensions extensions{in->x_selective_repeat, in->x_feedback};
  const bool is_target = in->is_xrc && !sends;
  // A target's CQEs go to processes that need not know the QP, so they carry its number.
  if (is_target) in->handle = kQpNumberPrefix | icid;
  const CreateQpData half{
      .handle = in->handle,
      .async_handle = in->async_handle,
      .pbl_address = in->pbl_address,
      .pages = in->pages,
      .pd = in->pd,
      .dpi = in->dpi,
      .cq = in->cq,
      .mtu = in->mtu,
      .signal_all = in->signal_all,
      .remote_qp = in->remote_qp & 0xffffff,
      .first_psn = in->first_psn & 0xffffff,
      .attributes = in->applied_to({.phase = phase, .extensions = extensions}, icid),
      .privileged = in->privileged,
      .uses_srq = in->uses_srq && !in->is_xrc,
      .srq = in->srq,
      .max_sges = in->x_max_sges != 0 ? in->x_max_sges : u8{kMaxSges},
      .statistics_queue = in->statistics_queue,
      .is_xrc = in->is_xrc,
      .xrc_domain = in->xrc_domain};
  const bool is_valid = (half.pages >= 1 || half.uses_srq || is_target) &&
                        std::has_single_bit(half.mtu) && half.mtu >= kMinPathMtu &&
                        half.mtu <= kMaxPathMtu && half.statistics_queue < kStatisticsQueues &&
                        are_in_range(half.attributes, icid);
  return is_valid ? std::optional(half) : std::nullopt;
}

}  // namespace qedsim::hsi
