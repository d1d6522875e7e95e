#include "sim/checkers/dma_checker.h"

namespace qedsim::sim {

void DmaChecker::dma(const HostMemory::Place& place, u64 address, ByteView bytes, bool is_write) {
  if (place.memory == nullptr) {
    return report_access(is_write, bytes.size(), "", address, "where there is no memory");
  }
  if (!place.is_application_buffer || unrestricted_objects_ != 0 || bytes.empty()) return;
  const u64 buffer = place.memory->virtual_address();
  const auto covers = [&](const Grant& grant) {
    return place.offset >= grant.begin && place.offset + bytes.size() <= grant.end &&
           (grant.writable || !is_write);
  };
  Recent& recent = recent_[is_write ? 1 : 0];
  if (recent.buffer == buffer && covers(recent.grant)) return;

  const auto of_buffer = grants_.find(buffer);
  if (of_buffer == grants_.end()) return;
  std::vector<Grant>& grants = of_buffer->second;
  if (const auto found = std::ranges::find_if(grants, covers); found != grants.end()) {
    recent = {buffer, *found};
    // The regions in use are thus found first, however many others the buffer has.
    std::rotate(grants.begin(), found, found + 1);
    return;
  }
  report_access(is_write, bytes.size(), "virtual address ", buffer + place.offset,
                "which no live region allows");
}

void DmaChecker::report_access(bool is_write, u64 bytes, const char* space, u64 address,
                               const char* fault) {
  report_violation("the NIC {} {} bytes at {}{:#x}, {}", is_write ? "writes" : "reads", bytes,
                   space, address, fault);
}

void DmaChecker::ramrod_posted(const hsi::Ramrod& ramrod, ByteView data) {
  Registration registration{};
  if (ramrod.id() == hsi::RamrodId::kStartLl2) {
    // ecore owns the LL2 connection for SYNs and its buffers, so it reaches no application buffer.
    const auto queue = decode<hsi::Ll2ReceiveStart>(data);
    registration.is_unrestricted =
        ll2_reaches_all_ && queue && queue->kind() != hsi::Ll2Kind::kSyns;
  } else if (ramrod.id() == hsi::RamrodId::kStartLl2Tx) {
    const auto queue = decode<hsi::Ll2TransmitStart>(data);
    registration.is_unrestricted =
        ll2_reaches_all_ && queue && queue->protocol != hsi::Protocol::kIwarp;
  } else if (ramrod.id() == hsi::RamrodId::kCreateSrq) {
    const auto srq = decode<hsi::CreateSrqData>(data);
    registration.is_unrestricted = srq && srq->is_xrc && srq->privileged;
  } else if (ramrod.id() == hsi::RamrodId::kRegisterMr) {
    const auto request = decode<hsi::RegisterMrData>(data);
    const auto region = request ? request->region() : std::nullopt;
    if (!region || region->is_window()) return;
    registration = register_region(*region);
  }
  for (const hsi::CreatedHalf& half : hsi::halves_created_by(ramrod, data))
    registration.is_unrestricted = half.data.privileged;
  if (!registration.is_unrestricted && registration.buffers.empty()) return;
  if (registration.is_unrestricted) ++unrestricted_objects_;
  pending_[ramrod.echo] = std::move(registration);
}

void DmaChecker::ramrod_answered(const hsi::Ramrod& ramrod, ByteView data, bool ok) {
  const u32 id = hsi::object_number_in(ramrod.id(), ramrod.cid, data);
  if (auto made = pending_.extract(ramrod.echo); made && ok) {
    const hsi::RamrodId undo = *hsi::undo_of(ramrod.id());
    live_[{undo, id}] = std::move(made.mapped());
  } else if (made) {
    revoke(made.mapped());
  } else if (ok && live_.contains({ramrod.id(), id})) {
    revoke(live_.extract({ramrod.id(), id}).mapped());
  }
}

void DmaChecker::function_restarted() {
  for (const auto& [echo, registration] : std::exchange(pending_, {})) revoke(registration);
  for (const auto& [object, registration] : std::exchange(live_, {})) revoke(registration);
}

DmaChecker::Registration DmaChecker::register_region(const hsi::RegionData& region) {
  Registration registration{++registrations_};
  // With DIF, protection bytes lie between the data blocks, and errors are written to separate
  // addresses, so the region's bounds do not describe the DMA.
  registration.is_unrestricted = region.levels == 0 || region.has_dif;
  if (registration.is_unrestricted) return registration;

  const bool writable =
      region.access.local_write || region.access.remote_write || region.access.remote_atomic;
  const u64 page_bytes = u64{1} << region.page_shift;
  const u64 first = region.origin % page_bytes;
  for (u64 at = first; at < first + region.length;) {
    const std::optional<u64> page = page_of(region, at / page_bytes);
    if (!page) break;
    const u64 length = std::min(first + region.length - at, page_bytes - at % page_bytes);
    grant(registration, *page + at % page_bytes, length, writable);
    at += length;
  }
  return registration;
}

std::optional<u64> DmaChecker::page_of(const hsi::RegionData& region, u64 index) const {
  if (region.levels == 1) return pbl_entry(region.pbl_address, index);
  const u64 per_table = (u64{1} << region.table_shift) / hsi::kPblEntryBytes;
  const std::optional<u64> table = pbl_entry(region.pbl_address, index / per_table);
  return table ? pbl_entry(*table, index % per_table) : std::nullopt;
}

void DmaChecker::grant(Registration& registration, u64 address, u64 length, bool writable) {
  const HostMemory::Place place = memory().place_of(address, 1);
  if (place.memory == nullptr || !place.is_application_buffer) return;
  registration.buffers.insert(place.memory->virtual_address());
  std::vector<Grant>& grants = grants_[place.memory->virtual_address()];
  if (!grants.empty() && grants.back().registration == registration.number &&
      grants.back().end == place.offset) {
    grants.back().end += length;
  } else {
    grants.push_back({place.offset, place.offset + length, writable, registration.number});
  }
}

void DmaChecker::revoke(const Registration& registration) {
  if (registration.is_unrestricted) --unrestricted_objects_;
  recent_ = {};
  for (const u64 buffer : registration.buffers) {
    std::erase_if(grants_[buffer],
                  [&](const Grant& grant) { return grant.registration == registration.number; });
  }
}

}  // namespace qedsim::sim
