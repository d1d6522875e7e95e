#include "hal/hsi/iwarp.h"
#include "hal/hsi/ramrod_data.h"
#include "hal/hsi/roce_ramrods.h"

namespace qedsim::hsi {

std::optional<RegionData> RegisterMrData::region() const {
  if (!is_named(type) || tid >= kMaxTids) return std::nullopt;
  if (type == Type::kWindow) {
    return RegionData{.key = make_key(tid, tag),
                      .pd = pd,
                      .kind = x_window_is_type_1 ? KeyKind::kWindowType1 : KeyKind::kWindowType2a};
  }
  const bool is_fast = type == Type::kFastRegion || is_physical;
  const u8 levels = two_level ? 2 : 1;
  const RegionData made{
      .key = make_key(tid, tag),
      .pd = pd,
      .access = {remote_read, remote_write, remote_atomic, local_read, local_write},
      .levels = is_dma_region ? u8{0} : levels,
      .page_shift = static_cast<u8>(kMinPageShift + page_size_log),
      .table_shift = static_cast<u8>(kMinPageShift + pbl_page_size_log),
      .zero_based = zero_based,
      .origin = origin,
      .length = u64{length_high} << 32 | length_low,
      .pbl_address = pbl_address,
      .kind = is_fast ? KeyKind::kFastRegion : KeyKind::kRegion,
      .binding_allowed = binding_allowed,
      .has_dif = has_dif,
      .dif_error_address = dif_error_address,
      .dif_runt_address = x_dif_runt_address};
  return made.is_sound() ? std::optional(made) : std::nullopt;
}

std::vector<CreatedHalf> halves_created_by(const Ramrod& ramrod, ByteView data) {
  if (ramrod.id() != RamrodId::kCreateQp) return {};
  if (ramrod.protocol == Protocol::kIwarp) {
    const auto qp = decode<IwarpCreateQpData>(data);
    if (!qp || !qp->is_sound() || ramrod.cid >= kMaxQps) return {};
    const u16 icid = icid_of_iwarp_qp(ramrod.cid);
    return {{icid, qp->half(false)}, {requester_of(icid), qp->half(true)}};
  }
  const std::optional<CreateQpData> half = roce_half_in(ramrod.cid, data);
  if (!half) return {};
  return {{ramrod.cid, *half}};
}

std::vector<u32> halves_destroyed_by(const Ramrod& ramrod) {
  if (ramrod.id() != RamrodId::kDestroyQp) return {};
  if (ramrod.protocol != Protocol::kIwarp) return {ramrod.cid};
  const u16 icid = icid_of_iwarp_qp(ramrod.cid);
  return {icid, requester_of(icid)};
}

u32 object_number_in(RamrodId id, u32 cid, ByteView data) {
  using enum RamrodId;
  switch (id) {
    case kRegisterMr: return decode<RegisterMrData>(data).value_or(RegisterMrData{}).tid;
    case kDeregisterMr: return decode<DeregisterMrData>(data).value_or(DeregisterMrData{}).tid;
    case kCreateSrq: return decode<CreateSrqData>(data).value_or(CreateSrqData{}).srq;
    case kModifySrq:
    case kDestroySrq: return decode<ModifySrqData>(data).value_or(ModifySrqData{}).srq;
    default: return cid;
  }
}

std::vector<u8> undo_data(RamrodId id, ByteView data) {
  const auto copy = [](ByteView bytes) { return std::vector(bytes.begin(), bytes.end()); };
  const u32 number = object_number_in(id, 0, data);
  if (id == RamrodId::kRegisterMr) return copy(encode(DeregisterMrData{number}));
  if (id == RamrodId::kCreateSrq) return copy(encode(ModifySrqData{static_cast<u16>(number)}));
  return copy(data);
}

}  // namespace qedsim::hsi
