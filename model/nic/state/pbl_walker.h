#pragma once

#include "hal/base/param.h"
#include "model/kernel/port.h"
#include "model/nic/state/cache.h"
#include "model/nic/state/mapping.h"
#include "model/nic/state/sparse_table.h"
#include "model/nic/waits_for.h"

namespace qedsim::nic {

/// Turns a range of a region into bus addresses, one piece per page, in order.
///
/// Each cycle it takes one table line from memory, looks up one piece and hands out one piece. A
/// piece that hits, with none waiting before it, goes out in the cycle of its lookup. Lookups go on
/// past a miss, so that later misses overlap with it.
///
/// A piece that reaches the end of a line's second page is assumed to be part of a stream, and the
/// next line is prefetched. Otherwise each miss would wait behind the reads before it, and then
/// leave PCIe idle.
class PblWalker : public Block, public Cache {
 public:
  /// PBL entries are read and cached in lines of this many.
  static constexpr u32 kLineEntries = 8;

  struct Params : ParamGroup {
    using ParamGroup::ParamGroup;
    Param<Count> lines{this,
                       "lines",
                       256,
                       {1, 65536, Steps::kPowersOfTwo},
                       "Lines of 8 page addresses in the direct-mapped translation cache"};
    Param<Count> misses{this, "misses", 8, {1, 64}, "Misses that may be in flight"};
    Param<Count> queue{this, "queue", 64, {1, 1024}, "Pieces that may wait behind a miss"};
    Param<Flag> prefetch{this, "prefetch", true, "Read the next line ahead of a stream"};
  };

  struct Walk {
    Mapping mapping;
    u64 address;
    u32 length;  ///< Never 0.
    u32 tag;

    static void fields(auto& walk, auto&& field) {
      field("pbl_address", 64, walk.mapping.pbl_address);
      field("origin", 64, walk.mapping.origin);
      field("stamp", 32, walk.mapping.generation);
      field("last_page", 32, walk.mapping.last_page);
      field("levels", 2, walk.mapping.levels);
      field("page_shift", 6, walk.mapping.page_shift);
      field("table_shift", 6, walk.mapping.table_shift);
      field("zero_based", 1, walk.mapping.zero_based);
      field("address", 64, walk.address);
      field("length", 32, walk.length);
      field("tag", 32, walk.tag);
    }
  };

  struct Piece {
    u64 bus_address;
    u32 length;
    u32 tag;
    bool last;
    bool fault;  ///< The page lies outside the PBL, or the PBL could not be read.

    bool operator==(const Piece&) const = default;

    static void fields(auto& piece, auto&& field) {
      field("bus_address", 64, piece.bus_address);
      field("length", 32, piece.length);
      field("tag", 32, piece.tag);
      field("last", 1, piece.last);
      field("fault", 1, piece.fault);
    }
  };

  struct TableRead {
    u64 address;
    u8 entries;
    u8 miss;

    bool operator==(const TableRead&) const = default;

    static void fields(auto& read, auto&& field) {
      field("address", 64, read.address);
      field("entries", 4, read.entries);
      field("miss", 6, read.miss);
    }
  };

  /// Lines may come back in any order.
  struct TableLine {
    std::array<u64, kLineEntries> entries;
    u8 miss;
    bool ok;

    static void fields(auto& line, auto&& field) {
      field("entries", 64 * kLineEntries, line.entries);
      field("miss", 6, line.miss);
      field("ok", 1, line.ok);
    }
  };

  PblWalker(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params);

  Input<Walk> walks{this, "in_walk"};
  Output<Piece> pieces{this};
  Output<TableRead> table_reads{this};
  Input<TableLine> table_lines{this, "in_table_line"};

 private:
  static constexpr u32 kNoMiss = ~u32{0};

  struct LineId {
    Generation generation;
    u32 number;

    bool operator==(const LineId&) const = default;
  };

  struct CacheLine {
    bool valid;
    LineId id;
    u64 address;  ///< In the PBL.
    std::array<u64, kLineEntries> pages;
  };

  struct Miss {
    enum class Awaits : u8 { kNothing, kRoot, kLeaf };

    Awaits awaits;
    LineId id;
    u64 address;  ///< The line's address; until the root is read, its offset in its leaf.
    u8 entries;
    u8 entries_ahead;  ///< If not 0, the next line is read ahead when this one comes.
  };

  /// Until its miss returns, a piece holds only its offset within the page.
  struct Queued {
    Piece piece;
    u32 miss = kNoMiss;
    u32 entry = 0;

    [[nodiscard]] bool is_ready() const { return miss == kNoMiss; }
  };

  void step(Cycle now) override;
  void show_state(Fields& field) const override;
  [[nodiscard]] bool is_held_up() const override {
    return !queue_.empty() && !queue_.front().is_ready();
  }
  void advance();
  bool take_table_line();
  void resolve(u8 miss, const TableLine& line);
  bool look_up(Queued& queued, bool read_port_free);
  bool translate(const Mapping& mapping, u32 page, Queued& queued, bool read_port_free);
  bool read_ahead(LineId id, u64 address, u8 entries);
  void start_miss(u8 slot, const Mapping& mapping, LineId id);
  void read_line(u8 slot);
  std::optional<u8> miss_for(LineId id);
  std::optional<u8> free_slot();
  void hand_out(const Piece& piece);
  CacheLine& cache_line(LineId id);

  const Params& params_;
  SparseTable<CacheLine> cache_;
  std::vector<Miss> miss_slots_;
  Ring<Queued> queue_;
  u32 bytes_walked_ = 0;  ///< The progress of the walk at the front of the port.

  Counter hits_{this, "hits", "Pieces whose page address was cached or already on its way"};
  Counter misses_{this, "misses", "Lines fetched from a PBL, those read ahead included"};
  Counter prefetches_{this, "prefetches", "Lines read ahead"};
  Counter root_reads_{this, "root_reads", "Reads of the upper table of a two-level PBL"};
  Counter faults_{this, "faults", "Pieces that could not be translated"};
  Traced<u8> misses_in_flight_{this, "misses_in_flight", "Misses that await memory"};
  Traced<u64> bus_address_{this, "bus_address", "The bus address of the last piece handed out"};
};

}  // namespace qedsim::nic
