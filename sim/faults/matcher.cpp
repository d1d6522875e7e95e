#include "sim/faults/matcher.h"

namespace qedsim::sim {
namespace {

constexpr u32 kPsnMask = 0xffffff;
/// At most this many PSNs are outstanding, so a PSN that seems further back has wrapped and is new.
constexpr u32 kPsnWindow = 1U << 23;

bool is_notification(const wire::TransportHeaders& headers) {
  return wire::is_notification(headers.bth.service);
}

bool is_response(const wire::TransportHeaders& headers) {
  return !is_notification(headers) && headers.traits().is_response();
}

}  // namespace

u8 AttemptCounter::count(u32 psn) {
  if (counts_.empty()) {
    counts_.push_back(0);
    newest_psn_ = psn;
  }
  if (const u32 ahead = (psn - newest_psn_) & kPsnMask; ahead <= kPsnWindow) {
    counts_.insert(counts_.begin(), ahead, 0);
    counts_.resize(std::min<std::size_t>(counts_.size(), kPsnWindow));
    newest_psn_ = psn;
  }
  const u32 age = (newest_psn_ - psn) & kPsnMask;
  if (age >= counts_.size()) counts_.resize(age + 1);
  if (counts_[age] != 0xff) ++counts_[age];
  return counts_[age];
}

bool Matcher::matches(const DecodedFrame& frame) {
  if (matches_all_) return true;
  if (params_.type.is_given() &&
      std::ranges::find_first_of(frame.types, *params_.type) == frame.types.end()) {
    return false;
  }
  if (params_.reply.has_value() && frame.is_reply != *params_.reply) return false;

  if (params_.qp.has_value() || params_.psn.has_value()) {
    if (!frame.roce || !has_qp_and_psn(*frame.roce)) return false;
    if (params_.psn.has_value() && is_notification(frame.roce->headers)) return false;
  }
  return !params_.attempt.has_value() || is_the_attempt(frame);
}

bool Matcher::is_the_attempt(const DecodedFrame& frame) {
  if (frame.transaction) {
    return ++message_attempts_[{frame.types.back(), *frame.transaction}] == *params_.attempt;
  }
  if (!frame.roce || is_notification(frame.roce->headers)) return false;
  const wire::Bth& bth = frame.roce->headers.bth;
  const Stream stream{frame.roce->source, frame.roce->destination, bth.destination_qp,
                      is_response(frame.roce->headers)};
  return attempts_[stream].count(bth.psn) == *params_.attempt;
}

bool Matcher::has_qp_and_psn(const DecodedFrame::Roce& packet) const {
  const wire::Bth& bth = packet.headers.bth;
  const QpDirectory::Entry* receiver = qps_.find(packet.destination, bth.destination_qp);
  const QpDirectory::Entry* sender = nullptr;
  if (bth.service == wire::Service::kUd) {
    sender = qps_.find(packet.source, packet.headers.deth.source_qp);
  } else if (receiver != nullptr) {
    sender = qps_.find(packet.source, receiver->remote_qp);
  }

  // A notification, like a response, is addressed to the QP whose packets caused it.
  const bool answers = is_response(packet.headers) || is_notification(packet.headers);
  const QpDirectory::Entry* requester = answers ? receiver : sender;
  const QpDirectory::Entry* owned = owner_ == QpOwner::kSender ? sender : receiver;
  if (owner_ == QpOwner::kRequester) owned = requester;
  if (params_.qp.has_value() && (owned == nullptr || owned->ordinal != *params_.qp)) return false;
  if (!params_.psn.has_value()) return true;
  return requester != nullptr && requester->first_psn &&
         ((bth.psn - *requester->first_psn) & kPsnMask) == *params_.psn;
}

}  // namespace qedsim::sim
