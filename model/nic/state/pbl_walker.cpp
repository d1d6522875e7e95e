#include "model/nic/state/pbl_walker.h"

namespace qedsim::nic {
namespace {

constexpr u32 kLineBytes = PblWalker::kLineEntries * hsi::kPblEntryBytes;

/// The last line stops where the table does: what lies beyond is not the device's to read.
u8 entries_in_line(const Mapping& mapping, u32 line) {
  const u64 pages_left = u64{mapping.last_page} + 1 - u64{line} * PblWalker::kLineEntries;
  return static_cast<u8>(std::min<u64>(PblWalker::kLineEntries, pages_left));
}

/// Reading ahead stays within one table. A walk through the root could still be under way when the
/// piece is done and the region has been taken away.
u8 entries_after_line(const Mapping& mapping, u32 line) {
  const bool ends_table =
      mapping.levels == 2 && ((u64{line} + 1) * kLineBytes & low_bits(mapping.table_shift)) == 0;
  const bool is_last = line == mapping.last_page / PblWalker::kLineEntries;
  return ends_table || is_last ? u8{0} : entries_in_line(mapping, line + 1);
}

}  // namespace

PblWalker::PblWalker(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params)
    : Block(name, domain), params_(params), cache_(*params.lines), miss_slots_(*params.misses) {}

[[gnu::flatten]] void PblWalker::step(Cycle /*now*/) {
  advance();
  report_hold(*this);
}

void PblWalker::advance() {
  const bool read_port_free = table_lines.empty() || !take_table_line();
  Queued fresh{};
  const bool looked_up = look_up(fresh, read_port_free);
  if (looked_up && bytes_walked_ != 0) wake_next();
  if (looked_up && queue_.empty() && fresh.is_ready() && pieces.has_credit()) {
    return hand_out(fresh.piece);
  }
  if (looked_up) queue_.push(fresh);

  const auto front_is_ready = [&] { return !queue_.empty() && queue_.front().is_ready(); };
  if (!front_is_ready() || !pieces.has_credit()) return;
  hand_out(queue_.pop().piece);
  if (front_is_ready()) wake_next();
}

/// Returns whether it has used the read port, to go on from a root entry or to read ahead.
[[gnu::noinline]] bool PblWalker::take_table_line() {
  const u8 slot = table_lines.front().miss;
  Miss& miss = miss_slots_[slot];
  if (miss.awaits == Miss::Awaits::kRoot && table_lines.front().ok) {
    if (!table_reads.has_credit()) return false;
    miss.address += table_lines.pop().entries[0];
    read_line(slot);
    return true;
  }
  const TableLine line = table_lines.pop();
  resolve(slot, line);
  return line.ok && read_ahead(miss.id, miss.address, miss.entries_ahead);
}

void PblWalker::resolve(u8 miss, const TableLine& line) {
  for (u32 i = 0; i < queue_.size(); ++i) {
    Queued& queued = queue_[i];
    if (queued.miss != miss) continue;
    queued.miss = kNoMiss;
    queued.piece.fault = !line.ok;
    queued.piece.bus_address = line.ok ? queued.piece.bus_address + line.entries[queued.entry] : 0;
  }
  const LineId id = miss_slots_[miss].id;
  if (line.ok) cache_line(id) = {true, id, miss_slots_[miss].address, line.entries};
  miss_slots_[miss].awaits = Miss::Awaits::kNothing;
  misses_in_flight_ = static_cast<u8>(*misses_in_flight_ - 1);
}

bool PblWalker::look_up(Queued& queued, bool read_port_free) {
  if (walks.empty() || queue_.size() == *params_.queue) return false;
  const Walk& walk = walks.front();
  const Mapping& mapping = walk.mapping;
  queued.piece = {walk.address, walk.length - bytes_walked_, walk.tag};

  if (mapping.levels != 0) {
    const u64 position = mapping.position_of(walk.address + bytes_walked_);
    const u64 page = position >> mapping.page_shift;
    const u64 offset = position & low_bits(mapping.page_shift);
    const u64 room = (u64{1} << mapping.page_shift) - offset;
    queued.piece.length = static_cast<u32>(std::min<u64>(queued.piece.length, room));
    queued.piece.fault = page > mapping.last_page;
    queued.piece.bus_address = queued.piece.fault ? 0 : offset;
    if (!queued.piece.fault &&
        !translate(mapping, static_cast<u32>(page), queued, read_port_free)) {
      return false;
    }
  }

  bytes_walked_ += queued.piece.length;
  queued.piece.last = bytes_walked_ == walk.length;
  if (queued.piece.last) {
    walks.drop_front();
    bytes_walked_ = 0;
  }
  return true;
}

/// False if the lookup must wait for a miss slot or for the read port.
bool PblWalker::translate(const Mapping& mapping, u32 page, Queued& queued, bool read_port_free) {
  const LineId id{mapping.generation, page / kLineEntries};
  queued.entry = page % kLineEntries;
  const bool is_stream =
      *params_.prefetch && queued.entry == 1 &&
      (queued.piece.bus_address + queued.piece.length) >> mapping.page_shift != 0;
  const u8 entries_ahead = is_stream ? entries_after_line(mapping, id.number) : u8{0};

  if (const CacheLine& line = cache_line(id); line.valid && line.id == id) {
    queued.piece.bus_address += line.pages[queued.entry];
    ++hits_;
    if (read_port_free && entries_ahead != 0) read_ahead(id, line.address, entries_ahead);
  } else if (const std::optional<u8> under_way = miss_for(id)) {
    queued.miss = *under_way;
    ++hits_;
    if (is_stream) miss_slots_[*under_way].entries_ahead = entries_ahead;
  } else {
    const std::optional<u8> slot = free_slot();
    if (!slot || !read_port_free || !table_reads.has_credit()) return false;
    queued.miss = *slot;
    start_miss(*slot, mapping, id);
  }
  return true;
}

/// Starts on the line after `id`, which lies at `address`, if that is needed and can be done now.
[[gnu::noinline]] bool PblWalker::read_ahead(LineId id, u64 address, u8 entries) {
  if (entries == 0) return false;
  const LineId next{id.generation, id.number + 1};
  const CacheLine& line = cache_line(next);
  const std::optional<u8> slot = free_slot();
  if ((line.valid && line.id == next) || miss_for(next) || !slot || !table_reads.has_credit()) {
    return false;
  }
  miss_slots_[*slot] = {{}, next, address + kLineBytes, entries};
  read_line(*slot);
  ++prefetches_;
  ++misses_;
  misses_in_flight_ = static_cast<u8>(*misses_in_flight_ + 1);
  return true;
}

[[gnu::noinline]] void PblWalker::start_miss(u8 slot, const Mapping& mapping, LineId id) {
  const u8 entries = entries_in_line(mapping, id.number);
  const u64 position = u64{id.number} * kLineBytes;
  if (mapping.levels == 1) {
    miss_slots_[slot] = {{}, id, mapping.pbl_address + position, entries};
    read_line(slot);
  } else {
    const u64 leaf = position >> mapping.table_shift;
    miss_slots_[slot] = {Miss::Awaits::kRoot, id, position & low_bits(mapping.table_shift),
                         entries};
    table_reads.push({mapping.pbl_address + leaf * hsi::kPblEntryBytes, 1, slot});
    ++root_reads_;
  }
  ++misses_;
  misses_in_flight_ = static_cast<u8>(*misses_in_flight_ + 1);
}

void PblWalker::read_line(u8 slot) {
  Miss& miss = miss_slots_[slot];
  miss.awaits = Miss::Awaits::kLeaf;
  table_reads.push({miss.address, miss.entries, slot});
}

std::optional<u8> PblWalker::miss_for(LineId id) {
  const auto slot = std::ranges::find_if(miss_slots_, [&](const Miss& miss) {
    return miss.awaits != Miss::Awaits::kNothing && miss.id == id;
  });
  if (slot == miss_slots_.end()) return std::nullopt;
  return static_cast<u8>(slot - miss_slots_.begin());
}

std::optional<u8> PblWalker::free_slot() {
  const auto slot = std::ranges::find(miss_slots_, Miss::Awaits::kNothing, &Miss::awaits);
  if (slot == miss_slots_.end()) return std::nullopt;
  return static_cast<u8>(slot - miss_slots_.begin());
}

void PblWalker::hand_out(const Piece& piece) {
  if (piece.fault) ++faults_;
  bus_address_ = piece.bus_address;
  pieces.push({piece.bus_address, piece.length, piece.tag, piece.last, piece.fault});
}

PblWalker::CacheLine& PblWalker::cache_line(LineId id) {
  // Regions are made one after another and all start at line 0; the odd factor spreads them.
  constexpr u32 kSpread = 157;
  return cache_[(id.number + static_cast<u32>(id.generation) * kSpread) & (cache_.size() - 1)];
}

void PblWalker::show_state(Fields& field) const {
  show_wait(field, is_held_up() ? WaitsFor::kMemory : WaitsFor::kNothing);
  field("count", queue_.size());
}

}  // namespace qedsim::nic
