#pragma once

#include "model/transport/go_back_n_requester.h"
#include "model/transport/selective/selective_requester.h"

namespace qedsim::transport {

/// The requester of one QP, with the way of recovering from a loss that both ends have agreed on.
/// Unlike `std::variant`, it has its tag first, so that go-back-N uses only its first bytes.
class RecoveringRequester {
 public:
  /// The bytes at the start that are in use unless `is_selective`.
  static constexpr std::size_t kGoBackNBytes =
      alignof(SelectiveRequester) + sizeof(GoBackNRequester);

  /// Without a window, it is go-back-N.
  static RecoveringRequester starting_at(Psn first, std::optional<u32> selective_window) {
    RecoveringRequester rc{};
    rc.is_selective_ = selective_window.has_value();
    if (selective_window) {
      rc.selective_ = SelectiveRequester::starting_at(first, *selective_window);
    } else {
      rc.go_back_n_ = GoBackNRequester::starting_at(first);
    }
    return rc;
  }

  [[nodiscard]] bool is_selective() const { return is_selective_; }
  GoBackNRequester& go_back_n() { return go_back_n_; }
  SelectiveRequester& selective() { return selective_; }

  /// What both have in common.
  RcRequester* operator->() {
    return is_selective_ ? static_cast<RcRequester*>(&selective_) : &go_back_n_;
  }
  [[nodiscard]] bool may_send(const SendQueueState& queue, RequestShape shape) const {
    return is_selective_ ? selective_.may_send(queue, shape) : go_back_n_.may_send(queue, shape);
  }
  Reaction pass_local(SendQueueState& queue, RequestShape shape) {
    return is_selective_ ? selective_.pass_local(queue, shape)
                         : go_back_n_.pass_local(queue, shape);
  }

 private:
  bool is_selective_;
  union {
    GoBackNRequester go_back_n_;
    SelectiveRequester selective_;
  };
};

}  // namespace qedsim::transport
