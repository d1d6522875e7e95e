// How LL2 queues and Ethernet queues reach host memory.
#pragma once

#include "hal/platform/frame_queues.h"
#include "model/nic/host_if/transfer.h"

namespace qedsim::nic {

constexpr Mapping mapping_of(const platform::frames::ListedRing& ring) {
  return Mapping::of_ring(ring.pbl_address, ring.pages, ring.generation);
}

/// A port to the DMA engine that takes all of a frame's transfers at once, and starts one a cycle.
class FrameDma {
 public:
  FrameDma(Block* owner, std::string_view name) : port(owner, name) {}

  void add(Transfer transfer) {
    waiting_.push(std::move(transfer));
    ++unfinished_;
  }
  /// Returns whether it has started a transfer.
  bool start_next() {
    if (waiting_.empty() || !port.start.has_credit()) return false;
    port.start.push(waiting_.pop());
    return true;
  }
  TransferDone take_done() {
    --unfinished_;
    return port.done.pop();
  }

  [[nodiscard]] bool has_started_all() const { return waiting_.empty(); }
  [[nodiscard]] bool is_idle() const { return unfinished_ == 0; }

  DmaPort port;

 private:
  Ring<Transfer> waiting_;
  u32 unfinished_ = 0;
};

/// Reads a ring of receive buffers or transmit descriptors in batches, and holds the elements
/// until they are used.
class DescriptorRing {
 public:
  using Element = Bytes<hsi::kFrameDescriptorBytes>;

  /// A ring of transmit descriptors behind a PBL.
  explicit DescriptorRing(const platform::frames::ListedRing& ring)
      : mapping_(mapping_of(ring)), element_bytes_(hsi::kFrameDescriptorBytes) {}
  /// A ring of linked pages.
  DescriptorRing(u64 first_page, u32 element_bytes)
      : page_(first_page), element_bytes_(element_bytes) {}

  /// Ignores a count that goes backward.
  void set_producer(u16 count);
  /// Returns the read of the next batch, if the host has posted any. Its result must be given to
  /// `finish_read` before the next call.
  std::optional<Transfer> start_read(u32 tag);
  void finish_read(const TransferDone& done);

  Ring<Element> elements;

 private:
  static constexpr u32 kBatch = 32;

  [[nodiscard]] bool is_linked() const { return mapping_.levels == 0; }

  Mapping mapping_{};
  u64 page_ = 0;  ///< The current page: its bus address if linked, and else its offset in the ring.
  u32 element_bytes_;
  u16 posted_ = 0;
  u16 read_ = 0;
};

}  // namespace qedsim::nic
