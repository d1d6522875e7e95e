#include "model/transport/tcp/tcp_recovery.h"

namespace qedsim::transport {

bool NewReno::on_new_ack(Flight before, u64 acknowledged) {
  duplicates_ = 0;
  has_timed_out_ = false;
  if (is_recovering_ && before.first + acknowledged < recover_) {
    inflation_ = inflation_ - std::min(inflation_, acknowledged) + mss_;
    return true;
  }
  inflation_ = 0;
  if (std::exchange(is_recovering_, false)) return false;

  // A window that is not being used has not been shown to be safe (RFC 7661).
  if (2 * before.size() < window_) return false;
  if (window_ < threshold_) {
    window_ += std::min(acknowledged, before.first < recover_ ? mss_ : 2 * mss_);
  } else if (acknowledged_in_window_ += acknowledged; acknowledged_in_window_ >= window_) {
    acknowledged_in_window_ -= window_;
    window_ += mss_;
  }
  return false;
}

bool NewReno::on_duplicate_ack(Flight flight) {
  if (!is_recovering_ && flight.first < recover_) return false;
  inflation_ += mss_;
  if (is_recovering_ || ++duplicates_ < kDuplicateThreshold) return false;
  halve_threshold(flight);
  window_ = threshold_;
  is_recovering_ = true;
  recover_ = flight.end;
  return true;
}

void NewReno::on_timeout(Flight flight) {
  if (!std::exchange(has_timed_out_, true)) halve_threshold(flight);
  window_ = mss_;
  inflation_ = 0;
  duplicates_ = 0;
  is_recovering_ = false;
  // Needless retransmissions cause duplicate ACKs of the whole flight, which must not start a fast
  // retransmit (RFC 6582, 4).
  recover_ = flight.end + 1;
}

void NewReno::restart(u32 segments) {
  window_ = std::min(window_, mss_ * segments);
  acknowledged_in_window_ = 0;
}

void NewReno::halve_threshold(Flight flight) {
  threshold_ = std::max(std::min(flight.size(), window_) / 2, 2 * mss_);
  acknowledged_in_window_ = 0;
}

}  // namespace qedsim::transport
