#include "model/transport/selective/loss_detector.h"

namespace qedsim::transport {

std::optional<LossDetector::Run> LossDetector::next_run(const PsnBitmap& settled) const {
  for (const auto& [from, end] : {std::pair(resent_again_, lost_again_), {resent_, lost_}}) {
    const u32 start = from < end ? settled.next_clear(from) : end;
    if (start < end) return Run{start, std::min<u32>(settled.next_set(start), end)};
  }
  return std::nullopt;
}

bool LossDetector::is_repeating(const PsnBitmap& settled) const {
  return late_again_since_ != Time{} || settled.next_clear(resent_again_) < lost_again_;
}

Time LossDetector::due(Time reorder_window) const {
  const auto end_of = [&](Time since) {
    return since != Time{} ? since + reorder_window : kForever;
  };
  return std::min(end_of(late_since_), end_of(late_again_since_));
}

void LossDetector::begin_round(u32 sent) {
  sent_before_round_ = late_again_ = lost_again_ = 0;
  resent_again_ = floor_;
  raise(sent_before_round_, sent);
  resent_before_round_ = resent_;
  late_again_since_ = {};
}

void LossDetector::on_echo(u32 end, Time now) {
  on_overtaken(std::min<u32>(sent_before_round_, end));
  const u32 overtaken = std::min<u32>(resent_before_round_, end);
  if (overtaken <= late_again_) return;
  raise(late_again_, overtaken);
  late_again_since_ = now;
}

bool LossDetector::judge(const PsnBitmap& settled, Time now, RoundTrip& path, bool& may_repeat) {
  const Time patience = path.reorder_window();
  bool has_new_loss = false;
  if (late_since_ != Time{}) {
    if (settled.next_clear(lost_) >= late_) {
      path.on_reordering(now - std::exchange(late_since_, {}));
    } else if (now >= late_since_ + patience) {
      late_since_ = {};
      lost_ = late_;
      path.on_loss();
      has_new_loss = true;
    }
  }
  if (late_since_ == Time{} && settled.next_clear(lost_) < overtaken_) {
    late_ = overtaken_;
    late_since_ = now;
  }

  if (late_again_since_ == Time{}) return has_new_loss;
  const bool is_missing = settled.next_clear(std::max(resent_again_, lost_again_)) < late_again_;
  if (is_missing && now < late_again_since_ + patience) return has_new_loss;
  late_again_since_ = {};
  if (!is_missing || !std::exchange(may_repeat, false)) return has_new_loss;
  lost_again_ = late_again_;
  return true;
}

void LossDetector::on_resent(u32 start, u32 end) {
  if (start < lost_again_) raise(resent_again_, end);
  raise(resent_, end);
  raise(lost_, end);
}

void LossDetector::ignore_before(u32 offset) {
  for (u16* position : {&floor_, &lost_, &resent_, &resent_again_}) raise(*position, offset);
}

void LossDetector::slide(u32 count) {
  for (u16* position :
       {&floor_, &overtaken_, &lost_, &resent_, &sent_before_round_, &resent_before_round_,
        &lost_again_, &resent_again_, &late_, &late_again_}) {
    *position = static_cast<u16>(*position - std::min<u32>(*position, count));
  }
}

}  // namespace qedsim::transport
