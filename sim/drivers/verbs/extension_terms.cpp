#include "sim/drivers/verbs/extension_terms.h"

namespace qedsim::verbs {
namespace {

std::string_view in_words(wire::Extensions missing) {
  if (!missing.feedback) return "selective repeat";
  return missing.selective_repeat ? "selective repeat or congestion control" : "congestion control";
}

}  // namespace

ExtensionTerms::Agreement ExtensionTerms::agree(const wire::Gid& peer, u32 peer_qp,
                                                wire::Extensions extensions) {
  if (!setup_.own.any()) return nullptr;
  auto agreement = std::make_shared<const wire::Extensions>(extensions);
  agreements_[{peer, peer_qp}] = agreement;
  return agreement;
}

wire::Extensions ExtensionTerms::settle(const wire::Gid& peer, u32 peer_qp) {
  if (!setup_.own.any()) return {};
  const Agreement by_cm = agreements_[{peer, peer_qp}].lock();
  wire::Extensions agreed;
  if (by_cm) {
    agreed = setup_.own & *by_cm;
  } else if (setup_.cluster && setup_.cluster->contains(peer)) {
    agreed = setup_.own & setup_.cluster->at(peer);
  }

  if (agreed.selective_repeat) ++selective_qps_;
  if (agreed.feedback) ++controlled_qps_;
  if (agreed == setup_.own) return agreed;
  if (!by_cm) unmatched_ = unmatched_ | setup_.own.without(agreed);
  if (*declined_qps_ == 0) {
    driver_.log(LogLevel::kWarning, "a QP to {} has no {}, because {}", wire::to_string(peer),
                in_words(setup_.own.without(agreed)),
                by_cm ? "ECE did not agree on it" : "that NIC is not set up for it");
  }
  ++declined_qps_;
  return agreed;
}

}  // namespace qedsim::verbs
