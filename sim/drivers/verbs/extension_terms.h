#pragma once

#include <map>
#include <memory>

#include "hal/base/component.h"
#include "hal/wire/net/address.h"
#include "hal/wire/roce/extensions.h"

namespace qedsim::verbs {

struct ExtensionSetup {
  wire::Extensions own;
  /// The most that they add to a packet.
  u32 header_bytes = 0;
  /// Whether the NIC's congestion controller wants its packets to be ECN-capable.
  bool wants_marks = false;
  /// What the cluster's NICs have been set up with, as an administrator would list it.
  std::shared_ptr<const std::map<wire::Gid, wire::Extensions>> cluster;
};

/// Decides which of qedsim's extensions to RoCE each QP uses. If the CM connects the QP, they are
/// those that ECE has agreed on. Otherwise they are those that both NICs have been set up with.
class ExtensionTerms {
 public:
  /// An agreement holds for as long as this is kept.
  using Agreement = std::shared_ptr<const wire::Extensions>;

  ExtensionTerms(Component& driver, ExtensionSetup setup)
      : driver_(driver), setup_(std::move(setup)) {}

  [[nodiscard]] const ExtensionSetup& setup() const { return setup_; }
  /// The CM calls this before a QP is connected to that QP of the peer.
  [[nodiscard]] Agreement agree(const wire::Gid& peer, u32 peer_qp, wire::Extensions extensions);
  /// Returns the extensions of a QP that is being connected, and counts it.
  wire::Extensions settle(const wire::Gid& peer, u32 peer_qp);
  /// Those that some QP has had.
  [[nodiscard]] wire::Extensions used() const {
    return {*selective_qps_ != 0, *controlled_qps_ != 0};
  }
  /// Those that some QP has gone without, other than by the outcome of ECE.
  [[nodiscard]] wire::Extensions unmatched() const { return unmatched_; }

 private:
  Component& driver_;
  ExtensionSetup setup_;
  wire::Extensions unmatched_;
  std::map<std::pair<wire::Gid, u32>, std::weak_ptr<const wire::Extensions>> agreements_;

  Counter selective_qps_{&driver_, "selective_qps", "QPs connected with selective repeat"};
  Counter controlled_qps_{&driver_, "controlled_qps", "QPs connected with a congestion controller"};
  Counter declined_qps_{&driver_, "declined_qps",
                        "QPs that went without one of these, because the peer did not agree"};
};

}  // namespace qedsim::verbs
