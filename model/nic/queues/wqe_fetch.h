#pragma once

#include <unordered_map>

#include "hal/base/param.h"
#include "model/nic/host_if/transfer.h"
#include "model/nic/state/sparse_table.h"
#include "model/nic/waits_for.h"

namespace qedsim::nic {

/// Asks for WQE number `index`, which starts `position` elements into the queue.
struct WqeRequest {
  u16 icid;
  Mapping ring;
  u64 position;
  u16 index;
  u16 posted;
  /// A hint only prefetches, if the lane is idle, and is not answered.
  bool is_hint;

  static void fields(auto& request, auto&& field) {
    show_qp(field, request.icid);
    field("index", request.index);
    field("posted", request.posted);
    field("is_hint", request.is_hint);
  }
};

struct FetchedWqe {
  u16 icid;
  Generation generation;
  u16 index;
  Buffer bytes;  ///< Null if the ring is unreadable or the WQE's size is impossible.

  static void fields(auto& wqe, auto&& field) {
    show_qp(field, wqe.icid);
    field("index", wqe.index);
    field("bytes", wqe.bytes);
  }
};

/// The ring of a send or receive queue that has been destroyed.
struct ClosedRing {
  u16 icid;
  Generation generation;

  static void fields(auto& ring, auto&& field) { show_qp(field, ring.icid); }
};

/// Reads WQEs from their rings, and keeps the elements that came with them for the next request.
/// Doorbells count WQEs, not elements, so it reads as much as the posted WQEs could take, and
/// trusts only those that had been posted by then. Answers for different QPs may pass each other.
class WqeFetch : public Block {
 public:
  struct Params : ParamGroup {
    using ParamGroup::ParamGroup;
    Param<Count> queues{this,
                        "queues",
                        256,
                        {1, hsi::kMaxQps},
                        "Send queues, and as many receive queues, with elements on chip"};
    Param<Count> elements{this, "elements", 64, {18, 256}, "Most 16-byte elements in one fetch"};
  };

  /// Send and receive queues have a lane each, so that neither can hold up the other.
  class Lane {
   public:
    Lane(WqeFetch* owner, bool is_send);

    Input<WqeRequest> requests;
    Output<FetchedWqe> wqes;
    DmaPort dma;
    /// A queue that its engine has destroyed. `closed` answers when all reads of its ring are over.
    Input<ClosedRing> closings;
    Output<u16> closed;

    /// Keeps so many of the WQEs that it has served, so that a resend need not read the ring again.
    void keep(u32 count) { most_kept_ = count; }

   private:
    friend class WqeFetch;

    struct Window {
      Generation generation{};
      u16 index = 0;  ///< The number of the WQE at `offset`.
      u16 posted = 0;
      u32 offset = 0;
      Buffer elements;
      u8 reads_left = 0;
      bool failed = false;
    };

    struct Kept {
      Generation generation{};
      u64 position = 0;
      Buffer bytes;
    };

    void step();
    Kept& place_to_keep(const WqeRequest& request);
    [[nodiscard]] bool is_kept(const WqeRequest& request);
    void show_oldest(Fields& field) const;
    void close_ring();
    void answer(const WqeRequest& request, Window& window);
    void read_ahead(const WqeRequest& request);
    bool fetch(const WqeRequest& request);
    Window& window_of(const WqeRequest& request);
    [[nodiscard]] bool holds(const Window& window, const WqeRequest& request) const;
    [[nodiscard]] u32 front_bytes(const Window& window) const;

    WqeFetch& owner_;
    bool is_send_;
    u32 max_wqe_elements_;
    SparseTable<Window> windows_;
    std::vector<WqeRequest> waiting_;
    std::unordered_map<u32, Kept> kept_;  ///< A direct-mapped cache, by line.
    u32 most_kept_ = 0;
  };

  WqeFetch(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params);

 private:
  void step(Cycle now) override;
  void show_state(Fields& field) const override;

  const Params& params_;

  Counter wqes_{this, "wqes", "WQEs handed to an engine"};
  Counter fetches_{this, "fetches", "Reads of a ring"};

 public:
  Lane send{this, true};
  Lane receive{this, false};
};

}  // namespace qedsim::nic
