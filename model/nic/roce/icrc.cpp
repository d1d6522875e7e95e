#include "model/nic/roce/icrc.h"

#include "hal/wire/roce/icrc.h"

namespace qedsim::nic {

void Icrc::step(Cycle now) {
  if (in.empty() || !out.has_credit()) return;
  if (now < busy_until_) return wake_at(busy_until_);

  wire::Frame frame = in.pop();
  if (wire::seal_icrc(frame.bytes())) ++counters_.frames;
  busy_until_ = now + clock().beats(frame.size());
  out.push(std::move(frame), busy_until_);
}

}  // namespace qedsim::nic
