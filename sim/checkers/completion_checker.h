#pragma once

#include <unordered_map>

#include "hal/hsi/cqe.h"
#include "sim/checkers/nic_checker.h"

namespace qedsim::sim {

/// Checks that a work request completes only if it was posted, only once and in order, and that no
/// success follows an error on the same queue. An XRC SRQ's CQE must be on that SRQ's CQ, and
/// come from a target of its domain.
class CompletionChecker final : public NicChecker {
 public:
  CompletionChecker(Component* parent, const HostMemory& memory)
      : NicChecker(parent, "completions", memory) {}

  void dpi_written(u64 offset, ByteView bytes) override;
  void dma(const HostMemory::Place& place, u64 address, ByteView bytes, bool is_write) override;
  void ramrod_posted(const hsi::Ramrod& ramrod, ByteView data) override;
  void ramrod_answered(const hsi::Ramrod& ramrod, ByteView data, bool ok) override;
  void function_restarted() override;

 private:
  /// How a CQE identifies its queue: by the CQ, the QP's handle, and whether it is a send queue.
  /// An XRC target has no CQ, so its label has `kXrcDomains` plus its domain in that place.
  using Label = std::tuple<u32, u64, bool>;

  static constexpr u32 kXrcDomains = hsi::kMaxCqs;
  /// Handles mostly count up, and are used in that order, so this keeps neighbours together.
  struct LabelHash {
    std::size_t operator()(const Label& label) const {
      const auto& [cq, handle, is_send] = label;
      return 2 * (handle + (u64{cq} << 32)) + (is_send ? 1 : 0);
    }
  };

  struct Queue {
    Label label;
    u16 created_by = 0;  ///< The `echo` tag of the ramrod that created the queue.
    u16 completed = 0;
    /// An upper bound on the outstanding WQEs, since the NIC may have lost or refused a doorbell.
    u16 outstanding = 0;
    bool has_failed = false;
    /// True if another queue has had the same label, so that their CQEs cannot be told apart.
    bool is_ambiguous = false;
  };

  struct CqRing {
    u16 created_by;
    std::vector<u64> pages;
  };

  struct XrcSrq {
    u16 created_by;
    hsi::XrcSrqData data;
  };

  struct Completion {
    u16 count;
    bool ok;
    bool may_cover_several;
  };

  void add_ring(const hsi::Ramrod& ramrod, u64 pbl_address, u16 pages);
  template <class Condition>
  void drop_rings(u32 cq, Condition condition);
  void follow_xrc_srq(const hsi::Ramrod& ramrod, ByteView data, bool ok);
  void add_queue(const hsi::Ramrod& ramrod, const hsi::CreatedHalf& half);
  void drop_queue(u32 icid);
  void check_cqe(u32 cq, ByteView bytes);
  void check_xrc_cqe(u32 cq, const hsi::ResponderCqe& cqe);
  void advance(u32 icid, const Completion& completion);

  std::multimap<u32, CqRing> rings_;  ///< By CQ. A CQ has two rings while it is being resized.
  std::unordered_multimap<u64, u32> cq_of_page_;
  std::unordered_map<u32, Queue> queues_;  ///< By icid.
  std::unordered_multimap<Label, u32, LabelHash> icid_of_label_;
  std::unordered_map<u32, XrcSrq> xrc_srqs_;
  bool is_iwarp_ = false;
};

}  // namespace qedsim::sim
